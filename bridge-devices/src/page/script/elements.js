// Runs inside a page, in one function with the other files of this folder: what an element is.

/**
 * @typedef {object} Given The arguments of a task.
 * @property {string} [name]
 * @property {string} [selector]
 * @property {"tap" | "point" | "see" | "type" | "choose" | "upload"} [purpose] What an element is sought for.
 * @property {string} [text]
 * @property {string} [media]
 * @property {string} [content] In Base64.
 * @property {number[]} [by]
 * @property {boolean} [descend] Whether frames of the same origin are searched from this one.
 */

/** @type {Given} */
let given = {};

const FIELDS = "input:not([type=hidden]), textarea, select, [contenteditable]:not([contenteditable=false])";
const CONTROLS = `${FIELDS}, a[href], button, summary, [onclick], [draggable=true], [tabindex]:not([tabindex="-1"]),
  [role=button], [role=link], [role=tab], [role^=menuitem], [role=option], [role=checkbox], [role=radio], [role=switch],
  [role=combobox]`;
const ICON_PREFIX = /^(?:fa|bi|mdi|icon|octicon|lucide|glyphicon)-(?!solid$|regular$|light$|fw$|lg$|sm$)(.+)/;

/** @param {string | null | undefined} text */
const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim();
/** @param {string | null | undefined} text */
const fold = (text) => tidy(text).normalize("NFKC").toLowerCase();

/**
 * Every element, through shadow roots and, if asked, through frames of the same origin.
 * @param {Document | ShadowRoot} root
 * @returns {Generator<any>}
 */
function* all(root) {
  for (const element of root.querySelectorAll("*")) {
    yield element;
    const inner = element.shadowRoot ?? (given.descend && Reflect.get(element, "contentDocument"));
    if (inner) yield* all(inner);
  }
}

/**
 * An element and all that hold it, through shadow roots.
 * @param {any} element
 * @returns {any[]}
 */
const lineage = (element) => (element ? [element, ...lineage(element.assignedSlot ?? element.parentElement ?? element.parentNode?.host)] : []);

/** @param {Element} element */
function isShown(element) {
  const { width, height } = element.getBoundingClientRect();
  return width > 0 && height > 0 && element.checkVisibility?.({ visibilityProperty: true }) !== false;
}

/** @param {any} element @param {RegExp} types */
const isInput = (element, types) => element.localName === "input" && types.test(element.type);
/** @param {any} element */
const isButton = (element) => isInput(element, /^(submit|button|reset|image)$/);
/** @param {any} element */
const isTickable = (element) => isInput(element, /^(checkbox|radio)$/);
/** @param {any} element */
const isFileField = (element) => isInput(element, /^file$/);
/** @param {any} element */
const isField = (element) => !!element?.matches(FIELDS) && !isButton(element) && !isTickable(element);
/** @param {any} element */
const isPassword = (element) => element?.type === "password" || /password/.test(element?.autocomplete ?? "");
/** @param {Element} element */
const isDisabled = (element) => element.matches(":disabled") || !!element.closest("[aria-disabled=true]");

/** @param {Element} element @param {string} attribute */
const flag = (element, attribute) => (element.hasAttribute(attribute) ? element.getAttribute(attribute) === "true" : null);
/** @param {any} element @returns {boolean | null} */
const isChecked = (element) => (isTickable(element) ? element.checked : flag(element, "aria-checked"));

/**
 * What a person sees of an element: itself, or the labels of a box that is drawn by its styles.
 * @param {any} element
 * @returns {Element[]}
 */
function surfaces(element) {
  const labels = isTickable(element) || isFileField(element) ? element.labels : [];
  return [element.localName === "option" ? (element.closest("select") ?? element) : element, ...labels].filter(isShown);
}

/** @param {any} field @returns {string} */
function valueOfField(field) {
  if (isFileField(field)) return [...field.files].map((file) => file.name).join(", ");
  if (field.selectedOptions) return [...field.selectedOptions].map(({ label }) => label).join(", ");
  return field.value ?? field.innerText;
}

/**
 * What a control without words is called by its icon.
 * @param {Element} control
 */
function iconNames(control) {
  return [control, ...control.querySelectorAll("*")].flatMap((part) => [
    ...["aria-label", "alt", "title"].map((attribute) => part.getAttribute(attribute)),
    part.localName === "title" ? part.textContent : "",
    part.localName === "use" ? (part.getAttribute("href") ?? part.getAttribute("xlink:href"))?.split("#")[1] : "",
    ...[...part.classList].map((word) => ICON_PREFIX.exec(word)?.[1]?.replaceAll("-", " ")),
  ]);
}

/**
 * A label's words, less those of the field inside it.
 * @param {HTMLElement} label
 * @param {Element} control
 */
function labelText(label, control) {
  if (!label.contains(control) || !control.matches("select, textarea")) return label.innerText;
  const copy = /** @type {Element} */ (label.cloneNode(true));
  copy.querySelector(control.localName)?.remove();
  return copy.textContent;
}

/**
 * Its names, the accessible one first.
 * @param {any} element
 * @returns {string[]}
 */
function names(element) {
  const ids = tidy(element.getAttribute("aria-labelledby")).split(" ");
  const words = element.localName === "option" ? element.label : (element.innerText ?? element.textContent);
  const candidates = [
    ids.map((id) => element.getRootNode().getElementById(id)?.textContent ?? "").join(" "),
    element.getAttribute("aria-label"),
    ...[...(element.labels ?? [])].map((label) => labelText(label, element)),
    isButton(element) ? element.value : isField(element) ? "" : words,
    ...["alt", "placeholder", "title", "data-tooltip", "data-tooltip-content"].map((attribute) => element.getAttribute(attribute)),
    element.querySelector("img[alt]")?.alt,
    element.matches(FIELDS) ? element.getAttribute("name") || element.id : "",
  ];
  const found = candidates.map(tidy).filter(Boolean);
  return found.length || !element.matches(CONTROLS) ? found : [...iconNames(element), element.id].map(tidy).filter(Boolean);
}

/**
 * A point of an element's frame, in the frame that this runs in.
 * @param {Element} element
 * @param {number[]} point
 */
function outward(element, [x = 0, y = 0]) {
  for (let view = element.ownerDocument.defaultView; view && view !== window; ) {
    const frame = /** @type {Element} */ (view.frameElement);
    const outer = frame.getBoundingClientRect();
    [x, y] = [x + outer.left + frame.clientLeft, y + outer.top + frame.clientTop];
    view = frame.ownerDocument.defaultView;
  }
  return [x, y];
}

/** @param {Element} element */
const boxOf = (element) => [...element.getClientRects()].find((box) => box.width && box.height) ?? element.getBoundingClientRect();

/** @param {Element} element */
function middle(element) {
  const box = boxOf(element);
  return outward(element, [box.left + box.width / 2, box.top + box.height / 2]);
}

/** @param {Document} page */
const openDialogs = (page) => [...page.querySelectorAll("dialog:modal, [aria-modal=true]")].filter(isShown);

/** @param {Element} element */
function isBehindDialog(element) {
  const [dialogs, holders] = [openDialogs(element.ownerDocument), lineage(element)];
  const isInDialog = holders.some((holder) => dialogs.includes(holder));
  return !isInDialog && (dialogs.length > 0 || holders.some((holder) => holder.inert));
}

/** @returns {any} */
function activeElement() {
  /** @type {any} */
  let element = document.activeElement;
  for (let inner; (inner = (element?.shadowRoot ?? (given.descend && element?.contentDocument))?.activeElement); ) element = inner;
  return element;
}

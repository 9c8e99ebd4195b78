// Describing the page.

const MOST_ELEMENTS = 300;
const MOST_TEXT = 100_000;
const MOST_VALUE = 10_000;
const MOST_CANDIDATES = 10;

/** @param {any} element */
function describe(element) {
  const tag = { a: "link", select: "combobox" }[/** @type {string} */ (element.localName)];
  const plain = isTickable(element) || isFileField(element) ? element.type : isField(element) ? "textbox" : "button";
  const held = isField(element) && !isPassword(element) ? valueOfField(element).slice(0, MOST_VALUE) : "";
  return {
    role: isPassword(element) ? "password" : (element.getAttribute("role") ?? tag ?? plain),
    name: (names(element)[0] ?? "").slice(0, 120),
    value: isChecked(element) ? "ticked" : held,
    point: middle(surfaces(element)[0] ?? element),
    href: typeof element.href === "string" ? element.href.slice(0, 2000) : "",
    editable: isField(element),
    disabled: isDisabled(element),
    focused: element === activeElement(),
    behind_dialog: isBehindDialog(element),
    checked: isChecked(element),
    expanded: element.localName === "summary" ? !!element.parentElement.open : flag(element, "aria-expanded"),
    selected: flag(element, "aria-selected"),
  };
}

/** @param {any[]} elements */
const shownControls = (elements) => elements.filter((element) => element.matches(CONTROLS) && surfaces(element).length);

function read() {
  const elements = [...all(document)];
  const inner = elements.flatMap((element) => {
    const framed = given.descend && element.contentDocument?.body;
    const held = [...(element.shadowRoot?.children ?? []), ...(framed ? [framed] : [])];
    return held.length && isShown(element) ? held : [];
  });
  const parts = [document.body, ...inner.filter((part) => !/^(style|script|template)$/.test(part.localName))];
  const text = parts.map((part) => part?.innerText?.trim()).filter(Boolean).join("\n");
  // Checks read fields, so a page's many links do not crowd them out.
  const controls = shownControls(elements).filter((control, index) => index < MOST_ELEMENTS || control.matches(FIELDS));
  return {
    location: location.href,
    status: Reflect.get(performance.getEntriesByType("navigation")[0] ?? {}, "responseStatus") || null,
    text: text.slice(0, MOST_TEXT),
    width: visualViewport?.width ?? innerWidth,
    elements: controls.slice(0, 2 * MOST_ELEMENTS).map(describe),
  };
}

/** The names of what could have been meant, those that share the most pairs of letters with it first. */
function candidates() {
  const controls = shownControls([...all(document)]).filter((control) => given.purpose !== "type" || isField(control));
  const known = new Set(controls.flatMap((control) => names(control)[0]?.slice(0, 120) ?? []));
  const wanted = fold(given.name);
  const pairs = [...wanted].map((_, index) => wanted.slice(index, index + 2));
  /** @param {string} one */
  const likeness = (one) => pairs.filter((pair) => fold(one).includes(pair)).length / (one.length + wanted.length);
  return [...known].sort((one, other) => likeness(other) - likeness(one)).slice(0, MOST_CANDIDATES);
}

/** The page's local storage. A sandboxed page has none. */
function storage() {
  try {
    return { origin: location.origin, items: Object.entries(localStorage) };
  } catch {
    return null;
  }
}

// Changing a control, and reading it back. A task answers `obstacle` when it did not do what it says.

/** Fields whose keys depend on the browser's language, with the form of their value. */
const VALUE_FORMS = {
  date: "2026-03-15",
  time: "14:30",
  "datetime-local": "2026-03-15T14:30",
  month: "2026-03",
  week: "2026-W11",
  color: "#ff8800",
  range: "a number on its scale",
};

/** Masks add and drop punctuation and change the case, which is no loss. @param {string} text */
const letters = (text) => text.normalize("NFKD").replace(/[^\p{L}\p{N}]/gu, "").toLowerCase();

/** @param {Element} field */
function announceChange(field) {
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
}

function focusedField() {
  const element = activeElement();
  return isField(element) && !element.readOnly && !element.disabled ? element : null;
}

/** @param {any} list @param {any} option */
function pick(list, option) {
  if (isDisabled(option)) return { obstacle: `has the choice "${option.label}" disabled` };
  list.focus();
  if (!option.selected) {
    option.selected = true;
    announceChange(list);
  }
  remember({ element: list, verify: () => (option.selected || !option.isConnected ? null : `went back to "${valueOfField(list)}"`) });
  return { done: true };
}

/** @param {any} list */
function choose(list) {
  const options = [...list.options];
  const option = options.find(({ label }) => fold(label) === fold(given.text)) ?? options.find(({ value }) => value === given.text);
  return option ? pick(list, option) : { obstacle: `has only these choices: ${options.map(({ label }) => label).join(", ")}`, missing: true };
}

/** @param {any} field @param {string} text @param {string} form */
function assign(field, text, form) {
  const probe = field.cloneNode();
  probe.value = text;
  if (text && !letters(text).startsWith(letters(probe.value) || "?")) return { obstacle: `takes a value such as ${form}` };
  // React hides the element's own setter behind one that would swallow the event.
  Reflect.set(Object.getPrototypeOf(field), "value", probe.value, field);
  announceChange(field);
  remember({ element: field, verify: () => (field.value === probe.value ? null : `holds "${field.value}"`) });
  return { done: true };
}

/**
 * Empties the focused field, or puts the caret at its end. It is `done` if no key is needed.
 * @param {boolean} isCleared
 */
function prepare(isCleared) {
  const [field, text] = [focusedField(), given.text ?? ""];
  if (!field) return null;
  if (isFileField(field)) return { obstacle: "takes a file; use `device.upload`" };
  if (field.localName === "select") return choose(field);
  const form = field.localName === "input" && Reflect.get(VALUE_FORMS, field.type);
  if (form) return assign(field, text.trim(), form);

  const [page, before] = [field.ownerDocument, valueOfField(field)];
  field.select ? field.select() : page.getSelection().selectAllChildren(field);
  if (isCleared) page.execCommand("delete");
  else if (field.selectionStart != null) field.selectionStart = field.selectionEnd;
  else if (field.value !== "") page.getSelection().modify("move", "forward", "documentboundary");

  const timesShown = () => letters(page.body.innerText).split(letters(text)).length;
  const shownBefore = timesShown();
  const verify = () => {
    const now = valueOfField(field);
    const holds = isCleared ? !letters(now) || letters(now) !== letters(before) : !text.trim() || (now !== before && letters(now).includes(letters(text)));
    // A code's boxes hand the focus on, and a list of tags or an editor shows the text elsewhere.
    const wentOn = !isCleared && (activeElement() !== field && isField(activeElement()) || timesShown() > shownBefore && !letters(now));
    return holds || wentOn ? null : isPassword(field) ? "did not take the text" : `holds "${now.slice(0, 200)}" afterwards`;
  };
  remember({ element: field, verify });
  return { done: isCleared };
}

/** A list is given the focus, since its own menu takes no input from outside. A choice is picked. */
function tapList() {
  const { element } = memory();
  if (element.localName === "option") return pick(element.closest("select"), element);
  element.focus();
  return { done: true };
}

/** Notes a list that is made of other elements, so that it can be read back after its choice was tapped. */
function expectChoice() {
  const { element } = memory();
  const shows = () => fold(`${element.value ?? ""} ${element.parentElement?.innerText}`).includes(fold(given.text));
  Reflect.set(window, Symbol.for("bridge.list"), () => (!element.isConnected || shows() ? null : "does not show that choice afterwards"));
}

/** Why the last step did not have its effect, if it did not. */
function readBack() {
  const { element, verify, ticked, wasChecked, dialogs } = memory();
  if (!element?.isConnected) return null;
  if (verify) return verify();
  if (wasChecked == null || !ticked.isConnected || openDialogs(element.ownerDocument).length !== dialogs) return null;
  const isRadio = ticked.type === "radio" || /radio$/.test(ticked.role ?? "");
  return isChecked(ticked) === (isRadio || !wasChecked) ? null : `is still ${wasChecked ? "ticked" : "not ticked"}`;
}

/** Catches the file field that the next tap opens, which need not be in the page. */
function catchFileField() {
  const { element } = memory();
  const view = element.ownerDocument.defaultView;
  const [prototype, target] = [view.HTMLInputElement.prototype, { element: null, release: () => {} }];
  /** @param {any} event */
  const onClick = (event) => {
    if (!isFileField(event.composedPath()[0])) return;
    event.preventDefault();
    target.element = event.composedPath()[0];
  };
  const { showPicker } = prototype;
  for (const [method, original] of Object.entries({ click: prototype.click, showPicker })) {
    /** @this {any} */
    prototype[method] = function () {
      return isFileField(this) ? void (target.element = this) : original.call(this);
    };
  }
  view.addEventListener("click", onClick, true);
  target.release = () => {
    delete prototype.click;
    prototype.showPicker = showPicker;
    view.removeEventListener("click", onClick, true);
  };
  remember(target);
}

function attach() {
  const { element: field } = memory();
  const { File, DataTransfer } = field.ownerDocument.defaultView;
  const content = Uint8Array.from(atob(given.content ?? ""), (byte) => byte.charCodeAt(0));
  const transfer = new DataTransfer();
  transfer.items.add(new File([content], given.name, { type: given.media }));
  field.files = transfer.files;
  announceChange(field);
  return { done: true };
}

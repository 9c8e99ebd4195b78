// The only place that makes elements, and so the only place where text enters the page.

/** @typedef {Node | string | false | null | undefined} Child */

// Characters that would vanish, or reorder their neighbours. The terminal shows them the same way.
const UNPRINTABLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** @param {string} text */
function textNode(text) {
  const node = new Text();
  node.textContent = text
    .replaceAll("\r\n", "\n")
    .replace(UNPRINTABLE, (char) => `\\u{${char.charCodeAt(0).toString(16)}}`);
  return node;
}

/**
 * Replaces what an element holds. Strings become text, and absent children are left out.
 * @template {Element} E
 * @param {E} element
 * @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) {
    if (child) element.append(typeof child === "string" ? textNode(child) : child);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string>} attributes Or only its classes.
 * @param {(Child | Child[])[]} children
 */
export function el(tag, attributes = "", ...children) {
  const element = document.createElement(tag);
  const all = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(all)) {
    if (value || name !== "class") element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

export const appRoot = () => document.getElementById("app") ?? document.body;

/** @param {string} word An outcome, a diagnosis or the like. Its colour is in the style sheet. */
export function badge(word) {
  return el("span", { class: "badge", "data-tone": word }, word);
}

/** @param {string} handle */
export function runLink(handle) {
  return el("a", { class: "mono", href: `#run/${encodeURIComponent(handle)}` }, handle);
}

/**
 * @param {Child} label
 * @param {() => void} press
 */
export function button(label, press) {
  const element = el("button", { type: "button" }, label);
  element.addEventListener("click", press);
  return element;
}

/**
 * A disclosure whose content is made when it is first opened.
 * @param {Child | Child[]} summary
 * @param {() => Child | Child[]} content
 */
export function fold(summary, content) {
  const details = el("details", "", el("summary", "", summary));
  details.addEventListener("toggle", () => details.append(el("div", "folded", content())), { once: true });
  return details;
}

/** @param {Record<string, Child | Child[]>} pairs Those with no value are left out. */
export function facts(pairs) {
  const present = Object.entries(pairs).filter(([, value]) => [value].flat().some(Boolean));
  return el("dl", "facts", present.flatMap(([name, value]) => [el("dt", "faint", name), el("dd", "", value)]));
}

/**
 * @param {string[]} columns
 * @param {HTMLTableSectionElement} body
 */
export function table(columns, body) {
  const head = el("tr", "", columns.map((name) => el("th", { scope: "col" }, name)));
  return el("div", "scrolls", el("table", "", el("thead", "", head), body));
}

/**
 * A part of the overview that a link can lead to.
 * @param {string} id
 * @param {string} title
 * @param {(Child | Child[])[]} children
 */
export function section(id, title, ...children) {
  return el("section", { id, tabindex: "-1", "aria-label": title }, el("h2", "", title), ...children);
}

// Views that take new data without disturbing the reader: what is open, focused or playing stays so.

import { button, el, fill } from "./dom.js";

/**
 * @template Data
 * @typedef {{ element: HTMLElement, show: (data: Data) => void }} View
 */

/**
 * Runs `draw` only for data that differs from the last.
 * @template Data
 * @param {(data: Data) => void} draw
 * @returns {(data: Data) => void}
 */
export function onChange(draw) {
  /** @type {string | undefined} */
  let drawn;
  return (data) => {
    const json = JSON.stringify([data]);
    if (json !== drawn) draw(data);
    drawn = json;
  };
}

/**
 * An element whose content is replaced when its data changes.
 * @template Data
 * @param {HTMLElement} element
 * @param {(data: Data) => import("./dom.js").Child | import("./dom.js").Child[]} draw
 * @returns {View<Data>}
 */
export const slot = (element, draw) => ({ element, show: onChange((data) => fill(element, draw(data))) });

/**
 * A table row that keeps its heading, which may have the focus, while its cells change.
 * @template Data
 * @param {import("./dom.js").Child | import("./dom.js").Child[]} heading
 * @param {(data: Data) => HTMLElement[]} cells
 * @returns {View<Data>}
 */
export function rowView(heading, cells) {
  const element = el("tr", "", el("th", { scope: "row" }, heading));
  const show = onChange((/** @type {Data} */ data) => {
    for (const cell of [...element.cells].slice(1)) cell.remove();
    element.append(...cells(data));
  });
  return { element, show };
}

/**
 * A list that shows `step` items, and so many more at each press of its button.
 * An item keeps its element and its place for as long as its key is in the data.
 * @template Item
 * @param {HTMLElement} list
 * @param {number} step
 * @param {(item: Item, index: number) => string} key
 * @param {(item: Item) => View<Item>} create
 */
export function keyedList(list, step, key, create) {
  /** @type {Map<string, View<Item>>} */
  let views = new Map();
  /** @type {Item[]} */
  let items = [];
  let limit = step;

  /** @param {Item[]} newest */
  function show(newest) {
    const before = views;
    [items, views] = [newest, new Map()];
    /** @type {HTMLElement | undefined} */
    let previous;
    for (const [index, item] of items.entries()) {
      const name = key(item, index);
      const view = before.get(name) ?? (index < limit ? create(item) : undefined);
      if (!view) continue;
      view.show(item);
      if (!before.delete(name)) list.insertBefore(view.element, previous ? previous.nextSibling : list.firstChild);
      views.set(name, view);
      previous = view.element;
    }
    for (const gone of before.values()) gone.element.remove();
    const left = items.length - views.size;
    label.data = `Show ${Math.min(left, step)} more of ${left}`;
    more.hidden = left === 0;
  }

  const label = new Text();
  const more = button(label, () => {
    const had = new Set(views.values());
    limit = views.size + step;
    show(items);
    const first = [...views.values()].find((view) => !had.has(view))?.element;
    first?.setAttribute("tabindex", "-1");
    first?.focus();
  });
  Object.assign(more, { className: "more", hidden: true });
  return { more, show };
}

/**
 * A view that never changes once it is drawn.
 * @param {HTMLElement} element
 */
export const fixed = (element) => ({ element, show() {} });

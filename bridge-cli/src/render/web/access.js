// Who could see what.

import { badge, el, section, table } from "./dom.js";
import { shown } from "./format.js";
import { keyedList, rowView, slot } from "./views.js";

/** @returns {import("./views.js").View<import("./shapes.js").Access[]>} */
export function accessView() {
  const key = "From each actor's latest fair run. Seen and unseen: it may see the item. Hidden and leaked: it may not.";
  const tables = slot(el("div"), (/** @type {import("./shapes.js").Access[]} */ all) => all.map(accessTable));
  const element = section("access", "Who could see what", el("p", "faint", key), tables.element);
  element.hidden = true;
  return {
    element,
    show(all) {
      element.hidden = all.length === 0;
      tables.show(all);
    },
  };
}

/** @param {import("./shapes.js").Access} access */
function accessTable({ project, job, rows }) {
  const actors = Object.keys(rows[0]?.actors ?? {});
  const body = el("tbody");
  /** @param {typeof rows[number]} row */
  const sights = (row) => actors.map((actor) => el("td", "", badge(row.actors[actor])));
  const list = keyedList(body, 50, (_, index) => String(index), (/** @type {typeof rows[number]} */ row) => rowView(shown(row.item), sights));
  list.show(rows);
  return el("div", "card padded", el("h3", "", `${project} / ${job}`), table(["Item", ...actors], body), list.more);
}

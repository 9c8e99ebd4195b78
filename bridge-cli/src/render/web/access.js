// Who could see what.

import { badge, el, section, table } from "./dom.js";
import { shown } from "./format.js";
import { keyedList, rowView, slot } from "./views.js";

/** @typedef {{ title: string, key: string, rows: import("./shapes.js").Access["rows"] }} AccessTable */

const OF_A_JOB = "From each actor's latest fair run. Seen and unseen: it may see the item. Hidden and leaked: it may not.";
const OF_AN_EXPLORATION = "A colleague's private things, in the latest exploration. Leaked: refused, and shown by another road.";

/** @returns {import("./views.js").View<import("./shapes.js").Overview>} */
export function accessView() {
  const tables = slot(el("div"), (/** @type {AccessTable[]} */ all) => all.map(accessTable));
  const element = section("access", "Who could see what", tables.element);
  element.hidden = true;
  return {
    element,
    show({ explorations, access }) {
      const all = [
        ...explorations.map(({ project, access: rows }) => ({ title: project, key: OF_AN_EXPLORATION, rows })),
        ...access.map(({ project, job, rows }) => ({ title: `${project} / ${job}`, key: OF_A_JOB, rows })),
      ].filter(({ rows }) => rows.length > 0);
      element.hidden = all.length === 0;
      tables.show(all);
    },
  };
}

/** @param {AccessTable} access */
function accessTable({ title, key, rows }) {
  const actors = [...new Set(rows.flatMap((row) => Object.keys(row.actors)))];
  const body = el("tbody");
  /** @param {typeof rows[number]} row */
  const sights = (row) => actors.map((actor) => el("td", "", Object.hasOwn(row.actors, actor) ? badge(row.actors[actor]) : "–"));
  const list = keyedList(body, 50, (_, index) => String(index), (/** @type {typeof rows[number]} */ row) => rowView(shown(row.item), sights));
  list.show(rows);
  return el("div", "card padded", el("h3", "", title), el("p", "faint", key), table(["Item", ...actors], body), list.more);
}

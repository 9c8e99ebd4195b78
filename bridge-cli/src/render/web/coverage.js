// What each project's latest exploration reached.

import { badge, el, runLink, section, table } from "./dom.js";
import { counted, number } from "./format.js";
import { keyedList, rowView, slot } from "./views.js";

/** @typedef {import("./shapes.js").Exploration} Exploration */
/** @typedef {Exploration["operations"][number]} Reach */

/** @returns {import("./views.js").View<Exploration[]>} */
export function coverageView() {
  const cards = el("div");
  const list = keyedList(cards, Infinity, ({ project, actors }) => JSON.stringify([project, actors]), explorationView);
  const element = section("exploring", "Exploring", cards);
  element.hidden = true;
  return {
    element,
    show(all) {
      element.hidden = all.length === 0;
      list.show(all);
    },
  };
}

/**
 * @param {Exploration} exploration
 * @returns {import("./views.js").View<Exploration>}
 */
function explorationView({ project, actors }) {
  /** @param {Reach} reach */
  const cells = ({ reached, why, note }) => [
    ...actors.map((actor) => el("td", "", reached.includes(actor) ? badge("reached") : "–")),
    el("td", "faint", why ?? note),
  ];
  const body = el("tbody");
  const rows = keyedList(body, 50, ({ tool }) => tool, (/** @type {Reach} */ { tool }) => rowView(el("code", "", tool), cells));
  const operations = el("details", "", el("summary", "", "Every operation"), table(["Operation", ...actors, "Remark"], body), rows.more);
  const totals = slot(el("div"), totalsView);
  return {
    element: el("div", "card padded", el("h3", "", project), totals.element, operations),
    show(exploration) {
      totals.show(exploration);
      // Those that the fewest reached come first.
      rows.show(exploration.operations.toSorted((a, b) => a.reached.length - b.reached.length));
    },
  };
}

/** @param {Exploration} exploration */
function totalsView({ run, requests, actors, operations, left }) {
  /** @param {(reached: string[]) => boolean} counts */
  const share = (counts) => operations.filter(({ reached }) => counts(reached)).length;
  const all = `${counted(requests, "request")} reached ${number(share((reached) => reached.length > 0))} of ${counted(operations.length, "operation")}`;
  const each = actors.map((actor) => `${actor} ${number(share((reached) => reached.includes(actor)))}`);
  const remains = Object.entries(left).map(([noun, count]) => `${noun} (${number(count)})`);
  return [
    el("p", "spaced", el("span", "", el("b", "", all), `: ${each.join(", ")}.`), run && el("span", "end", runLink(run))),
    remains.length > 0 && el("p", "faint", `Left in the product, which gave no way to delete them: ${remains.join(", ")}.`),
  ];
}

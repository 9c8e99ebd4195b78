// The list of runs. It draws one page, however many runs there are.

import { OUTCOMES } from "./charts.js";
import { badge, button, el, runLink, section, table } from "./dom.js";
import { runsAddress } from "./filter.js";
import { between, counted, when } from "./format.js";
import { keyedList, rowView, slot } from "./views.js";

/** @typedef {import("./shapes.js").Summary} Summary */

export const PAGE = 50;

/**
 * @param {import("./shapes.js").Source} source
 * @param {(filter: import("./filter.js").Filter) => void} narrowed Called when the reader changes a control.
 */
export function runsView(source, narrowed) {
  /** @type {import("./filter.js").Filter} */
  let filter = {};
  /** @type {string | undefined} The run that ends this page, if there is a next one. */
  let last;
  const search = el("input", {
    type: "search",
    "aria-label": "Search runs",
    "aria-keyshortcuts": "/",
    placeholder: "Search handles, actors, reasons and labels   /",
  });
  const [project, job, outcome] = [choice("Project", "All projects"), choice("Job", "All jobs"), choice("Outcome", "All outcomes")];
  offer(outcome, [...OUTCOMES, "open"]);
  const controls = el("div", { class: "controls", role: "search" }, search, project, job, outcome);
  controls.addEventListener("input", () =>
    narrowed({ ...filter, text: search.value, project: project.value, job: job.value, outcome: outcome.value, before: "" }),
  );

  const scope = slot(el("p", "spaced"), (/** @type {(string | undefined)[]} */ [finding, runs]) => {
    if (!finding && !runs) return [];
    const handles = runs?.split(",");
    const which = handles ? `the ${counted(handles.length, "run")} that were started together` : `the runs of the finding ${finding}`;
    return [el("b", "", `Only ${which}.`), el("a", { href: "#runs" }, "Show all runs"), handles && source.live?.cancel(handles)];
  });
  const status = slot(el("span", { class: "faint", role: "status" }), (/** @type {string} */ text) => text);
  const newest = button("Newest", () => filter.before && (location.hash = runsAddress({ ...filter, before: "" })));
  const older = button("Older", () => last && (location.hash = runsAddress({ ...filter, before: last })));
  const body = el("tbody");
  const rows = keyedList(body, PAGE, ({ handle }) => handle, (/** @type {Summary} */ run) => rowView(runLink(run.handle), runCells));
  const pager = el("div", "spaced", status.element, el("span", "end"), newest, older);
  const list = table(["Run", "Outcome", "Job", "Actor", "Reason", "Started", "Took"], body);
  const card = el("div", "card padded runs", controls, scope.element, pager, list);
  project.hidden = true;

  return {
    element: section("runs", "Runs", card),
    search,

    /** @param {import("./shapes.js").JobRates[]} jobs */
    showChoices(jobs) {
      offer(project, jobs.map((one) => one.project).sort());
      offer(job, jobs.map((one) => one.job).sort());
      project.hidden = project.length <= 2 && !project.value;
      card.classList.toggle("with-projects", project.length > 2);
    },

    /** @param {import("./filter.js").Filter} chosen */
    showFilter(chosen) {
      filter = chosen;
      if (search.value !== (filter.text ?? "")) search.value = filter.text ?? "";
      for (const [select, value = ""] of /** @type {const} */ ([[project, filter.project], [job, filter.job], [outcome, filter.outcome]])) {
        offer(select, [value]);
        select.value = value;
      }
      scope.show([filter.finding, filter.runs]);
    },

    /** @param {import("./shapes.js").Page} page */
    show({ runs, more }) {
      last = more ? runs.at(-1)?.handle : undefined;
      rows.show(runs);
      const count = filter.before ? counted(runs.length, "older run") : `${more ? "The newest " : ""}${counted(runs.length, "run")}`;
      status.show(runs.length ? count : "No run matches.");
      // A button that was really disabled would lose the keyboard's place.
      [newest.ariaDisabled, older.ariaDisabled] = [String(!filter.before), String(!more)];
    },
  };
}

/**
 * @param {string} label
 * @param {string} all
 */
const choice = (label, all) => el("select", { "aria-label": label }, el("option", { value: "" }, all));

/**
 * Adds the values that a choice does not have yet.
 * @param {HTMLSelectElement} select
 * @param {string[]} values
 */
function offer(select, values) {
  const known = new Set([...select.options].map((option) => option.value));
  select.append(...[...new Set(values)].filter((value) => !known.has(value)).map((value) => el("option", { value }, value)));
}

/** @param {Summary} run */
function runCells(run) {
  const held = new Set(run.leases_held?.map(({ kind }) => (kind === "undo" ? "not undone" : "lease held")));
  const notes = [run.replay_of && badge("replay"), run.part_of && badge("part"), ...[...held].map(badge)];
  return [
    el("td", "", badge(run.outcome ?? "open")),
    el("td", "name", el("span", "project faint", `${run.project} / `), run.job),
    el("td", "name", run.actor),
    el("td", "reason", notes, run.reason),
    el("td", "figure faint", when(run.opened_at)),
    el("td", "figure faint", between(run.opened_at, run.closed_at)),
  ];
}

// The list of runs. It draws one page, however many runs there are.

import { OUTCOMES } from "./charts.js";
import { badge, button, el, fill, runLink, section, table } from "./dom.js";
import { between, counted, labelled, number, when } from "./format.js";

const PAGE = 50;

export function runsView() {
  /** @type {import("./shapes.js").Summary[]} */
  let runs = [];
  const search = el("input", {
    type: "search",
    "aria-label": "Search runs",
    "aria-keyshortcuts": "/",
    placeholder: "Search handles, actors, reasons and labels   /",
  });
  const job = choice("Job", "All jobs", []);
  const outcome = choice("Outcome", "All outcomes", [...OUTCOMES, "open"]);
  const [body, status] = [el("tbody"), el("span", { class: "faint", role: "status" })];
  const [newer, older] = [button("Newer", () => turn(first - PAGE)), button("Older", () => turn(first + PAGE))];
  let [matching, first] = [runs, 0];
  /** @type {string[] | undefined} Made at the first search, so that it does not delay the opening. */
  let texts;

  /** @param {number} to */
  function turn(to) {
    if (to < 0 || (to > 0 && to >= matching.length)) return;
    first = to;
    const page = matching.slice(first, first + PAGE);
    const range = `${number(first + 1)} to ${number(first + page.length)} of ${counted(matching.length, "run")}`;
    fill(body, page.map(runRow));
    fill(status, page.length ? range : "No run matches.");
    // A button that was really disabled would lose the keyboard's place.
    newer.ariaDisabled = String(first === 0);
    older.ariaDisabled = String(first + PAGE >= matching.length);
  }

  function filter(from = 0) {
    const terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    matching = runs.filter(
      (run, index) =>
        (!job.value || run.job === job.value) &&
        (!outcome.value || (run.outcome ?? "open") === outcome.value) &&
        terms.every((term) => (texts ??= runs.map(searchText))[index].includes(term)),
    );
    turn(from < matching.length ? from : 0);
  }

  /** @param {import("./shapes.js").Summary[]} newest */
  function show(newest) {
    [runs, texts] = [newest, undefined];
    const known = new Set([...job.options].map((option) => option.value));
    const jobs = [...new Set(runs.map((run) => run.job))].filter((name) => !known.has(name)).sort();
    job.append(...jobs.map((value) => el("option", { value }, value)));
    filter(first);
  }

  /** @param {string} only `job:NAME`, or what to search for. */
  function narrow(only) {
    [job.value, search.value] = only.startsWith("job:") ? [only.slice("job:".length), ""] : ["", only];
    outcome.value = "";
    filter();
  }

  const controls = el("div", { class: "controls", role: "search" }, search, job, outcome);
  controls.addEventListener("input", () => filter());
  const list = table(["Run", "Outcome", "Job", "Actor", "Reason", "Started", "Took"], body);
  const pager = el("div", "spaced", status, el("span", "end"), newer, older);
  return { view: section("runs", "Runs", el("div", "card padded runs", controls, pager, list)), search, narrow, show };
}

/**
 * @param {string} label
 * @param {string} all
 * @param {string[]} values
 */
function choice(label, all, values) {
  const options = values.map((value) => el("option", { value }, value));
  return el("select", { "aria-label": label }, el("option", { value: "" }, all), options);
}

/** @param {import("./shapes.js").Summary} run */
function searchText(run) {
  const finding = run.finding && `finding:${run.finding.key}`;
  return [run.handle, run.job, run.actor, run.reason, finding, ...labelled(run.labels)].join(" ").toLowerCase();
}

/** @param {import("./shapes.js").Summary} run */
function runRow(run) {
  const notes = [run.replay_of && badge("replay"), !!run.leases_held?.length && badge("lease held")];
  return el(
    "tr",
    "",
    el("th", { scope: "row" }, runLink(run.handle)),
    el("td", "", badge(run.outcome ?? "open")),
    el("td", "name", run.job),
    el("td", "name", run.actor),
    el("td", "reason", notes, run.reason),
    el("td", "figure faint", when(run.opened_at)),
    el("td", "figure faint", between(run.opened_at, run.closed_at)),
  );
}

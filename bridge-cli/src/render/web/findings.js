// The findings.

import { badge, button, el, facts, fill, runLink, section } from "./dom.js";
import { runsAddress } from "./filter.js";
import { counted, number, percent, when } from "./format.js";
import { keyedList, slot } from "./views.js";

/** @typedef {import("./shapes.js").Finding} Finding */

/** @type {Record<string, string>} */
const DIAGNOSES = {
  defect: "In a fair test the product failed a check, contradicted itself, broke or fell silent.",
  friction: "The check fails only after a habit, such as a typo, has changed the input.",
  outage: "The product was away, its health check included.",
  unverified: "Something looked wrong, and nothing could confirm it.",
  refuted: "The actor complained, and the checks held.",
};
const RUNS_NAMED = 8;

/** @param {Finding} finding */
export const needsWork = (finding) => !["dismissed", "fixed"].includes(finding.status);

/**
 * @param {import("./shapes.js").Source} source
 * @returns {import("./views.js").View<Finding[]>}
 */
export function findingsView(source) {
  const [list, none] = [el("div", "card findings"), el("p", "card empty", "There are no findings.")];
  const items = keyedList(list, 50, ({ id }) => id, (/** @type {Finding} */ first) => findingView(first, source));
  list.hidden = none.hidden = true;
  return {
    element: section("findings", "Findings", list, items.more, none),
    show(findings) {
      [list.hidden, none.hidden] = [findings.length === 0, findings.length > 0];
      list.classList.toggle("with-projects", findings.some(({ project }) => project !== findings[0].project));
      items.show(findings);
    },
  };
}

/**
 * What a finding says is drawn when it is opened, and is not replaced while it is being read.
 * @param {Finding} finding
 * @param {import("./shapes.js").Source} source
 * @returns {import("./views.js").View<Finding>}
 */
function findingView(finding, source) {
  const labels = slot(el("span", "title"), (/** @type {string[]} */ [title, status, kind]) => [
    kind && el("code", "chip", kind),
    title,
    status !== "open" && badge(status),
  ]);
  const count = slot(el("span", "faint figure"), (/** @type {number[]} */ [seen, of]) =>
    seen > of ? counted(seen, "run") : `${number(seen)} of ${counted(of, "run")}`,
  );
  const decision = slot(el("div"), (/** @type {(string | null)[]} */ [note, filed]) => [
    note && el("p", "", `Note: ${note}`),
    filed && el("p", "", `Filed as ${filed}`),
  ]);
  const job = el("span", "job faint", el("span", "project", `${finding.project} / `), finding.job);
  const summary = el("summary", "", badge(finding.diagnosis), labels.element, job, count.element);
  const [body, triage] = [el("div"), source.live?.triage(finding, show)];
  const folded = el("div", "folded", body, decision.element, triage?.element);
  const element = el("details", { "data-tone": finding.diagnosis }, summary, folded);
  element.addEventListener("toggle", () => fill(body, element.open && findingDetails(finding)));

  /** @param {Finding} latest */
  function show(latest) {
    finding = latest;
    labels.show([finding.title, finding.status, finding.kind ?? ""]);
    count.show([finding.runs.length, finding.out_of]);
    decision.show([finding.note, finding.filed]);
    triage?.show(finding);
    element.classList.toggle("settled", !needsWork(finding));
  }
  return { element, show };
}

/** @param {Finding} finding */
function findingDetails(finding) {
  const { id, runs, first_seen, last_seen } = finding;
  const seen = runs.length > 1 ? `from ${when(first_seen)} to ${when(last_seen)}` : `on ${when(last_seen)}`;
  const all = runs.length > RUNS_NAMED && el("a", { href: runsAddress({ finding: id }) }, `All ${counted(runs.length, "run")}`);
  return [
    ...faultView(finding),
    el("p", "faint", `Seen in ${percent(finding.rate)} of the job's fair runs, ${seen}. `, DIAGNOSES[finding.diagnosis]),
    finding.diagnosis === "defect" &&
      el("p", "faint", "To keep it as a regression job: ", el("code", "", `bridge replay ${runs[0]} --export regression.toml`)),
    el("p", "spaced", runs.slice(0, RUNS_NAMED).map(runLink), all, el("span", "faint mono end", id)),
  ];
}

/**
 * What went wrong, and the requests that repeat it.
 * @param {import("./shapes.js").Fault} fault
 */
export function faultView({ title, expected, got, tool, evidence, curl }) {
  const lines = evidence.filter((line) => line !== title).map((line) => el("li", "", line));
  return [
    facts({ Expected: expected, Got: got, Tool: tool && el("code", "", tool) }),
    lines.length > 0 && el("ul", "", lines),
    curl && copyable("The requests, with a variable for each credential", curl.join("\n")),
  ];
}

/**
 * @param {string} caption
 * @param {string} text
 */
export function copyable(caption, text) {
  const code = el("pre", "", text);
  const copy = button("Copy", () => {
    // A page that is served without TLS has no clipboard, and leaves the text selected.
    getSelection()?.selectAllChildren(code);
    navigator.clipboard?.writeText(text).then(() => fill(copy, "Copied"));
  });
  copy.className = "end";
  return el("figure", "copyable", el("figcaption", "spaced faint", caption, copy), code);
}

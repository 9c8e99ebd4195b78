// The findings, and the tables of who could see what.

import { badge, el, fold, growing, runLink, section, table } from "./dom.js";
import { counted, number, percent, shown, when } from "./format.js";

/** @type {Record<string, string>} */
const DIAGNOSES = {
  defect: "In a fair test a sealed check failed, or the product broke or fell silent.",
  unverified: "The actor complained, and nothing could check it.",
  refuted: "The actor complained, and the checks held.",
};
const RUNS_NAMED = 8;

/** @param {import("./shapes.js").Finding} finding */
export const needsWork = (finding) => !["dismissed", "fixed"].includes(finding.status);

/** @param {import("./shapes.js").Finding[]} findings */
export function findingsView(findings) {
  const list = el("div", "card findings");
  const more = growing(list, findings, 50, findingView);
  const none = el("p", "card empty", "There are no findings.");
  return section("findings", "Findings", findings.length ? [list, more] : none);
}

/** @param {import("./shapes.js").Finding} finding */
function findingView(finding) {
  const { runs, first_seen, last_seen } = finding;
  const summary = [
    badge(finding.diagnosis),
    el("span", "job", finding.job, finding.status !== "open" && badge(finding.status)),
    el("span", "title", finding.title),
    el("span", "faint figure", `${number(runs.length)} of ${counted(finding.out_of, "run")}`),
  ];
  const seen = runs.length > 1 ? `from ${when(first_seen)} to ${when(last_seen)}` : `on ${when(last_seen)}`;
  const all = { href: `#runs/finding:${encodeURIComponent(finding.id)}` };
  const details = fold(summary, () => [
    el("ul", "", finding.evidence.map((line) => el("li", "", line))),
    finding.note && el("p", "", `Note: ${finding.note}`),
    finding.filed && el("p", "", `Filed as ${finding.filed}`),
    el("p", "faint", `Seen in ${percent(finding.rate)} of the job's fair runs, ${seen}. `, DIAGNOSES[finding.diagnosis]),
    el(
      "p",
      "spaced",
      runs.slice(0, RUNS_NAMED).map(runLink),
      runs.length > RUNS_NAMED && el("a", all, `All ${counted(runs.length, "run")}`),
      el("span", "faint mono end", finding.id),
    ),
  ]);
  details.classList.toggle("settled", !needsWork(finding));
  return details;
}

/** @param {import("./shapes.js").Access[]} tables */
export function accessView(tables) {
  const key = "From each actor's latest fair run. Seen and unseen: it may see the item. Hidden and leaked: it may not.";
  return tables.length > 0 && section("access", "Who could see what", el("p", "faint", key), tables.map(accessTable));
}

/** @param {import("./shapes.js").Access} access */
function accessTable({ job, rows }) {
  const actors = Object.keys(rows[0]?.actors ?? {});
  const body = el("tbody");
  const more = growing(body, rows, 50, (row) => {
    const sights = actors.map((actor) => el("td", "", badge(row.actors[actor])));
    return el("tr", "", el("th", { scope: "row" }, shown(row.item)), sights);
  });
  return el("div", "card padded", el("h3", "", job), table(["Item", ...actors], body), more);
}

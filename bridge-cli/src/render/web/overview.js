// All but a single run: figures, findings, charts and the list of runs.

import { accessView } from "./access.js";
import { chartsView, tilesView } from "./charts.js";
import { coverageView } from "./coverage.js";
import { el } from "./dom.js";
import { runsAddress } from "./filter.js";
import { findingsView } from "./findings.js";
import { when } from "./format.js";
import { runsView } from "./runs.js";
import { slot } from "./views.js";

/** @param {import("./shapes.js").Source} source */
export function overviewView(source) {
  /** @type {import("./filter.js").Filter} */
  let filter = {};
  /** @type {import("./shapes.js").Finding[] | undefined} */
  let findings;
  /** @type {import("./shapes.js").Stats | undefined} */
  let stats;

  const heading = slot(el("div"), (/** @type {string[]} */ [title, about]) => [el("h1", "", title), el("p", "faint", about)]);
  const [tiles, journal, coverage, access, charts] = [tilesView(), findingsView(source), coverageView(), accessView(), chartsView()];
  const list = runsView(source, (chosen) => {
    history.replaceState(null, "", runsAddress(chosen));
    showFilter(chosen);
  });
  const sections = [journal, coverage, access, charts, list].map((view) => view.element);
  const links = sections.map((one) => el("a", { href: `#${one.id}` }, one.ariaLabel));

  function showTotals() {
    if (stats && findings) tiles.show([stats, findings]);
    for (const [index, link] of links.entries()) link.hidden = sections[index].hidden;
  }

  async function loadFindings() {
    journal.show((findings = await source.findings()));
    showTotals();
  }

  async function loadFigures() {
    const [about, figures, recent] = await Promise.all([source.about(), source.overview(), source.recent()]);
    const title = [...new Set([...figures.jobs, ...recent].map(({ project }) => project))].sort().join(", ");
    heading.show([title || "No runs", [...about.scope, about.at && when(about.at), `Bridge ${about.version}`].filter(Boolean).join(" · ")]);
    stats = figures.stats;
    charts.show([figures, recent]);
    coverage.show(figures.explorations);
    access.show(figures);
    list.showChoices(figures.jobs);
    showTotals();
  }

  async function loadRuns() {
    const asked = filter;
    const { finding, runs, text, project, job, outcome, before } = asked;
    const ofFinding = finding && ((findings ?? (await source.findings())).find(({ id }) => id === finding)?.runs ?? []);
    const handles = ofFinding || (runs ? runs.split(",") : undefined);
    const given = Object.entries({ text, project, job, outcome, before }).filter(([, value]) => value);
    const page = await source.search({ ...Object.fromEntries(given), handles });
    if (asked === filter) list.show(page);
  }

  /** @param {import("./filter.js").Filter} chosen */
  function showFilter(chosen) {
    filter = chosen;
    list.showFilter(filter);
    for (const [index, link] of links.entries()) link.href = runsAddress(filter, sections[index].id);
    return source.attempt(loadRuns);
  }

  const element = el("div", "", heading.element, source.live?.controls(), tiles.element, sections);
  return { element, sections, links, search: list.search, showFilter, loadFindings, loadFigures, loadRuns };
}

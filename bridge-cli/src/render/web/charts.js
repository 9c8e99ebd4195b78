// Pass rate and latency: in all, over time, and by job. Every mark has its figure in text too.

import { el, section, table } from "./dom.js";
import { runsAddress } from "./filter.js";
import { needsWork } from "./findings.js";
import { counted, duration, number, percent, when } from "./format.js";
import { keyedList, rowView, slot } from "./views.js";

/** @type {import("./shapes.js").Outcome[]} */
export const OUTCOMES = ["passed", "completed", "failed", "unfair", "errored", "interrupted"];
const MOST_COLUMNS = 40;

export const tilesView = () => slot(el("dl", "tiles"), tiles);

/** @param {[import("./shapes.js").Stats, import("./shapes.js").Finding[]]} totals */
function tiles([stats, findings]) {
  /** @type {(label: string, figure: string, note: string, tone?: string | false) => HTMLElement} */
  const tile = (label, figure, note, tone) => {
    const value = el("dd", { class: "big", "data-tone": tone || "" }, figure);
    return el("div", "card", el("dt", "faint", label), value, el("dd", "faint", note));
  };
  const { pass_rate: rate, interval, latency_ms: latency, usage, score } = stats;
  const open = findings.filter(needsWork);
  const defects = open.filter((finding) => finding.diagnosis === "defect").length;
  const tokens = usage.input_tokens + usage.output_tokens;
  const short = OUTCOMES.slice(2).filter((outcome) => stats.outcomes[outcome]);
  const notes = short.map((outcome) => `${number(stats.outcomes[outcome])} ${outcome}`);
  if (stats.open) notes.push(`${number(stats.open)} more still open`);
  return [
    tile("Open defects", number(defects), counted(open.length - defects, "other finding"), defects > 0 && "defect"),
    rate !== null && interval && tile("Pass rate", percent(rate), `95% interval ${interval.map(percent).join(" to ")}`),
    tile("Runs", number(stats.runs), notes.join(", ")),
    latency && tile("Median latency", duration(latency.p50), `p90 ${duration(latency.p90)}, p99 ${duration(latency.p99)}`),
    score !== null && tile("Score", score.toFixed(2), "mean of the scored runs"),
    tokens > 0 && tile("Tokens", number(tokens), usage.cost === null ? "" : `costing ${usage.cost.toFixed(4)}`),
  ];
}

/** @returns {import("./views.js").View<[import("./shapes.js").Overview, import("./shapes.js").Summary[]]>} */
export function chartsView() {
  const [overTime, byJob] = [el("div", "pair"), jobsChart()];
  const element = section("charts", "Pass rate and latency", overTime, byJob.element);
  element.hidden = true;
  return {
    element,
    show([overview, runs]) {
      element.hidden = overview.stats.runs === 0;
      const drawn = trends(runs);
      if (!drawn.every((figure, index) => figure.isEqualNode(overTime.children[index]))) overTime.replaceChildren(...drawn);
      byJob.show(overview);
    },
  };
}

/** @param {import("./shapes.js").Summary[]} runs */
function trends(runs) {
  const closed = runs.filter((run) => run.outcome && !run.replay_of && !run.part_of).reverse();
  const columns = Math.min(MOST_COLUMNS, closed.length);
  const edge = (/** @type {number} */ index) => Math.round((index * closed.length) / columns);
  const groups = Array.from({ length: columns }, (_, index) => closed.slice(edge(index), edge(index + 1)));
  return columns > 1 ? [outcomeTrend(groups), latencyTrend(groups)] : [];
}

/**
 * A bar, or a part of one, between two shares of its track.
 * @param {string} tone
 * @param {number} to
 */
function mark(tone, to, from = 0) {
  const element = el("i", { "data-tone": tone });
  element.style.setProperty("--from", String(from));
  element.style.setProperty("--to", String(to));
  return element;
}

/** @param {number[]} counts Of each of `OUTCOMES`. */
function stack(counts) {
  const total = counts.reduce((sum, count) => sum + count);
  let below = 0;
  return counts.map((count, index) => {
    below += count;
    return count > 0 && mark(OUTCOMES[index], below / total, (below - count) / total);
  });
}

/** @param {number[]} counts Of each of `OUTCOMES`. */
function tally(counts) {
  return counts.flatMap((count, index) => (count ? `${number(count)} ${OUTCOMES[index]}` : [])).join(", ");
}

/** @param {string[]} tones */
function legend(tones) {
  return el("span", "legend", tones.map((tone) => el("span", { "data-tone": tone }, tone)));
}

/**
 * @param {import("./shapes.js").Summary[][]} groups
 * @param {{ title: string, top: string, tones: string[] }} frame
 * @param {{ text: string, marks: (HTMLElement | false)[] }[]} columns
 */
function trend(groups, { title, top, tones }, columns) {
  const drawn = columns.map(({ text, marks }, index) => {
    const label = `${counted(groups[index].length, "run")} from ${when(groups[index][0].opened_at)}: ${text}`;
    return el("div", { role: "img", title: label, "aria-label": label }, marks);
  });
  const ends = [groups[0][0], groups.at(-1)?.at(-1)].map((run) => run && el("span", "", when(run.opened_at)));
  return el(
    "figure",
    "card padded trend",
    el("figcaption", "", el("h3", "", title), legend(tones)),
    el("div", "axis upright", el("span", "", top), el("span", "", "0")),
    el("div", "columns", drawn),
    el("div", "axis", ends),
  );
}

/** @param {import("./shapes.js").Summary[][]} groups */
function outcomeTrend(groups) {
  const counts = groups.map((runs) => OUTCOMES.map((name) => runs.filter((run) => run.outcome === name).length));
  const tones = OUTCOMES.filter((_, index) => counts.some((group) => group[index]));
  const columns = counts.map((group) => ({ text: tally(group), marks: stack(group) }));
  return trend(groups, { title: "Outcomes, run by run", top: "100%", tones }, columns);
}

/** @param {import("./shapes.js").Summary[][]} groups */
function latencyTrend(groups) {
  const ranks = groups.map((runs) => {
    const sorted = Float64Array.from(runs.flatMap((run) => run.latencies_ms ?? [])).sort();
    return sorted.length ? [0.5, 0.9].map((share) => sorted[Math.ceil(share * sorted.length) - 1]) : [];
  });
  const top = Math.max(1, ...ranks.flat());
  const columns = ranks.map(([p50, p90]) =>
    p50 === undefined
      ? { text: "no answers", marks: [] }
      : { text: `p50 ${duration(p50)}, p90 ${duration(p90)}`, marks: [mark("p90", p90 / top), mark("p50", p50 / top)] },
  );
  return trend(groups, { title: "Time to the first answer", top: duration(top), tones: ["p50", "p90"] }, columns);
}

/** @typedef {import("./shapes.js").JobRates & { slowest: number }} JobRow */

/** @returns {import("./views.js").View<import("./shapes.js").Overview>} */
function jobsChart() {
  const body = el("tbody");
  const rows = keyedList(body, 25, ({ project, job }) => JSON.stringify([project, job]), (/** @type {JobRow} */ { project, job }) =>
    rowView(el("a", { href: runsAddress({ project, job }) }, el("span", "project", `${project} / `), job), jobCells),
  );
  const reliability = slot(el("p", "faint"), (/** @type {number[]} */ passK) => {
    const chances = [1, 2, 3, 5, 10].filter((k) => k <= passK.length).map((k) => `pass^${k} ${percent(passK[k - 1])}`);
    return chances.length > 1 && `The chance that k runs of a job all pass: ${chances.join(", ")}.`;
  });
  const columns = ["Job", "Runs", "Outcomes", "Pass rate", "95% interval", "Latency", "p50 / p90 / p99 ms"];
  const element = el("div", "card padded jobs", table(columns, body), rows.more, reliability.element);
  return {
    element,
    show({ stats, jobs }) {
      const slowest = jobs.reduce((most, job) => Math.max(most, job.latency_ms?.p99 ?? 0), 1);
      rows.show(jobs.map((job) => ({ ...job, slowest })).sort((a, b) => (a.pass_rate ?? 0) - (b.pass_rate ?? 0)));
      element.classList.toggle("with-projects", jobs.some(({ project }) => project !== jobs[0].project));
      reliability.show(stats.pass_k);
    },
  };
}

/** @param {JobRow} row */
function jobCells({ runs, outcomes, pass_rate, interval, latency_ms: ms, slowest }) {
  const counts = OUTCOMES.map((outcome) => outcomes[outcome]);
  const bar = { class: "bar", role: "img", title: tally(counts), "aria-label": tally(counts) };
  const ranks = /** @type {const} */ (["p99", "p90", "p50"]);
  return [
    el("td", "figure", number(runs)),
    el("td", "wide", el("div", bar, stack(counts))),
    el("td", "figure", percent(pass_rate ?? 0)),
    el("td", "figure faint", interval?.map(percent).join(" to ")),
    el("td", "wide", ms && el("div", "bar", ranks.map((rank) => mark(rank, ms[rank] / slowest)))),
    el("td", "figure", ms && [ms.p50, ms.p90, ms.p99].map(number).join(" / ")),
  ];
}

// Pass rate and latency: in all, over time, and by job. Every mark has its figure in text too.

import { el, growing, section, table } from "./dom.js";
import { needsWork } from "./findings.js";
import { counted, duration, number, percent, when } from "./format.js";

/** @type {import("./shapes.js").Outcome[]} */
export const OUTCOMES = ["passed", "completed", "failed", "unfair", "errored", "interrupted"];
const MOST_COLUMNS = 40;

/**
 * @param {import("./shapes.js").Stats} stats
 * @param {import("./shapes.js").Finding[]} findings
 */
export function tilesView(stats, findings) {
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
  return el(
    "dl",
    "tiles",
    tile("Open defects", number(defects), counted(open.length - defects, "other complaint"), defects > 0 && "defect"),
    rate !== null && interval && tile("Pass rate", percent(rate), `95% interval ${interval.map(percent).join(" to ")}`),
    tile("Runs", number(stats.runs), notes.join(", ")),
    latency && tile("Median latency", duration(latency.p50), `p90 ${duration(latency.p90)}, p99 ${duration(latency.p99)}`),
    score !== null && tile("Score", score.toFixed(2), "mean of the scored runs"),
    tokens > 0 && tile("Tokens", number(tokens), usage.cost === null ? "" : `costing ${usage.cost.toFixed(4)}`),
  );
}

/**
 * @param {import("./shapes.js").Stats} stats
 * @param {import("./shapes.js").Summary[]} runs
 */
export function chartsView(stats, runs) {
  const closed = runs.filter((run) => run.outcome && !run.replay_of).reverse();
  const columns = Math.min(MOST_COLUMNS, closed.length);
  const edge = (/** @type {number} */ index) => Math.round((index * closed.length) / columns);
  const groups = Array.from({ length: columns }, (_, index) => closed.slice(edge(index), edge(index + 1)));
  const trends = columns > 1 && el("div", "pair", outcomeTrend(groups), latencyTrend(groups));
  return stats.runs > 0 && section("charts", "Pass rate and latency", trends, jobsChart(stats));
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

/** @param {import("./shapes.js").Stats} stats */
function jobsChart(stats) {
  const jobs = Object.entries(stats.jobs).sort(([, a], [, b]) => (a.pass_rate ?? 0) - (b.pass_rate ?? 0));
  const top = jobs.reduce((most, [, job]) => Math.max(most, job.latency_ms?.p99 ?? 0), 1);
  const body = el("tbody");
  const more = growing(body, jobs, 25, ([job, { runs, outcomes, pass_rate, interval, latency_ms: ms }]) => {
    const counts = OUTCOMES.map((outcome) => outcomes[outcome]);
    const bar = { class: "bar", role: "img", title: tally(counts), "aria-label": tally(counts) };
    const ranks = /** @type {const} */ (["p99", "p90", "p50"]);
    return el(
      "tr",
      "",
      el("th", { scope: "row" }, el("a", { href: `#runs/job:${encodeURIComponent(job)}` }, job)),
      el("td", "figure", number(runs)),
      el("td", "wide", el("div", bar, stack(counts))),
      el("td", "figure", percent(pass_rate ?? 0)),
      el("td", "figure faint", interval?.map(percent).join(" to ")),
      el("td", "wide", ms && el("div", "bar", ranks.map((rank) => mark(rank, ms[rank] / top)))),
      el("td", "figure", ms && [ms.p50, ms.p90, ms.p99].map(number).join(" / ")),
    );
  });
  const columns = ["Job", "Runs", "Outcomes", "Pass rate", "95% interval", "Latency", "p50 / p90 / p99 ms"];
  const chances = [1, 2, 3, 5, 10].filter((k) => k <= stats.pass_k.length);
  const passK = chances.map((k) => `pass^${k} ${percent(stats.pass_k[k - 1])}`).join(", ");
  const reliability = chances.length > 1 && el("p", "faint", `The chance that k runs of a job all pass: ${passK}.`);
  return el("div", "card padded jobs", table(columns, body), more, reliability);
}

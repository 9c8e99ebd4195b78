// One run: what came of it, what happened, and on which terms.

import { badge, el, facts, fill, fold, runLink } from "./dom.js";
import { runsAddress } from "./filter.js";
import { faultView } from "./findings.js";
import { between, counted, labelled, shown, when, words } from "./format.js";
import { picture, recordingView } from "./media.js";
import { passage, timelineView } from "./timeline.js";
import { onChange } from "./views.js";

/** @typedef {import("./shapes.js").Run} Run */
/** @typedef {import("./dom.js").Child} Child */

/** @type {Record<string, string>} */
const EXPLAINED = {
  oracle: "the oracle",
  fixed_check: "a fixed check",
  judge: "a judge",
  tester_claim: "the tester's claim",
  doing_nothing_would_pass: "The checks already held before the episode, so doing nothing would have passed.",
  role_slip: "The tester slipped out of its role and spoke as the assistant.",
  ended_before_trying: "The tester ended the episode before trying anything.",
  every_call_refused: "The product turned down every call, so nothing shows that the actor could work at all.",
  no_call_seen: "The product reported no call of any tool, and may keep its calls to itself.",
  approval_unanswered: "The product asked for an approval, and nobody answered.",
  by_ear: "The product only spoke, so its words are as we heard them.",
};

/** @param {string} name */
const explained = (name) => EXPLAINED[name] ?? words(name);

/**
 * @param {string} handle
 * @param {import("./shapes.js").Source} source
 */
export function recordView(handle, source) {
  const [timeline, recording] = [timelineView(source), recordingView(source)];
  const heading = part(el("div"), ([{ job, project, outcome, handle, reason, flags }]) => ({ job, project, outcome, handle, reason, flags }), headingView);
  const story = [
    panel("Findings", ([run]) => [run.finding ?? [], run.more_findings ?? []].flat(), (all) => all.flatMap(occurrenceView)),
    panel("Errand", ([{ errand, briefing }]) => ({ text: errand.text, row: errand.row, briefing }), errandView),
    panel("Checks", ([run]) => [run.errand.given, run.checks], ([given, expected]) => [
      ...given.map((one) => checkView(one, "Given")),
      ...expected.map((one) => checkView(one, "Expected")),
    ]),
    { element: card("Timeline", timeline.element), show: timeline.show },
    panel("How it ended", ([run]) => run.how.ending, (ending) => [ending && el("p", "prose", ending)]),
    panel("Recording", ([run]) => !!run.how.recording, (exists) => [exists && recording.element]),
    panel("Evaluations", ([run]) => run.evaluations, (all) => all.map(evaluationView)),
  ];
  const terms = [
    panel("Last screen", ([run]) => run.how.screenshot, (blob) => [blob && picture(blob, "The last screen", source)]),
    panel("Who", (runs) => runs.map(({ who, handle }) => ({ who, handle })), (all) => all.map(whoView)),
    panel("Conditions", ([{ how, ...run }]) => ({ ...run, session: how.session }), (run) => [conditionsView(run)]),
    panel("Leases and undos", (runs) => runs.flatMap((run) => run.leases), (all) => all.map(leaseView)),
  ];
  const columns = el("div", "record", [story, terms].map((column) => el("div", "", column.map((one) => one.element))));
  const element = el("div");

  /** Reads the run and shows what is new in it. It gives whether the run is open. */
  async function load() {
    const run = await source.record(handle);
    if (!run) {
      fill(element, el("p", "card empty", `There is no run ${handle} here.`));
      return false;
    }
    const parts = await Promise.all(Object.values(run.with ?? {}).map(source.record));
    const runs = [run, ...parts.filter((one) => one !== undefined)];
    for (const one of [heading, ...story, ...terms]) one.show(runs);
    recording.show(run);
    if (!columns.parentNode) fill(element, heading.element, columns);
    return !run.outcome;
  }
  return { element, load };
}

/**
 * @param {string} title
 * @param {HTMLElement} content
 */
const card = (title, content) => el("section", "card padded", el("h2", "", title), content);

/**
 * A part of the record that is drawn again only when what `pick` takes from it changes.
 * @template Data
 * @param {HTMLElement} element
 * @param {(runs: Run[]) => Data} pick
 * @param {(data: Data) => Child[]} draw
 * @returns {import("./views.js").View<Run[]>}
 */
function part(element, pick, draw) {
  const show = onChange((/** @type {Data} */ data) => fill(element, draw(data)));
  return { element, show: (runs) => show(pick(runs)) };
}

/**
 * Such a part as a titled card, which the style sheet hides while it is empty.
 * @template Data
 * @param {string} title
 * @param {(runs: Run[]) => Data} pick
 * @param {(data: Data) => Child[]} draw
 */
function panel(title, pick, draw) {
  const { element, show } = part(el("div"), pick, draw);
  return { element: card(title, element), show };
}

/** @param {Pick<Run, "job" | "project" | "outcome" | "handle" | "reason" | "flags">} run */
const headingView = ({ job, project, outcome, handle, reason, flags }) => [
  el("h1", "spaced", job, badge(outcome ?? "open"), el("span", "mono faint end", `${project} · ${handle}`)),
  el("p", "prose lead", reason),
  ...flags.map((flag) => el("p", "", badge("doubt"), " ", explained(flag))),
];

/** @param {import("./shapes.js").Occurrence} seen */
function occurrenceView(seen) {
  const witness = seen.witness && el("span", "faint", "shown by ", runLink(seen.witness));
  const all = el("a", { class: "end", href: runsAddress({ finding: seen.key }) }, "all its runs");
  return [el("p", "spaced", badge(seen.diagnosis), seen.kind && chips([seen.kind]), el("b", "", seen.title), witness, all), ...faultView(seen)];
}

/** @param {{ text: string, row: object | null, briefing: string }} errand */
const errandView = ({ text, row, briefing }) => [
  text && el("p", "prose", text),
  row && passage(row),
  briefing && fold("The briefing, verbatim", () => el("pre", "prose", briefing)),
];

/** @param {string[]} names */
const chips = (names) => names.map((name) => el("code", "chip", name));

/**
 * @param {import("./shapes.js").Judged} check
 * @param {string} role
 */
function checkView({ held, inconclusive, detail, expected, found }, role) {
  const summary = [badge(held ? "held" : inconclusive ? "inconclusive" : "did not hold"), " ", el("b", "", `${role}: `), detail];
  return fold(summary, () => facts({ "Compared with": passage(expected), Found: passage(found) }));
}

/** @param {import("./shapes.js").Run["evaluations"][number]} evaluation */
function evaluationView({ name, passed, score, reason }) {
  const result = badge(passed === null ? "errored" : passed ? "passed" : "failed");
  return el("p", "prose", result, " ", el("b", "", name), ` ${score?.toFixed(2) ?? ""} `, reason);
}

/** @param {import("./shapes.js").Run["leases"][number]} lease */
function leaseView({ kind, key, ending, problem }) {
  const names = kind === "undo" ? { held: "not undone", given_back: "undone" } : { held: "lease held" };
  const state = badge(Reflect.get(names, ending) ?? words(ending));
  return el("p", "", state, ` ${kind} `, el("code", "", key), problem && `: ${problem}`);
}

/**
 * @param {Pick<Run, "who" | "handle">} run
 * @param {number} index Further actors follow the first.
 */
function whoView({ who, handle }, index) {
  return facts({
    Actor: [el("b", "", who.actor), " ", index > 0 && runLink(handle)],
    Login: who.identity?.login,
    Role: who.identity?.role,
    "Played by": who.agent,
    Grant: who.grant.length ? chips(who.grant) : "nothing",
    Brought: chips(who.brought.tools),
    Credential: who.credential,
    Skills: chips(who.skills.map(({ name, version, sha256 }) => `${name} ${version ?? sha256.slice(0, 12)}`)),
    Habits: chips(Object.entries(who.habits ?? {}).map(([name, value]) => `${name}=${shown(value)}`)),
  });
}

/** @param {Omit<Run, "how"> & { session: string | null }} run */
function conditionsView(run) {
  const { conditions: { integration, address, health }, errand, usage } = run;
  const tokens = usage.input_tokens + usage.output_tokens;
  return facts({
    Product: `${integration} at ${address}`,
    Health: health && [badge(health.up ? "up" : "down"), " ", health.detail],
    "Fair test": errand.fair !== null && (errand.fair ? "yes" : "no"),
    "Rests on": run.basis && explained(run.basis),
    Started: when(run.opened_at),
    Took: between(run.opened_at, run.closed_at),
    Seed: shown(run.seed),
    Labels: chips(labelled(run.labels)),
    "Part of": run.part_of && runLink(run.part_of),
    After: errand.after && runLink(errand.after),
    "Replay of": errand.replay_of && runLink(errand.replay_of),
    Session: run.session,
    Used: tokens > 0 && counted(tokens, "token"),
    Cost: usage.cost?.toFixed(4),
    Score: run.score?.toFixed(2),
  });
}

// One run: what came of it, what happened, and on which terms.

import { badge, el, fold, runLink } from "./dom.js";
import { between, counted, labelled, shown, when, words } from "./format.js";
import { passage, picture, timeline } from "./timeline.js";

/** @type {Record<string, string>} */
const EXPLAINED = {
  oracle: "the oracle",
  fixed_check: "a fixed check",
  judge: "a judge",
  tester_claim: "the tester's claim",
  doing_nothing_would_pass: "The checks already held before the episode, so doing nothing would have passed.",
  role_slip: "The tester slipped out of its role and spoke as the assistant.",
  ended_before_trying: "The tester ended the episode before trying anything.",
  by_ear: "The product only spoke, so its words are as we heard them.",
};

/** @param {string} name */
const explained = (name) => EXPLAINED[name] ?? words(name);

/**
 * @param {import("./shapes.js").Run} run
 * @param {import("./shapes.js").Source} source
 */
export function recordView(run, source) {
  const { errand, how } = run;
  const story = [
    panel(
      "Errand",
      el("p", "prose", errand.text),
      errand.row && passage(errand.row),
      run.briefing && fold("The briefing, verbatim", () => el("pre", "prose", run.briefing)),
    ),
    panel("Checks", errand.given.map((one) => checkView(one, "Given")), run.checks.map((one) => checkView(one, "Expected"))),
    panel("Timeline", timeline(run, source), how.ending && el("p", "faint", `The episode ended: ${how.ending}`)),
    panel("Recording", how.recording && picture(how.recording, "The recording", source)),
    panel("Evaluations", run.evaluations.map(evaluationView)),
  ];
  const terms = [
    panel("Last screen", how.screenshot && picture(how.screenshot, "The last screen", source)),
    panel("Who", whoView(run)),
    panel("Conditions", conditionsView(run)),
    panel("Leases", run.leases.map(leaseView)),
  ];
  return [
    el("h1", "spaced", run.job, badge(run.outcome ?? "open"), el("span", "mono faint end", run.handle)),
    el("p", "prose lead", run.reason),
    ...run.flags.map((flag) => el("p", "", badge("doubt"), " ", explained(flag))),
    el("div", "record", el("div", "", story), el("div", "", terms)),
  ];
}

/**
 * A titled card, or nothing if it would be empty.
 * @param {string} title
 * @param {(import("./dom.js").Child | import("./dom.js").Child[])[]} children
 */
function panel(title, ...children) {
  return children.flat().some(Boolean) && el("section", "card padded", el("h2", "", title), ...children);
}

/** @param {Record<string, import("./dom.js").Child | import("./dom.js").Child[]>} pairs */
function facts(pairs) {
  const present = Object.entries(pairs).filter(([, value]) => [value].flat().some(Boolean));
  return el("dl", "facts", present.flatMap(([name, value]) => [el("dt", "faint", name), el("dd", "", value)]));
}

/** @param {string[]} names */
const chips = (names) => names.map((name) => el("code", "chip", name));

/**
 * @param {import("./shapes.js").Judged} check
 * @param {string} role
 */
function checkView({ held, detail, expected, found }, role) {
  const summary = [badge(held ? "held" : "did not hold"), " ", el("b", "", `${role}: `), detail];
  return fold(summary, () => facts({ "Compared with": passage(expected), Found: passage(found) }));
}

/** @param {import("./shapes.js").Run["evaluations"][number]} evaluation */
function evaluationView({ name, passed, score, reason }) {
  const result = badge(passed === null ? "errored" : passed ? "passed" : "failed");
  return el("p", "prose", result, " ", el("b", "", name), ` ${score?.toFixed(2) ?? ""} `, reason);
}

/** @param {import("./shapes.js").Run["leases"][number]} lease */
function leaseView({ kind, key, ending, problem }) {
  const state = badge(ending === "held" ? "lease held" : words(ending));
  return el("p", "", state, ` ${kind} `, el("code", "", key), problem && `: ${problem}`);
}

/** @param {import("./shapes.js").Run} run */
function whoView({ who }) {
  return facts({
    Actor: who.actor,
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

/** @param {import("./shapes.js").Run} run */
function conditionsView(run) {
  const { conditions: { integration, address, health }, errand, finding, usage } = run;
  const tokens = usage.input_tokens + usage.output_tokens;
  const sameFault = { href: `#runs/finding:${encodeURIComponent(finding?.key ?? "")}` };
  return facts({
    Product: `${integration} at ${address}`,
    Health: health && [badge(health.up ? "up" : "down"), " ", health.detail],
    "Fair test": errand.fair !== null && (errand.fair ? "yes" : "no"),
    "Rests on": run.basis && explained(run.basis),
    Finding: finding && [badge(finding.diagnosis), " ", el("a", sameFault, "all its runs")],
    Started: when(run.opened_at),
    Took: between(run.opened_at, run.closed_at),
    Seed: shown(run.seed),
    Labels: chips(labelled(run.labels)),
    After: errand.after && runLink(errand.after),
    "Replay of": errand.replay_of && runLink(errand.replay_of),
    Session: run.how.session,
    Used: tokens > 0 && counted(tokens, "token"),
    Cost: usage.cost?.toFixed(4),
    Score: run.score?.toFixed(2),
  });
}

// The steps of a run, or of all the actors of a scenario, in order and with their pictures.

import { el, fold } from "./dom.js";
import { between, duration, number, shown, words } from "./format.js";
import { picture } from "./media.js";
import { fixed, keyedList } from "./views.js";

/** @typedef {{ title: string, body?: unknown, data?: unknown, bad?: boolean, notes?: unknown[], media?: import("./shapes.js").Media }} Told */

const LONG = 600;

/** @param {{ tool: string, args: unknown, status: string, result?: unknown }} call One that the product made of its own tool. */
const ownCall = ({ tool, args, status, result }) =>
  `Its call of ${tool} with ${shown(args)}: ${words(status)}${result === undefined ? "" : `, giving ${shown(result).slice(0, LONG)}`}`;

/** @type {Record<string, (step: import("./shapes.js").Step) => Told>} */
const DEEDS = {
  said: ({ text, to, astray, recording }) => ({
    title: `said${to ? ` to ${to}` : ""}${astray ? ", by mistake" : ""}`,
    body: text,
    media: recording,
  }),
  replied: ({ text, extras, calls, after_ms, heard, recording, first_audio_ms, stop_ms }) => ({
    title: `replied ${text || extras || calls || recording ? "" : "with nothing "}in ${duration(after_ms)}`,
    body: text,
    data: extras,
    media: recording,
    notes: [
      ...(calls ?? []).map(ownCall),
      heard != null && (heard === text ? "As we heard it." : `We heard: ${heard}`),
      first_audio_ms != null && `Its voice began after ${duration(first_audio_ms)}.`,
      stop_ms != null && `Talked over, it went on for ${duration(stop_ms)}.`,
    ],
  }),
  called: ({ tool, args }) => ({ title: `called ${tool}`, data: args }),
  returned: ({ result: { ok, status, body }, after_ms }) => ({
    title: `${ok ? "answered" : "turned it down"}${status ? ` with ${status}` : ""} in ${duration(after_ms)}`,
    data: body,
    bad: !ok,
  }),
  approved: ({ approved }) => ({ title: approved ? "approved it" : "denied it" }),
  role_changed: ({ role }) => ({ title: `set the role ${role}` }),
  placed: ({ worker }) => ({ title: `taken by the worker ${worker}` }),
  leased: ({ device }) => ({ title: `got ${device}` }),
  showed: ({ location, notices, screenshot }) => ({ title: `showed ${location ?? "a screen"}`, notes: notices, media: screenshot }),
  filmed: ({ problem }) => ({ title: problem ? "could not film" : "started filming", body: problem, bad: !!problem }),
  submitted: ({ artifact }) => ({ title: `handed in “${artifact.title}”`, body: artifact.body }),
  published: ({ reference }) => ({ title: "published it", body: reference }),
  refused: ({ action, reason }) => ({ title: `refused ${action}`, body: reason, bad: true }),
  finding: ({ text }) => ({ title: "complained", body: text }),
  report: ({ text }) => ({ title: "reported", body: text }),
  note: ({ text }) => ({ title: "noted", body: text }),
  thought: ({ text }) => ({ title: "thought", body: text }),
  finished: ({ claim, reason }) => ({ title: `finished: ${words(claim)}`, body: reason }),
  watchdog: ({ quiet_ms }) => ({ title: `looked again after ${duration(quiet_ms)} of quiet` }),
  throttled: ({ pause_ms }) => ({ title: `was answered 429, and waited ${duration(pause_ms)}` }),
  broke: ({ message }) => ({ title: "broke off", body: message, bad: true }),
};

/**
 * @param {import("./shapes.js").Step} step Of a kind that this page does not know.
 * @returns {Told}
 */
const unknownDeed = ({ turn, at, author, kind, ...data }) => ({ title: words(kind), data });

/** @typedef {{ key: string, step: import("./shapes.js").Step, actor: string, cast: number }} Entry */

/**
 * It takes the run, and then the parts of its scenario's further actors.
 * @param {import("./shapes.js").Source} source
 * @returns {import("./views.js").View<import("./shapes.js").Run[]>}
 */
export function timelineView(source) {
  let [start, isScenario] = ["", false];
  const [list, none] = [el("ol", "timeline"), el("p", "faint", "The run has taken no step.")];
  const entries = keyedList(list, 200, ({ key }) => key, (/** @type {Entry} */ { step, actor, cast }) => {
    const names = { actor, product: isScenario ? `The product, to ${actor},` : "The product", bridge: isScenario ? `Bridge, for ${actor},` : "Bridge" };
    const { title, body, data, bad, notes, media } = (DEEDS[step.kind] ?? unknownDeed)(step);
    const time = el("span", "faint figure end", `turn ${step.turn}, +${between(start, step.at)}`);
    const item = el(
      "li",
      { "data-tone": bad ? "failed" : step.author, "data-cast": String(cast % 3) },
      el("div", "spaced", el("span", "", el("b", "", names[step.author]), ` ${title}`), time),
      !!body && passage(body, "prose"),
      data != null && passage(data),
      step.meant && el("p", "faint", `Meant: ${shown(step.meant)}`),
      (notes ?? []).filter(Boolean).map((note) => el("p", "faint", String(note))),
      media && picture(media, step.kind === "showed" ? "The screen" : "The sound", source),
    );
    return fixed(item);
  });
  return {
    element: el("div", "", list, entries.more, none),
    show(runs) {
      [start, isScenario] = [runs[0].opened_at, runs.length > 1];
      const all = runs.flatMap(({ handle, who: { actor }, how }, cast) =>
        how.steps.map((step, index) => ({ key: `${handle}/${index}`, step, actor, cast })),
      );
      entries.show(isScenario ? all.sort((a, b) => compareTimes(a.step.at, b.step.at)) : all);
      none.hidden = all.length > 0;
    },
  };
}

/**
 * Compares to the nanosecond, which a `Date` cannot.
 * @param {string} a
 * @param {string} b
 */
function compareTimes(a, b) {
  const fraction = (/** @type {string} */ time) => Number(/\.\d+/.exec(time)?.[0] ?? 0);
  return Date.parse(a) - Date.parse(b) || fraction(a) - fraction(b);
}

/** @param {unknown} value Folded away if it is long. */
export function passage(value, style = "") {
  const text = shown(value);
  const whole = () => el("pre", style, text);
  if (text.length <= (style ? 3 * LONG : LONG)) return whole();
  const start = text.slice(0, LONG).replace(/\s+/g, " ").slice(0, 120);
  return fold(el("span", "faint", `${start}… (${number(text.length)} characters)`), whole);
}

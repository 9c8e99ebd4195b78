// A run's steps in order, with their pictures.

import { el, fill, fold, growing } from "./dom.js";
import { between, duration, number, shown, words } from "./format.js";

/** @typedef {{ title: string, body?: unknown, data?: unknown, bad?: boolean, notes?: unknown[], media?: import("./shapes.js").Media }} Told */

const LONG = 600;

/** @type {Record<string, (step: import("./shapes.js").Step) => Told>} */
const DEEDS = {
  said: ({ text, to, astray, recording }) => ({
    title: `said${to ? ` to ${to}` : ""}${astray ? ", by mistake" : ""}`,
    body: text,
    media: recording,
  }),
  replied: ({ text, extras, after_ms, heard, recording, first_audio_ms, stop_ms }) => ({
    title: `replied ${text || extras || recording ? "" : "with nothing "}in ${duration(after_ms)}`,
    body: text,
    data: extras,
    media: recording,
    notes: [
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
  broke: ({ message }) => ({ title: "broke off", body: message, bad: true }),
};

/**
 * @param {import("./shapes.js").Step} step Of a kind that this page does not know.
 * @returns {Told}
 */
const unknownDeed = ({ turn, at, author, kind, ...data }) => ({ title: words(kind), data });

/**
 * @param {import("./shapes.js").Run} run
 * @param {import("./shapes.js").Source} source
 */
export function timeline(run, source) {
  const names = { actor: run.who.actor, product: "The product", bridge: "Bridge" };
  const list = el("ol", "timeline");
  const more = growing(list, run.how.steps, 200, (step) => {
    const { title, body, data, bad, notes, media } = (DEEDS[step.kind] ?? unknownDeed)(step);
    const time = el("span", "faint figure end", `turn ${step.turn}, +${between(run.opened_at, step.at)}`);
    return el(
      "li",
      { "data-tone": bad ? "failed" : step.author },
      el("div", "spaced", el("span", "", el("b", "", names[step.author]), ` ${title}`), time),
      !!body && passage(body, "prose"),
      data != null && passage(data),
      step.meant && el("p", "faint", `Meant: ${shown(step.meant)}`),
      (notes ?? []).filter(Boolean).map((note) => el("p", "faint", String(note))),
      media && picture(media, step.kind === "showed" ? "The screen" : "The sound", source),
    );
  });
  return run.how.steps.length ? [list, more] : [el("p", "faint", "The run took no step.")];
}

/** @param {unknown} value Folded away if it is long. */
export function passage(value, style = "") {
  const text = shown(value);
  const whole = () => el("pre", style, text);
  if (text.length <= (style ? 3 * LONG : LONG)) return whole();
  const start = text.slice(0, LONG).replace(/\s+/g, " ").slice(0, 120);
  return fold(el("span", "faint", `${start}… (${number(text.length)} characters)`), whole);
}

/**
 * A screenshot or a recording. It is loaded after the rest of the run is shown.
 * @param {import("./shapes.js").Media} blob
 * @param {string} label
 * @param {import("./shapes.js").Source} source
 */
export function picture(blob, label, source) {
  const frame = el("div", "picture");
  const missing = () => fill(frame, el("p", "faint", `${label} is not included here.`));
  source.media(blob).then((src) => {
    if (!src) return missing();
    const [kind] = blob.media_type.split("/");
    const player = { src, controls: "", "aria-label": label };
    return fill(frame, kind === "image" ? el("img", { src, alt: label }) : el(kind === "audio" ? kind : "video", player));
  }, missing);
  return frame;
}

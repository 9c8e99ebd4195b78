// Screenshots, sound and video. Each is loaded after the rest of its run is shown.

import { button, el, fill } from "./dom.js";
import { onChange } from "./views.js";

/**
 * @param {import("./shapes.js").Media} blob
 * @param {string} label
 * @param {import("./shapes.js").Source} source
 * @param {HTMLElement} frame Where an earlier, shorter part of the same video may be playing.
 */
export function picture(blob, label, source, frame = el("div", "picture")) {
  /** @param {string | undefined} src */
  function show(src) {
    if (!src) return fill(frame, el("p", "faint", `${label} is not included here.`));
    const [kind] = blob.media_type.split("/");
    if (kind === "image") return fill(frame, thumbnail(src, label));
    const earlier = frame.querySelector("video");
    const player = el(kind === "audio" ? kind : "video", { src, controls: "", "aria-label": label });
    if (earlier) Object.assign(player, { currentTime: earlier.currentTime, autoplay: !earlier.paused });
    return fill(frame, player);
  }
  const retry = button("Try again", () => picture(blob, label, source, frame));
  source.media(blob).then(show, () => fill(frame, el("p", "spaced faint", `${label} did not load.`, retry)));
  return frame;
}

/**
 * A run's video, which grows while the run is open. It is loaded at first sight and again at the end.
 * @param {import("./shapes.js").Source} source
 * @returns {import("./views.js").View<import("./shapes.js").Run>}
 */
export function recordingView(source) {
  const element = el("div", "picture");
  const load = onChange((/** @type {[import("./shapes.js").Media, boolean]} */ [blob]) => {
    picture(blob, "The recording", source, element);
  });
  return { element, show: ({ how: { recording }, outcome }) => recording && load([recording, !outcome]) };
}

/**
 * @param {string} src
 * @param {string} alt
 */
function thumbnail(src, alt) {
  const element = button(el("img", { src, alt }), () => {
    const dialog = el("dialog", { "aria-label": alt }, button("Close", () => dialog.close()), el("img", { src, alt }));
    dialog.addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => dialog.remove());
    document.body.append(dialog);
    dialog.showModal();
  });
  return Object.assign(element, { className: "thumbnail", title: "Enlarge" });
}

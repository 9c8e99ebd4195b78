// Signing in and out, and keeping the page up to date while it is signed in.

import { button, el, fill } from "../dom.js";
import { messageOf } from "../format.js";
import { slot } from "../views.js";
import { TOKEN_KEY, api, hasStatus } from "./api.js";
import { form } from "./controls.js";

const TICK_MS = 1000;
/** A slow read is repeated less often, so that a long history does not keep the service busy. */
const PAUSE_PER_READ = 4;
const LONGEST_PAUSE_MS = 15_000;

/**
 * @param {HTMLElement} root
 * @param {(page: HTMLElement) => void} enter Called at the first sign-in.
 */
export function session(root, enter) {
  const token = el("input", { type: "password", "aria-label": "Token", placeholder: "The service's token", autocomplete: "current-password" });
  const [why, page] = [el("p", { role: "alert", class: "problem" }), el("div")];
  const signIn = form([token, el("button", "", "Sign in")], async () => {
    const [given, wrong] = [token.value.trim(), new Error("That is not the service's token.")];
    if (/[^ -~]/.test(given)) throw wrong;
    await api("jobs", undefined, given).catch((error) => Promise.reject(hasStatus(error, 401) ? wrong : error));
    localStorage.setItem(TOKEN_KEY, given);
    token.value = "";
    update();
  });
  const gate = el("main", "", el("h1", "", "Bridge"), el("div", "card padded", why, signIn));
  const notice = slot(el("p", { class: "notice", role: "alert" }), (/** @type {string} */ text) => text);
  /** @type {Map<unknown, string>} Why reads failed: each poll's last one, and the last of all others. */
  const failed = new Map();

  function update() {
    page.hidden = localStorage.getItem(TOKEN_KEY) === null;
    gate.hidden = !page.hidden;
    if (page.hidden) return;
    fill(why);
    if (!page.hasChildNodes()) enter(page);
  }

  /**
   * @param {() => Promise<unknown>} load
   * @param {import("../shapes.js").Poll} [polled]
   */
  async function read(load, polled) {
    const used = localStorage.getItem(TOKEN_KEY);
    try {
      await load();
      failed.delete(polled);
      failed.delete(undefined);
    } catch (error) {
      if (!hasStatus(error, 401)) failed.set(polled, `${messageOf(error)} What you see may be out of date. Trying again…`);
      else if (used === localStorage.getItem(TOKEN_KEY)) {
        localStorage.removeItem(TOKEN_KEY);
        expire();
      }
    }
    notice.show([...failed.values()].at(-1) ?? "");
  }

  function expire() {
    fill(why, "The service no longer takes your token. Sign in again.");
    update();
  }

  /**
   * Short requests, and none from a hidden tab: a browser has six connections for all its tabs.
   * They also bring the runs and decisions of other replicas and of the command line.
   * @param {import("../shapes.js").Poll[]} polls
   */
  function poll(polls) {
    const due = new Map(polls.map((one) => [one, 0]));
    setInterval(() => {
      if (document.hidden || page.hidden) return;
      const now = performance.now();
      for (const one of polls.filter((one) => (due.get(one) ?? 0) <= now)) {
        due.set(one, Infinity);
        read(one.load, one).then(() => {
          const pause = Math.min(PAUSE_PER_READ * (performance.now() - now), LONGEST_PAUSE_MS);
          due.set(one, failed.has(one) ? 0 : now + Math.max((one.every - 0.5) * TICK_MS, pause));
        });
      }
    }, TICK_MS);
  }

  // Reloading drops all that the page has read.
  const signOut = button("Sign out", () => {
    localStorage.removeItem(TOKEN_KEY);
    localStorage.setItem(`${TOKEN_KEY}:signed-out`, String(Date.now()));
    location.reload();
  });
  addEventListener("storage", ({ key, newValue }) => {
    if (key === `${TOKEN_KEY}:signed-out`) location.reload();
    if (key === TOKEN_KEY) (newValue === null ? expire : update)();
  });
  fill(root, gate, page);
  const attempt = (/** @type {() => Promise<unknown>} */ load) => read(load);
  return { notice: notice.element, signOut, attempt, poll, begin: update };
}

// Puts the views on the page, and follows the address: `#run/HANDLE`, or a section with a filter.

import { button, el, fill } from "./dom.js";
import { parseAddress } from "./filter.js";
import { overviewView } from "./overview.js";
import { recordView } from "./record.js";

/**
 * @param {HTMLElement} root
 * @param {import("./shapes.js").Source} source
 */
export async function start(root, source) {
  const overview = overviewView(source);
  const detail = el("article", { tabindex: "-1" });
  const nav = el("nav", "spaced", el("b", "", "Bridge"), overview.links, el("span", "spaced end", themeButton(), source.live?.signOut));
  fill(root, el("header", "", nav, source.notice), el("main", "", overview.element, detail));

  /** Where the reader was in the overview, to go back to. */
  let place = { hash: "", scroll: 0, focus: document.activeElement };
  const back = () => (location.hash = place.hash);
  /** @type {(() => Promise<void>) | undefined} Reads the run on show again. */
  let loadRun;
  /** A run that has ended changes seldom, so it is read less often. */
  let hasEnded = false;

  /**
   * @param {string} handle
   * @param {string} from The address that the reader came from.
   */
  function showRun(handle, from) {
    if (!overview.element.hidden) place = { hash: from, scroll: scrollY, focus: document.activeElement };
    const view = recordView(handle, source);
    const cancel = source.live?.cancel([handle]);
    if (cancel) cancel.hidden = true;
    hasEnded = false;
    loadRun = async () => {
      const isOpen = await view.load();
      hasEnded = !isOpen;
      if (cancel) cancel.hidden = hasEnded;
    };
    document.title = `${handle} · Bridge`;
    overview.element.hidden = true;
    fill(detail, el("div", "spaced actions", button("← Back", back), cancel), view.element).focus();
    scrollTo(0, 0);
    source.attempt(loadRun);
  }

  async function route(from = "") {
    const { name, argument, filter } = parseAddress(location.hash);
    if (name === "run") return showRun(argument.toUpperCase(), from);
    const returned = overview.element.hidden && location.hash === place.hash;
    document.title = "Bridge";
    fill(detail);
    [overview.element.hidden, loadRun] = [false, undefined];
    overview.showFilter(filter);
    if (returned) {
      if (place.focus instanceof HTMLElement) place.focus.focus();
      return scrollTo(0, place.scroll);
    }
    const target = overview.sections.find((one) => one.id === name);
    target?.focus({ preventScroll: true });
    target?.scrollIntoView();
  }

  history.scrollRestoration = "manual";
  addEventListener("keydown", (event) => {
    const isTaken = event.ctrlKey || event.metaKey || event.target instanceof HTMLInputElement;
    if (isTaken || document.querySelector("dialog")) return;
    if (event.key === "Escape" && loadRun) back();
    if (event.key === "/" && !loadRun) {
      event.preventDefault();
      overview.search.focus();
    }
  });
  await Promise.all([overview.loadFindings, overview.loadFigures].map(source.attempt));
  addEventListener("hashchange", ({ oldURL }) => route(new URL(oldURL).hash));
  route();
  source.live?.poll([
    { load: async () => (loadRun ? hasEnded || loadRun() : overview.loadRuns()), every: 1 },
    { load: async () => loadRun || overview.loadFindings(), every: 2 },
    { load: () => (loadRun ?? overview.loadFigures)(), every: 5 },
  ]);
}

function themeButton() {
  const { style } = document.documentElement;
  return button("Light or dark", () => {
    const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = isDark ? "light" : "dark";
  });
}

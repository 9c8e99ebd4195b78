// Puts the views on the page, and follows the address: `#run/HANDLE`, `#runs/FILTER` or a section.

import { chartsView, tilesView } from "./charts.js";
import { button, el, fill } from "./dom.js";
import { accessView, findingsView } from "./findings.js";
import { when } from "./format.js";
import { recordView } from "./record.js";
import { runsView } from "./runs.js";

/** @param {import("./shapes.js").Source} source */
export async function start(source) {
  try {
    await mount(source);
  } catch (error) {
    fill(document.querySelector("#app") ?? document.body, el("main", "", trouble(error)));
  }
}

/** @param {unknown} error */
const trouble = (error) => el("p", { class: "card empty", role: "alert" }, `This cannot be shown. ${error}`);

/** @param {import("./shapes.js").Source} source */
async function mount(source) {
  const [about, findings, stats, access, runs] = await Promise.all([
    source.about(),
    source.findings(),
    source.stats(),
    source.access(),
    source.runs(),
  ]);
  const title = [...new Set(runs.map((run) => run.project))].join(", ") || "No runs";
  const list = runsView(runs);
  const sections = [findingsView(findings), chartsView(stats, runs), accessView(access), list.view];
  const written = el("p", "faint", [...about.scope, when(about.at), `Bridge ${about.version}`].join(" · "));
  const overview = el("div", "", el("h1", "", title), written, tilesView(stats, findings), sections);
  const detail = el("article", { tabindex: "-1" });
  const links = sections.map((one) => one && el("a", { href: `#${one.id}` }, one.ariaLabel));
  const header = el("header", "", el("nav", "spaced", el("b", "", "Bridge"), links, themeButton()));
  fill(document.querySelector("#app") ?? document.body, header, el("main", "", overview, detail));

  /** Where the reader was in the overview, to go back to. */
  let place = { hash: "", scroll: 0, focus: document.activeElement };
  const back = () => (location.hash = place.hash);

  /** @param {string} handle */
  async function showRun(handle) {
    if (!overview.hidden) place = { ...place, scroll: scrollY, focus: document.activeElement };
    const asked = location.hash;
    const view = await source
      .record(handle.toUpperCase())
      .then((run) => (run ? recordView(run, source) : trouble(`There is no run ${handle} here.`)))
      .catch(trouble);
    if (location.hash !== asked) return;
    document.title = `${handle} · ${title} · Bridge`;
    fill(detail, button("← Back", back), view);
    overview.hidden = true;
    detail.focus();
    scrollTo(0, 0);
  }

  function route() {
    const [name, ...rest] = location.hash.slice(1).split("/");
    const argument = decoded(rest.join("/"));
    if (name === "run") return void showRun(argument);
    const returned = overview.hidden && location.hash === place.hash;
    document.title = `${title} · Bridge`;
    fill(detail);
    overview.hidden = false;
    place.hash = location.hash;
    if (returned) {
      if (place.focus instanceof HTMLElement) place.focus.focus();
      return scrollTo(0, place.scroll);
    }
    if (argument) list.narrow(argument);
    const target = sections.find((one) => one && one.id === name) || undefined;
    target?.focus({ preventScroll: true });
    target?.scrollIntoView();
  }

  history.scrollRestoration = "manual";
  addEventListener("hashchange", route);
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.target instanceof HTMLInputElement) return;
    if (event.key === "Escape" && overview.hidden) back();
    if (event.key === "/" && !overview.hidden) {
      event.preventDefault();
      list.search.focus();
    }
  });
  route();
}

/** @param {string} text A part of the address, which someone may have typed. */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function themeButton() {
  const { style } = document.documentElement;
  const toggle = button("Light or dark", () => {
    const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = isDark ? "light" : "dark";
  });
  toggle.className = "end";
  return toggle;
}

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
const read = (source) => Promise.all([source.about(), source.findings(), source.stats(), source.access(), source.runs()]);

/** @param {import("./shapes.js").Source} source */
async function mount(source) {
  const [heading, figures, detail, links] = [el("div"), el("div"), el("article", { tabindex: "-1" }), el("span", "spaced")];
  const list = runsView();
  /** @type {(HTMLElement | false | undefined)[]} */
  let sections = [];
  let [title, drawn] = ["", ""];

  async function draw() {
    const [about, findings, stats, access, runs] = await read(source);
    // What has not changed stays as the reader has it.
    const state = source.live ? JSON.stringify(runs) : "once";
    if (state === drawn) return;
    [drawn, title] = [state, [...new Set(runs.map((run) => run.project))].join(", ") || "No runs"];
    const written = el("p", "faint", [...about.scope, when(about.at), `Bridge ${about.version}`].join(" · "));
    const views = [findingsView(findings), chartsView(stats, runs), accessView(access)];
    sections = [...views, list.view];
    fill(heading, el("h1", "", title), written);
    fill(figures, tilesView(stats, findings), views);
    fill(links, sections.map((one) => one && el("a", { href: `#${one.id}` }, one.ariaLabel)));
    list.show(runs);
  }

  await draw();
  const overview = el("div", "", heading, await source.live?.controls(), figures, list.view);
  const header = el("header", "", el("nav", "spaced", el("b", "", "Bridge"), links, themeButton()));
  fill(document.querySelector("#app") ?? document.body, header, el("main", "", overview, detail));

  /** Where the reader was in the overview, to go back to. */
  let place = { hash: "", scroll: 0, focus: document.activeElement };
  const back = () => (location.hash = place.hash);
  /** The run on show, for as long as it is open. */
  let watched = "";

  /** @param {string} handle */
  async function drawRun(handle) {
    const asked = location.hash;
    const run = await source.record(handle.toUpperCase()).catch(trouble);
    if (location.hash !== asked) return false;
    const isRun = run && !(run instanceof HTMLElement);
    watched = isRun && !run.outcome ? handle : "";
    const view = isRun ? recordView(run, source) : (run ?? trouble(`There is no run ${handle} here.`));
    fill(detail, el("div", "spaced", button("← Back", back), isRun && !run.outcome && source.live?.actions(run)), view);
    return true;
  }

  /** @param {string} handle */
  async function showRun(handle) {
    if (!overview.hidden) place = { ...place, scroll: scrollY, focus: document.activeElement };
    if (!(await drawRun(handle))) return;
    document.title = `${handle} · ${title} · Bridge`;
    overview.hidden = true;
    detail.focus();
    scrollTo(0, 0);
  }

  source.live?.follow(() => Promise.all([draw(), overview.hidden && watched && drawRun(watched)]));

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

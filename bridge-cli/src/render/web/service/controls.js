// Starting and cancelling runs.

import { el, fill } from "../dom.js";
import { runsAddress } from "../filter.js";
import { counted, messageOf } from "../format.js";
import { slot } from "../views.js";
import { api, apiJson } from "./api.js";

/**
 * A form that acts once at a time, however often it is pressed, and says why it failed.
 * @param {import("../dom.js").Child[]} parts
 * @param {(pressed: string) => Promise<unknown>} act Gets the value of the button.
 */
export function form(parts, act) {
  const problem = el("span", { role: "alert", class: "problem" });
  const element = el("form", "controls spaced", parts, problem);
  // The first click's request may be answered before the second click of a double click.
  element.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target instanceof HTMLButtonElement) event.preventDefault();
  });
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(problem);
    await act(event.submitter?.getAttribute("value") ?? "").catch((error) => fill(problem, messageOf(error)));
    element.ariaBusy = null;
  });
  return element;
}

/** @typedef {{ label: string, request: object }} Work */

/** What can be started, and the form that starts it. */
export function startView() {
  /** @type {Work[]} */
  let jobs = [];
  const select = el("select", { "aria-label": "What to run" });
  const options = slot(select, (/** @type {Work[]} */ all) =>
    all.map(({ label, request }) => el("option", { value: JSON.stringify(request) }, label)),
  );
  const startAll = el("button", { value: "all" }, "Start all jobs");
  const starter = form([select, el("button", "", "Start run"), startAll], (pressed) =>
    startRuns(pressed === "all" ? jobs : [{ label: select.selectedOptions[0].text, request: JSON.parse(select.value) }]),
  );
  starter.hidden = true;
  const handle = el("input", { "aria-label": "Handle", placeholder: "A run's handle", required: "" });
  const finder = form([handle, el("button", "", "Show")], async () => (location.hash = `run/${encodeURIComponent(handle.value.trim())}`));

  async function load() {
    /** @type {[{ project: string, job: string }[], object, object]} */
    const [offered, configurations, cases] = await Promise.all([apiJson("jobs"), apiJson("configurations"), apiJson("test-cases")]);
    const hasProjects = offered.some(({ project }) => project !== offered[0].project);
    jobs = offered.map(({ project, job }) => ({ label: hasProjects ? `${project} / ${job}` : job, request: { project, job } }));
    options.show([
      ...jobs,
      ...Object.keys(configurations).map((configuration) => ({ label: `${configuration} (configuration)`, request: { configuration } })),
      ...Object.keys(cases).map((testCase) => ({ label: `${testCase} (test case)`, request: { testCase } })),
    ]);
    [starter.hidden, startAll.hidden] = [select.length === 0, jobs.length < 2];
  }
  return { element: el("div", "spaced", starter, finder), load };
}

/**
 * Starts each, and leads to the runs. One that is refused does not keep the others from starting.
 * @param {Work[]} all
 */
async function startRuns(all) {
  /** @type {[string[], string[]]} */
  const [handles, refusals] = [[], []];
  for (const { label, request } of all) {
    await apiJson("runs", request).then(
      (started) => handles.push(...started.handles),
      (error) => refusals.push(`${label}: ${messageOf(error)}`),
    );
  }
  if (refusals.length) throw new Error([`Started ${counted(handles.length, "run")}.`, ...refusals].join("\n"));
  location.hash = handles.length === 1 ? `run/${handles[0]}` : runsAddress({ runs: handles.reverse().join(",") });
}

/** @param {string[]} handles The newest first, so that no waiting run starts in the place of a cancelled one. */
export function cancelForm(handles) {
  return form([el("button", "", handles.length > 1 ? "Cancel all" : "Cancel run")], async () => {
    for (const handle of handles) {
      await api(`runs/${encodeURIComponent(handle)}/cancel`, {}).catch((error) => {
        throw new Error(`${handle} was not cancelled. ${messageOf(error)}`);
      });
    }
  });
}

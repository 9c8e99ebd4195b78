// The service's source of data: its REST API, under a token that is kept for as long as the tab.

import { start } from "./app.js";
import { button, el, fill } from "./dom.js";

/** The page shows the newest runs. The API has them all. */
const NEWEST = 1000;
const REFRESH_MS = 500;
/** Other replicas' runs send this one no events. */
const POLL_MS = 10_000;

/**
 * @param {string} path
 * @param {object} [body]
 */
async function api(path, body) {
  const headers = { authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const response = await fetch(`api/${path}`, { headers, method: body ? "POST" : "GET", body: JSON.stringify(body) });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

/** @param {string} path */
const apiJson = async (path) => (await api(path)).json();

/**
 * @param {(HTMLElement | string)[]} parts
 * @param {() => Promise<unknown>} act
 */
function form(parts, act) {
  const problem = el("span", { role: "alert", "data-tone": "failed" });
  const element = el("form", "controls spaced", parts, problem);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    act().then(() => fill(problem), (error) => fill(problem, error.message));
  });
  return element;
}

async function controls() {
  /** @type {[{ project: string, job: string }[], object, object]} */
  const [jobs, configurations, cases] = await Promise.all([apiJson("jobs"), apiJson("configurations"), apiJson("test-cases")]);
  /** @type {(label: string, request: object) => HTMLElement} */
  const option = (label, request) => el("option", { value: JSON.stringify(request) }, label);
  const work = el("select", { "aria-label": "What to run" }, [
    ...jobs.map(({ project, job }) => option(job, { project, job })),
    ...Object.keys(configurations).map((configuration) => option(`${configuration} (configuration)`, { configuration })),
    ...Object.keys(cases).map((testCase) => option(`${testCase} (test case)`, { testCase })),
  ]);
  const handle = el("input", { "aria-label": "Handle", placeholder: "A run's handle", required: "" });
  const begin = async () => (location.hash = `run/${(await (await api("runs", JSON.parse(work.value))).json()).handles[0]}`);
  const find = async () => (location.hash = `run/${encodeURIComponent(handle.value.trim())}`);
  return el("div", "spaced", work.length > 0 && form([work, el("button", "", "Start run")], begin), form([handle, el("button", "", "Show")], find));
}

/** @param {() => Promise<unknown>} changed */
async function follow(changed) {
  let isStale = false;
  setInterval(() => (isStale = true), POLL_MS);
  const refresh = async () => {
    if (isStale && !document.hidden) {
      isStale = false;
      await changed().catch(() => (isStale = true));
    }
    setTimeout(refresh, REFRESH_MS);
  };
  refresh();
  for (;;) {
    try {
      const events = (await api("events")).body?.getReader();
      while (events && !(await events.read()).done) isStale = true;
    } catch {
      // The service may be restarting.
    }
    await new Promise((resume) => setTimeout(resume, 2000));
  }
}

/** @type {Map<string, string>} */
const loaded = new Map();

const enter = () =>
  start({
    about: async () => ({ at: new Date().toISOString(), version: (await apiJson("openapi.json")).info.version, scope: [`the newest ${NEWEST} runs`] }),
    findings: () => apiJson("journal"),
    stats: () => apiJson(`stats?limit=${NEWEST}`),
    access: async () => [],
    runs: () => apiJson(`runs?limit=${NEWEST}`),
    record: (handle) => apiJson(`runs/${encodeURIComponent(handle)}`),
    async media({ key, media_type }) {
      const [run, name] = key.split("/").slice(-2);
      // A video grows while its run is open.
      if (!loaded.has(key) || media_type.startsWith("video/")) {
        URL.revokeObjectURL(loaded.get(key) ?? "");
        loaded.set(key, URL.createObjectURL(await (await api(`runs/${run}/media/${name}`)).blob()));
      }
      return loaded.get(key);
    },
    live: { controls, follow, actions: ({ handle }) => button("Cancel run", () => void api(`runs/${handle}/cancel`, {})) },
  });

function signIn() {
  const token = el("input", { type: "password", "aria-label": "Token", placeholder: "The service's token", autocomplete: "current-password" });
  const check = async () => {
    sessionStorage.setItem("token", token.value.trim());
    await api("jobs").catch(() => Promise.reject(new Error("That is not the service's token.")));
    await enter();
  };
  fill(document.querySelector("#app") ?? document.body, el("main", "", el("h1", "", "Bridge"), el("div", "card padded", form([token, el("button", "", "Sign in")], check))));
}

if (sessionStorage.getItem("token")) api("jobs").then(enter, signIn);
else signIn();

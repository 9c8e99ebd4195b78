// The service's source of data.

import { start } from "../app.js";
import { appRoot } from "../dom.js";
import { api, apiJson, hasStatus } from "./api.js";
import { cancelForm, startView } from "./controls.js";
import { session } from "./session.js";
import { triageView } from "./triage.js";

/** The trends show the newest runs. All else covers the whole history. */
const NEWEST = 1000;

/** @type {Map<string, string>} */
const loaded = new Map();
/** @type {string | undefined} */
let version;

const { notice, signOut, attempt, poll, begin } = session(appRoot(), (page) => {
  const starter = startView();
  attempt(starter.load);
  start(page, {
    notice,
    attempt,
    about: async () => ({ version: (version ??= String((await apiJson("openapi.json")).info.version)), scope: [] }),
    findings: () => apiJson("journal"),
    overview: () => apiJson("overview"),
    recent: () => apiJson(`runs?limit=${NEWEST}`),
    search: (search) => apiJson("search", search),
    record: (handle) => apiJson(`runs/${encodeURIComponent(handle)}`).catch((error) => (hasStatus(error, 404) ? undefined : Promise.reject(error))),
    async media({ key, media_type }) {
      const [run, name] = key.split("/").slice(-2);
      // A video grows while its run is open.
      if (!loaded.has(key) || media_type.startsWith("video/")) {
        const address = URL.createObjectURL(await api(`runs/${run}/media/${name}`));
        URL.revokeObjectURL(loaded.get(key) ?? "");
        loaded.set(key, address);
      }
      return loaded.get(key);
    },
    live: {
      signOut,
      controls: () => starter.element,
      cancel: cancelForm,
      triage: triageView,
      poll: (polls) => poll([...polls, { load: starter.load, every: 10 }]),
    },
  });
});
begin();

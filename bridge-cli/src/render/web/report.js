// The report's source of data: the blocks in its own file, which `report/blocks.rs` writes.

import { start } from "./app.js";
import { appRoot, el, fill } from "./dom.js";
import { labelled, messageOf, parseExactly } from "./format.js";
import { PAGE } from "./runs.js";

/** @param {Element} block */
async function linesOf(block) {
  let text = block.textContent ?? "";
  if (block.getAttribute("type") === "application/gzip") {
    const packed = new Blob([bytesOf(text)]).stream();
    text = await new Response(packed.pipeThrough(new DecompressionStream("gzip"))).text();
  }
  return text.split("\n").filter(Boolean);
}

/** @param {string} base64 */
function bytesOf(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

/** @param {string} kind */
async function allOf(kind, parse = parseExactly) {
  const blocks = [...document.querySelectorAll(`script[data-kind="${kind}"]`)];
  return (await Promise.all(blocks.map(linesOf))).flat().map((line) => parse(line));
}

/**
 * @param {string} kind
 * @param {string} key
 */
function blockWith(kind, key) {
  return document.querySelector(`script[data-kind="${kind}"][data-keys~="${CSS.escape(key)}"]`);
}

/** @type {Map<string, string>} */
const addresses = new Map();

// No number in a summary is shown whole, and there may be very many summaries.
/** @type {Promise<import("./shapes.js").Summary[]>} */
const summaries = allOf("runs", JSON.parse);
const problem = el("p", { class: "notice", role: "alert" });

/**
 * Whether a run fits a search, by the rules of the service's `POST /api/search`.
 * @param {import("./shapes.js").Search} search
 * @returns {(run: import("./shapes.js").Summary) => boolean}
 */
function fits({ text = "", project, job, outcome, handles }) {
  const [terms, chosen] = [text.toLowerCase().split(/\s+/).filter(Boolean), handles && new Set(handles)];
  /** @param {import("./shapes.js").Summary} run */
  const textOf = (run) => [run.handle, run.job, run.actor, run.reason, ...labelled(run.labels)].join(" ").toLowerCase();
  return (run) =>
    (!project || run.project === project) &&
    (!job || run.job === job) &&
    (!outcome || (run.outcome ?? "open") === outcome) &&
    (!chosen || chosen.has(run.handle)) &&
    terms.every((term) => textOf(run).includes(term));
}

start(appRoot(), {
  notice: problem,
  attempt: (load) => load().catch((error) => fill(problem, `This cannot be shown. ${messageOf(error)}`)),

  async about() {
    // It is written last.
    const [about] = await allOf("about");
    if (!about) throw new Error("The file is cut short: write the report again.");
    return about;
  },
  findings: () => allOf("findings"),
  overview: async () => (await allOf("overview"))[0],
  recent: () => summaries,

  async search(search) {
    const all = await summaries;
    const runs = all.slice(search.before ? all.findIndex(({ handle }) => handle === search.before) + 1 : 0).filter(fits(search));
    return { runs: runs.slice(0, PAGE), more: runs.length > PAGE };
  },

  async record(handle) {
    const block = blockWith("records", handle);
    const index = block?.getAttribute("data-keys")?.split(" ").indexOf(handle) ?? 0;
    return block ? parseExactly((await linesOf(block))[index]) : undefined;
  },

  async media({ key, media_type: type }) {
    const base64 = !addresses.has(key) && blockWith("media", key)?.textContent;
    if (base64) addresses.set(key, URL.createObjectURL(new Blob([bytesOf(base64)], { type })));
    return addresses.get(key);
  },
});

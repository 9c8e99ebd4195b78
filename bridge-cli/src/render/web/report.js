// The report's source of data: the blocks in its own file, which `report/blocks.rs` writes.

import { start } from "./app.js";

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
async function allOf(kind) {
  const blocks = [...document.querySelectorAll(`script[data-kind="${kind}"]`)];
  return (await Promise.all(blocks.map(linesOf))).flat().map((line) => JSON.parse(line));
}

/**
 * @param {string} kind
 * @param {string} key
 */
function blockWith(kind, key) {
  return document.querySelector(`script[data-kind="${kind}"][data-keys~="${CSS.escape(key)}"]`);
}

/**
 * Keeps the digits of a seed or an id that is too long for a JavaScript number.
 * @param {string} _key
 * @param {unknown} value
 * @param {{ source?: string }} [context]
 */
function exactly(_key, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && context?.source ? Reflect.get(JSON, "rawJSON")(context.source) : value;
}

/** @type {Map<string, string>} */
const addresses = new Map();

start({
  async about() {
    // It is written last.
    const [about] = await allOf("about");
    if (!about) throw new Error("The file is cut short: write the report again.");
    return about;
  },
  findings: () => allOf("findings"),
  stats: async () => (await allOf("stats"))[0],
  access: () => allOf("access"),
  runs: () => allOf("runs"),

  async record(handle) {
    const block = blockWith("records", handle);
    const index = block?.getAttribute("data-keys")?.split(" ").indexOf(handle) ?? 0;
    return block ? JSON.parse((await linesOf(block))[index], exactly) : undefined;
  },

  async media({ key, media_type: type }) {
    const base64 = !addresses.has(key) && blockWith("media", key)?.textContent;
    if (base64) addresses.set(key, URL.createObjectURL(new Blob([bytesOf(base64)], { type })));
    return addresses.get(key);
  },
});

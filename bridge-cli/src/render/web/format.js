// Numbers, times and values as people read them.

const NUMBER = new Intl.NumberFormat("en");
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {number} value */
export const number = (value) => NUMBER.format(value);

/** @param {string} time */
export const when = (time) => TIME.format(new Date(time));

/** @param {string} name */
export const words = (name) => name.replaceAll("_", " ");

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} share Only all is "100%", and only none is "0%". */
export function percent(share) {
  const rounded = Math.round(share * 100);
  return `${share > 0 && share < 1 ? Math.min(99, Math.max(1, rounded)) : rounded}%`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms / 60_000)} min`;
}

/**
 * @param {string} start
 * @param {string | null} end
 */
export const between = (start, end) => (end ? duration(Math.max(0, Date.parse(end) - Date.parse(start))) : "");

/** @param {Record<string, string>} labels */
export const labelled = (labels) => Object.entries(labels).map(([name, value]) => `${name}=${value}`);

/** @param {unknown} value Text as it is, and anything else as JSON, on one line if that is short. */
export function shown(value) {
  if (typeof value === "string") return value;
  const line = JSON.stringify(value) ?? "";
  return line.length <= 80 ? line : JSON.stringify(value, null, 2);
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

/** @param {string} json */
export const parseExactly = (json) => JSON.parse(json, exactly);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

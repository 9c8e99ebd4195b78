// Which runs the list shows. The filter is kept in the address, as in `#runs?job=search&outcome=failed`.

/**
 * `finding` is a finding's id, `runs` are handles with commas between them, and `before` ends the previous page.
 * @typedef {Partial<Record<"text" | "project" | "job" | "outcome" | "finding" | "runs" | "before", string>>} Filter
 */

/**
 * @param {Filter} filter
 * @param {string} at The section to scroll to.
 */
export function runsAddress(filter, at = "runs") {
  const query = String(new URLSearchParams(Object.entries(filter).filter(([, value]) => value)));
  return `#${at}${query && "?"}${query}`;
}

/**
 * What an address leads to: a section or `run`, what follows its slash, and the filter.
 * @param {string} hash
 * @returns {{ name: string, argument: string, filter: Filter }}
 */
export function parseAddress(hash) {
  const [, name = "", path = "", query] = /^#([^/?]*)\/?([^?]*)\??(.*)/.exec(hash) ?? [];
  const argument = decoded(path);
  if (name !== "runs" || !argument) return { name, argument, filter: Object.fromEntries(new URLSearchParams(query)) };
  // The short forms: `#runs/job:NAME`, `#runs/finding:ID` and `#runs/TEXT`.
  const [, key = "text", value = argument] = /^(job|finding):(.*)/.exec(argument) ?? [];
  return { name, argument, filter: { [key]: value } };
}

/** @param {string} text A part of the address, which someone may have typed. */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

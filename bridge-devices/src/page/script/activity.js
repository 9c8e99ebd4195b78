// Telling how long the page has been quiet.

/** A part that has rested for so many milliseconds is no longer taken for a clock or a ticker. */
const REST = 1500;

/**
 * @typedef {object} Activity
 * @property {number} last When the page last changed.
 * @property {number} requests How many of its scripts' requests are under way.
 * @property {WeakSet<Node>} watched
 * @property {WeakMap<Node, { since: number, last: number }>} changing Each part's present spell of changes.
 * @property {number} gaveUp When a wait for quiet last ran out.
 */

/** @returns {Activity} */
function activity() {
  const key = Symbol.for("bridge.activity");
  if (!Reflect.has(window, key)) {
    Reflect.set(window, key, { last: performance.now(), requests: 0, watched: new WeakSet(), changing: new WeakMap(), gaveUp: -1 });
    // With the DevTools protocol the browser tells of requests, and the page is left as it is.
    if (given.descend) countRequests(Reflect.get(window, key));
  }
  return Reflect.get(window, key);
}

/** A part that has kept changing since before a wait ran out is not waited for again. @param {Activity} seen @param {Node} part */
function noteChange(seen, part) {
  const [now, spell] = [performance.now(), seen.changing.get(part)];
  const since = spell && now - spell.last < REST ? spell.since : now;
  seen.changing.set(part, { since, last: now });
  if (since > seen.gaveUp) seen.last = now;
}

/** Milliseconds since the page last changed or had a request of a script's under way. */
function quiet() {
  const seen = activity();
  const inner = [...all(document)].map((element) => element.shadowRoot ?? (given.descend && element.contentDocument));
  for (const root of [document, ...inner].filter((root) => root && !seen.watched.has(root))) {
    seen.watched.add(root);
    const observer = new MutationObserver((changes) => changes.forEach(({ target }) => noteChange(seen, target)));
    observer.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });
  }
  return seen.requests > 0 || document.readyState !== "complete" ? 0 : performance.now() - seen.last;
}

/** @param {Activity} seen */
function countRequests(seen) {
  const ended = () => ([seen.requests, seen.last] = [seen.requests - 1, performance.now()]);
  const [{ fetch }, { send }] = [window, XMLHttpRequest.prototype];
  window.fetch = (...request) => (seen.requests++, fetch(...request).finally(ended));
  XMLHttpRequest.prototype.send = function (body) {
    seen.requests++;
    this.addEventListener("loadend", ended, { once: true });
    send.call(this, body);
  };
}

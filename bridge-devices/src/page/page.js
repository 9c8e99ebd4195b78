// Runs inside a page: reads it, finds things in it, and tells how long it has been quiet.
// The file's one function is sent with each call.

/**
 * @param {string} task
 * @param {{ name?: string, selector?: string, text?: string, field?: boolean, reach?: boolean, descend?: boolean }} given
 */
function bridgePage(task, given) {
  const MOST_ELEMENTS = 300;
  const MOST_TEXT = 100_000;
  const FIELDS = "input:not([type=hidden]), textarea, select, [contenteditable]:not([contenteditable=false])";
  const CONTROLS = `${FIELDS}, a[href], button, summary, [onclick], [draggable=true], [tabindex]:not([tabindex="-1"]),
    [role=button], [role=link], [role=tab], [role=menuitem], [role=option], [role=checkbox], [role=radio], [role=switch]`;

  /** @param {string | null | undefined} text */
  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim();
  /** @param {string} text */
  const fold = (text) => tidy(text).normalize("NFKC").toLowerCase();

  /**
   * Every element, through shadow roots and, if asked, through frames of the same origin.
   * @param {Document | ShadowRoot} root
   * @returns {Generator<any>}
   */
  function* all(root) {
    for (const element of root.querySelectorAll("*")) {
      yield element;
      const inner = element.shadowRoot ?? (given.descend && Reflect.get(element, "contentDocument"));
      if (inner) yield* all(inner);
    }
  }

  /** @param {Element} element */
  function isShown(element) {
    const { width, height } = element.getBoundingClientRect();
    return width > 0 && height > 0 && element.checkVisibility?.({ visibilityProperty: true }) !== false;
  }

  /** @param {any} element */
  const isButton = (element) => element.localName === "input" && /^(submit|button|reset|image)$/.test(element.type);
  /** @param {any} element */
  const isTickable = (element) => element.localName === "input" && /^(checkbox|radio)$/.test(element.type);
  /** @param {any} element */
  const isField = (element) => !!element?.matches(FIELDS) && !isButton(element) && !isTickable(element);
  /** @param {any} element */
  const isPassword = (element) => element?.type === "password" || /password/.test(element?.autocomplete ?? "");

  /**
   * Its names, the accessible one first.
   * @param {any} element
   * @returns {string[]}
   */
  function names(element) {
    const ids = tidy(element.getAttribute("aria-labelledby")).split(" ");
    const candidates = [
      ids.map((id) => element.getRootNode().getElementById(id)?.textContent ?? "").join(" "),
      element.getAttribute("aria-label"),
      ...[...(element.labels ?? [])].map((label) => label.innerText),
      isButton(element) ? element.value : isField(element) ? "" : (element.innerText ?? element.textContent),
      ...["alt", "placeholder", "title"].map((name) => element.getAttribute(name)),
      element.querySelector("img[alt]")?.alt,
      element.matches(FIELDS) ? element.getAttribute("name") || element.id : "",
    ];
    return candidates.map(tidy).filter(Boolean);
  }

  /** @param {Element} element Its middle, in the frame that this runs in. */
  function middle(element) {
    const box = element.getClientRects()[0] ?? element.getBoundingClientRect();
    let [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
    for (let view = element.ownerDocument.defaultView; view && view !== window; ) {
      const frame = /** @type {Element} */ (view.frameElement);
      const outer = frame.getBoundingClientRect();
      [x, y] = [x + outer.left + frame.clientLeft, y + outer.top + frame.clientTop];
      view = frame.ownerDocument.defaultView;
    }
    return [x, y];
  }

  /** @param {any} element */
  function describe(element) {
    const tag = { a: "link", select: "combobox" }[/** @type {string} */ (element.localName)];
    const plain = isTickable(element) ? element.type : isField(element) ? "textbox" : "button";
    const held = element.selectedOptions?.[0]?.label ?? element.value ?? element.innerText;
    return {
      role: isPassword(element) ? "password" : (element.getAttribute("role") ?? tag ?? plain),
      name: (names(element)[0] ?? "").slice(0, 120),
      value: element.checked ? "ticked" : isField(element) && !isPassword(element) ? held.slice(0, 500) : "",
      at: middle(element),
    };
  }

  function read() {
    const elements = [...all(document)];
    const inner = elements.flatMap((element) => {
      const framed = given.descend && element.contentDocument?.body;
      return isShown(element) ? [...(element.shadowRoot?.children ?? []), ...(framed ? [framed] : [])] : [];
    });
    const parts = [document.body, ...inner.filter((part) => !/^(style|script|template)$/.test(part.localName))];
    const controls = elements.filter((element) => element.matches(CONTROLS) && isShown(element));
    const text = parts.map((part) => part?.innerText?.trim()).filter(Boolean).join("\n");
    return {
      location: location.href,
      text: text.slice(0, MOST_TEXT).toWellFormed(),
      width: visualViewport?.width ?? innerWidth,
      elements: controls.slice(0, MOST_ELEMENTS).map(describe),
    };
  }

  /**
   * How well an element fits what is sought. Lower is better.
   * @param {any} element
   */
  function rank(element) {
    if (given.selector) return element.matches(given.selector) && isShown(element) ? 0 : Infinity;
    const [wanted, isControl] = [fold(given.name ?? ""), element.matches(CONTROLS)];
    const hasWords = isControl || element.matches("[aria-label], [alt], [title]") || fold(element.textContent).includes(wanted);
    if ((given.field && !isField(element)) || !hasWords || !isShown(element)) return Infinity;
    const own = names(element).map(fold).filter((name) => name.includes(wanted));
    const excess = Math.min(...own.map((name) => name.length - wanted.length));
    const submits = element.type === "submit" && element.form;
    // An exact name beats a part of one; a control beats plain text; a form's button beats a link.
    return (excess > 0 ? 1e6 + excess : 0) + (isControl ? 0 : 5e5) + (submits ? 0 : 0.5);
  }

  /** @param {any} element What a tap on its middle would hit instead of it, if anything. */
  function cover(element) {
    const box = element.getClientRects()[0];
    const hit = element.getRootNode().elementFromPoint(box.left + box.width / 2, box.top + box.height / 2);
    const isIts = !hit || element.contains(hit) || hit.contains(element) || hit.closest("label")?.control === element;
    return isIts ? null : (names(hit)[0] ?? hit.localName).slice(0, 80);
  }

  function find() {
    let [best, least] = /** @type {[any, number]} */ ([null, Infinity]);
    for (const element of all(document)) {
      const fit = rank(element);
      if (fit < least || (fit === least && best?.contains(element) && !given.selector)) [best, least] = [element, fit];
    }
    if (!best) return null;
    if (given.reach) best.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    if (given.reach && given.field) best.focus();
    const obstacle = best.disabled ? "is disabled" : given.reach && !given.field && cover(best) && `is covered by "${cover(best)}"`;
    return { rank: least, at: middle(best), password: isPassword(best), obstacle: obstacle || null };
  }

  function focused() {
    /** @type {any} */
    let element = document.activeElement;
    for (let inner; (inner = (element?.shadowRoot ?? (given.descend && element?.contentDocument))?.activeElement); ) element = inner;
    return isField(element) && !element.readOnly && !element.disabled ? element : null;
  }

  /**
   * Selects all of the focused field, or puts the caret at its end. A list has `text` chosen.
   * @param {boolean} whole
   */
  function prepare(whole) {
    const field = focused();
    if (!field) return null;
    if (field.localName === "select") {
      const option = [...field.options].find(({ label }) => fold(label) === fold(given.text ?? ""));
      if (!option) return { obstacle: `has only these choices: ${[...field.options].map(({ label }) => label).join(", ")}` };
      option.selected = true;
      for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
      return { done: true };
    }
    const selection = field.ownerDocument.getSelection();
    field.select ? field.select() : selection.selectAllChildren(field);
    if (whole) field.ownerDocument.execCommand("delete");
    else if (field.selectionStart != null) field.selectionStart = field.selectionEnd;
    else if (field.value !== "") selection.modify("move", "forward", "documentboundary");
    return { done: whole };
  }

  /** Milliseconds since the page last changed or had a request of a script's under way. */
  function quiet() {
    const key = Symbol.for("bridge.activity");
    if (!Reflect.has(window, key)) {
      const activity = { last: performance.now(), requests: 0, watched: new WeakSet() };
      Reflect.set(window, key, activity);
      // With the DevTools protocol the browser tells of requests, and the page is left as it is.
      if (given.descend) countRequests(activity);
    }
    const activity = Reflect.get(window, key);
    const inner = [...all(document)].map((element) => element.shadowRoot ?? (given.descend && element.contentDocument));
    for (const root of [document, ...inner].filter((root) => root && !activity.watched.has(root))) {
      activity.watched.add(root);
      const changes = { subtree: true, childList: true, characterData: true, attributes: true };
      new MutationObserver(() => (activity.last = performance.now())).observe(root, changes);
    }
    return activity.requests > 0 || document.readyState !== "complete" ? 0 : performance.now() - activity.last;
  }

  /** @param {{ last: number, requests: number }} activity */
  function countRequests(activity) {
    const ended = () => ([activity.requests, activity.last] = [activity.requests - 1, performance.now()]);
    const [{ fetch }, { send }] = [window, XMLHttpRequest.prototype];
    window.fetch = (...request) => (activity.requests++, fetch(...request).finally(ended));
    XMLHttpRequest.prototype.send = function (body) {
      activity.requests++;
      this.addEventListener("loadend", ended, { once: true });
      send.call(this, body);
    };
  }

  /** @type {Record<string, () => unknown>} */
  const tasks = {
    read,
    find,
    quiet,
    focused: () => focused() && { password: isPassword(focused()) },
    append: () => prepare(false),
    clear: () => prepare(true),
    insert: () => focused()?.ownerDocument.execCommand("insertText", false, given.text),
    texts: () => [...all(document)].filter((element) => element.matches(given.selector)).map(({ innerText }) => innerText),
  };
  try {
    return JSON.stringify(tasks[task]() ?? null, (_, value) => (typeof value === "string" ? value.toWellFormed() : value));
  } catch (error) {
    return JSON.stringify({ error: String(error) });
  }
}

// The entry point.

/** Scrolls what is in the middle, for a browser that takes no wheel. */
function scrollMiddle() {
  const [right = 0, down = 0] = given.by ?? [];
  for (const holder of [...lineage(document.elementFromPoint(innerWidth / 2, innerHeight / 2)), document.scrollingElement]) {
    const before = [holder.scrollLeft, holder.scrollTop].join();
    holder.scrollBy({ left: right * innerWidth, top: down * innerHeight, behavior: "instant" });
    if ([holder.scrollLeft, holder.scrollTop].join() !== before) return;
  }
}

/** The blank page on which a tab starts is no page to go back to. */
function goBack() {
  const cameFromElsewhere = document.referrer && history.length > 1 && new URL(document.referrer).origin !== location.origin;
  if (Reflect.get(window, "navigation")?.canGoBack === false && !cameFromElsewhere) return false;
  history.back();
  return true;
}

/**
 * Runs one task, and answers in JSON text.
 * @param {string} task
 * @param {Given} its
 */
function bridgePage(task, its) {
  given = its;
  /** @type {Record<string, () => unknown>} */
  const tasks = {
    read,
    candidates,
    storage,
    find,
    reach,
    quiet,
    tapList,
    expectChoice,
    readBack,
    catchFileField,
    attach,
    back: goBack,
    scroll: scrollMiddle,
    giveUp: () => (activity().gaveUp = performance.now()),
    focused: () => focusedField() && { password: isPassword(focusedField()) },
    append: () => prepare(false),
    clear: () => prepare(true),
    choose: () => choose(memory().element),
    readChoiceBack: () => Reflect.get(window, Symbol.for("bridge.list"))?.(),
    caughtFileField: () => !!memory().element || null,
    release: () => memory().release?.(),
    insert: () => focusedField()?.ownerDocument.execCommand("insertText", false, given.text),
    texts: () => [...all(document)].filter((element) => element.matches(given.selector)).map(({ innerText }) => innerText),
  };
  try {
    return JSON.stringify(tasks[task]() ?? null, (_, value) => (typeof value === "string" ? value.toWellFormed() : value));
  } catch (error) {
    return JSON.stringify({ error: String(error) });
  }
}

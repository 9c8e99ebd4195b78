// Finding the element that a step means, and a point at which it can be tapped.

/** What makes an element fit less well. Each outweighs all those after it. */
const PENALTY = { partOfName: 1e7, plainText: 5e6, closedList: 4e6, extraLetter: 100, blocked: 40, disabled: 20, otherForm: 4, noSubmit: 2 };

/** What the last step acted on, kept so that it can be read back. @returns {any} */
const memory = () => (Reflect.get(window, Symbol.for("bridge.target")) ?? {});
/** @param {object} target */
const remember = (target) => Reflect.set(window, Symbol.for("bridge.target"), target);

/** @param {any} element */
function suits(element) {
  if (given.purpose === "type") return isField(element) && isShown(element);
  if (given.purpose === "upload" && isFileField(element)) return true;
  if (element.localName === "option" && given.purpose !== "tap") return isShown(element);
  return surfaces(element).length > 0;
}

/**
 * A point at which a tap hits the element, or else what is hit in its place. Outside the viewport it is neither.
 * @param {any} element
 * @returns {{ at?: number[], cover?: Element }}
 */
function aim(element) {
  let cover;
  for (const surface of surfaces(element)) {
    const box = boxOf(surface);
    for (const share of [0.5, 0.05, 0.95]) {
      const point = [box.left + box.width * share, box.top + box.height / 2];
      const hit = /** @type {any} */ (surface.getRootNode()).elementFromPoint(...point);
      if (!hit) continue;
      const isOwn = lineage(hit).includes(surface) || hit.closest("label")?.control === element;
      // A box is often drawn by a sibling, and a link inside its label would not tick it.
      const ticks = (isOwn || hit.parentElement === element.parentElement) && !hit.closest("a[href], button");
      if (isTickable(element) ? ticks : isOwn || (hit.contains(surface) && !isBehindDialog(element))) return { at: outward(surface, point) };
      cover ??= hit;
    }
  }
  return { cover };
}

/**
 * How badly an element fits a name.
 * @param {any} element
 * @param {string} wanted
 */
function misfit(element, wanted) {
  const isOption = element.localName === "option";
  const isControl = isOption || element.matches(CONTROLS);
  const hasWords = isControl || element.matches("[aria-label], [alt], [title]") || fold(element.textContent).includes(wanted);
  if (!hasWords || !suits(element)) return Infinity;
  const own = names(element).map(fold).filter((one) => one.includes(wanted));
  if (!own.length) return Infinity;
  const excess = Math.min(...own.map((one) => one.length - wanted.length));
  const form = activeElement()?.form;
  return (
    (excess > 0 ? PENALTY.partOfName + excess * PENALTY.extraLetter : 0) +
    (isControl ? 0 : PENALTY.plainText) +
    (isOption && element.closest("select") !== activeElement() ? PENALTY.closedList : 0) +
    (given.purpose === "type" || !form || element.form === form ? 0 : PENALTY.otherForm) +
    (element.type === "submit" && element.form ? 0 : PENALTY.noSubmit) +
    hindrance(element)
  );
}

/** @param {Element} element */
const hindrance = (element) =>
  (isBehindDialog(element) || aim(element).cover ? PENALTY.blocked : 0) + (isDisabled(element) ? PENALTY.disabled : 0);

/**
 * The elements that fit best, and how badly.
 * @param {any[]} elements
 * @param {(element: any) => number} rate
 */
function best(elements, rate) {
  const rated = elements.map((element) => ({ element, rank: rate(element) })).filter(({ rank }) => rank < Infinity);
  const rank = rated.reduce((least, one) => Math.min(least, one.rank), Infinity);
  return { rank, found: rated.filter((one) => one.rank === rank).map(({ element }) => element) };
}

/** By selector, by name, or by `SECTION > NAME`: the one of that name which is nearest to those words. */
function search() {
  const [elements, { selector }, wanted] = [[...all(document)], given, fold(given.name)];
  if (selector) {
    const { rank, found } = best(elements, (element) => (element.matches(selector) && suits(element) ? hindrance(element) : Infinity));
    return { rank, found: found.slice(0, 1) };
  }
  const named = best(elements, (element) => misfit(element, wanted));
  const [, section, inner] = /^(.+) > (.+)$/.exec(wanted) ?? [];
  if (named.found.length || !section || !inner) return named;
  return best(elements, (element) => {
    const rank = misfit(element, inner);
    const holder = rank < Infinity && lineage(element).find((one) => fold(`${one.ariaLabel ?? ""} ${one.innerText}`).includes(section));
    return holder && holder !== element.ownerDocument.body ? Math.floor(rank / PENALTY.closedList) * PENALTY.closedList + holder.innerText.length : Infinity;
  });
}

/** Whether tapping either does the same. @param {any} one @param {any} other */
const areAlike = (one, other) =>
  !one.matches(`${CONTROLS}, option`) ||
  (one.matches("a[href]:not([href='#'])") && one.href === other.href) ||
  (one.type === "submit" && other.type === "submit" && one.form && one.form === other.form && one.value === other.value);

/** Whether it is about to come to rest, as a dialog that slides in. @param {Element} element */
function isMoving(element) {
  return element.ownerDocument.getAnimations().some(({ playState, effect }) => {
    const { endTime } = effect?.getComputedTiming() ?? {};
    return playState === "running" && Number(endTime) <= 1000 && Reflect.get(effect ?? {}, "target")?.contains(element);
  });
}

/** Why an element cannot be used now, if it cannot. @param {any} element */
function obstacle(element) {
  const { cover } = aim(element);
  const isPointedAt = given.purpose === "tap" || given.purpose === "point";
  if (given.purpose !== "point" && isDisabled(element)) return "is disabled";
  if (given.purpose === "type" && element.readOnly) return "is read-only";
  if (given.purpose === "type" && isFileField(element)) return "takes a file; use `device.upload`";
  // A field may lie under its own floating label.
  if (cover && (isPointedAt || isBehindDialog(element))) return `is covered by "${(names(cover)[0] ?? cover.localName).slice(0, 80)}"`;
  return isPointedAt && isMoving(element) ? "is still moving" : null;
}

function find() {
  const { rank, found } = search();
  const innermost = found.filter((one) => !found.some((other) => other !== one && one.contains(other)));
  const [element] = innermost;
  if (!element) return null;
  remember({ element });
  const rivals = innermost.filter((other) => other !== element && !areAlike(element, other)).length;
  return { rank, rivals, at: middle(surfaces(element)[0] ?? element), password: isPassword(element) };
}

/** Scrolls to the element that was found, and says where it can be tapped. A field gets the focus. */
function reach() {
  const { element } = memory();
  if (!element?.isConnected) return null;
  const surface = surfaces(element)[0] ?? element;
  const box = boxOf(surface);
  // Scrolling would move a menu from under the pointer that holds it open.
  const isInView = box.top >= 0 && box.bottom <= innerHeight && aim(element).at && window === window.top && element.ownerDocument === document;
  if (!isInView) surface.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  const why = given.purpose === "see" ? null : obstacle(element);
  if (!why && given.purpose === "type") element.focus();
  const kind = isFileField(element) ? "file" : { select: "list", option: "option" }[/** @type {string} */ (element.localName)];
  const labelled = element.closest("label")?.control;
  const ticked = isChecked(element) === null && labelled && isTickable(labelled) && !element.matches(CONTROLS) ? labelled : element;
  remember({ element, ticked, wasChecked: isChecked(ticked), dialogs: openDialogs(element.ownerDocument).length });
  return { at: aim(element).at ?? middle(surface), obstacle: why, kind };
}

// For page.evaluate: waits, as Bridge does, until the page has not changed for half a second.

/** @type {() => Promise<void>} */
export const quiet = () =>
  new Promise((resolve) => {
    let timer = setTimeout(resolve, 500);
    new MutationObserver(() => {
      clearTimeout(timer);
      timer = setTimeout(resolve, 500);
    }).observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  });

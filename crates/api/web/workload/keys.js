// Keys by which a live update finds a card or a section again, so that it keeps its focus and stays open or closed.

/**
 * @param {string} key
 * @param {HTMLElement} element
 */
export function keyed(key, element) {
  element.dataset.key = key;
  return element;
}

/** A `keyed` for one list, which numbers a key that comes again. */
export function keyedApart() {
  /** @type {Map<string, number>} */
  const seen = new Map();
  /** @type {typeof keyed} */
  return (key, element) => {
    const earlier = seen.get(key) ?? 0;
    seen.set(key, earlier + 1);
    return keyed(earlier ? `${key}/${earlier}` : key, element);
  };
}

// Remembers where the reader was at each entry of the tab's history: the scroll, the focus and the open sections. The
// browser cannot, since a page is empty until its answer comes.

/** @typedef {{ scroll: number, focus: string | undefined, open: string[] }} Place */

const KEY = "podvitals.places";
/** As many entries as a browser keeps. */
const MOST = 50;
const FOCUSABLE = "a, button, input, select, summary, [tabindex]";

/** @type {Map<string, Place>} By entry, the least recently left first. */
const places = new Map(JSON.parse(sessionStorage.getItem(KEY) ?? "[]"));
/** @type {string | undefined} */
let entry;
/** @type {Place | undefined} Where to go once the page has its answer, unless the reader moves first. */
let wanted;

history.scrollRestoration = "manual";
addEventListener("pagehide", remember);
for (const type of ["wheel", "pointerdown", "input"]) {
  addEventListener(type, () => (wanted = undefined), { passive: true });
}
addEventListener("keydown", ({ key }) => key === "/" && (wanted = undefined));

/** To be called when the address has changed, while the old page still stands. */
export function changeEntry() {
  remember();
  if (!history.state?.entry) history.replaceState({ entry: Math.random().toString(36) }, "");
  wanted = history.state.entry === entry ? undefined : places.get(history.state.entry);
  entry = history.state.entry;
}

/** Goes back to where the reader was at this entry, if it was visited before. */
export async function restorePlace() {
  const place = wanted;
  if (!place) return;
  scrollTo(0, place.scroll);
  // A chart has its lanes, and so its height, only once it has been laid out and drawn.
  await nextFrame();
  await nextFrame();
  if (wanted !== place) return;
  const { scroll, focus, open } = place;
  wanted = undefined;
  for (const [name, section] of named("details")) section.toggleAttribute("open", open.includes(name));
  scrollTo(0, scroll);
  if (focus) named(FOCUSABLE).get(focus)?.focus({ preventScroll: true });
}

const nextFrame = () => new Promise(requestAnimationFrame);

function remember() {
  if (!entry || wanted) return;
  const [focus] = [...named(FOCUSABLE)].find(([, element]) => element === document.activeElement) ?? [];
  const open = [...named("details")].flatMap(([name, section]) => (section.hasAttribute("open") ? name : []));
  places.delete(entry);
  places.set(entry, { scroll: scrollY, focus, open });
  for (const oldest of [...places.keys()].slice(0, -MOST)) places.delete(oldest);
  sessionStorage.setItem(KEY, JSON.stringify([...places]));
}

/**
 * Gives elements names that outlast their nodes, and a change in the order of rows.
 * @param {string} selector
 */
function named(selector) {
  const elements = [...document.querySelectorAll(selector)].filter((element) => element instanceof HTMLElement);
  const alike = Map.groupBy(elements, (element) => {
    const key = element.closest("[data-key]")?.getAttribute("data-key");
    const section = element.closest("section")?.ariaLabel;
    return [element.tagName, element.id, section, key, element.getAttribute("href")].join(" ");
  });
  return new Map([...alike].flatMap(([name, group]) => group.map((element, index) => [`${name} ${index}`, element])));
}

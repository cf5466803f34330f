// The search box, which leads from any page to the list of pods, and the keys that walk from it through the rows.

import { byId } from "./dom.js";
import { currentRoute, go, listLink } from "./routes.js";

/** @import { Query } from "./routes.js" */

const TYPING_PAUSE = 200;
const KEYS = ["ArrowDown", "ArrowUp", "Enter"];
const MOST_EARLY_KEYS = 32;

export const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {Query} Those of the list as it was last seen. */
let filters = {};
let typing = 0;
/** Whether this entry of the history was made by the typing that still goes on, so that Back undoes it whole. */
let isEditing = false;
/** @type {string[] | undefined} While the rows are not yet those of the address, the keys that wait for them. */
let early;

/** To be called when the address has changed. */
export function followAddress() {
  const { path, query } = currentRoute();
  clearTimeout(typing);
  [isEditing, early] = [false, []];
  if (path === "pods") filters = Object.fromEntries(query);
  if (path === "report") filters = { namespace: query.get("namespace") };
  const text = filters.search ?? "";
  if (searchBox.value.trim() !== text) searchBox.value = text;
}

/** To be called when the page has its answer for the address. */
export function followAnswer() {
  const keys = early ?? [];
  early = undefined;
  keys.forEach(press);
}

/** Puts what was typed a moment ago into the address, where another filter would otherwise push it aside. */
export function finishTyping() {
  if (searchBox.value.trim() !== (filters.search ?? "")) search();
}

function search() {
  clearTimeout(typing);
  const text = searchBox.value.trim();
  if (currentRoute().path === "pods" && text === (filters.search ?? "")) return;
  go(listLink({ ...filters, search: text, continue: null }), { replace: isEditing });
  isEditing = document.activeElement === searchBox;
}

/** The link of each row. */
const rows = () => [...document.querySelectorAll("a.pod, a.ranked")].filter((link) => link instanceof HTMLElement);

/**
 * Enter in the box opens the only match, or goes to the first of several.
 * @param {string} key
 */
function press(key) {
  const links = rows();
  const stops = [searchBox, ...links];
  const place = stops.findIndex((stop) => stop === document.activeElement);
  if (place < 0) return;
  if (key !== "Enter") stops[place + (key === "ArrowUp" ? -1 : 1)]?.focus();
  else if (place > 0) stops[place]?.click();
  else {
    links[0]?.focus();
    if (links.length === 1) links[0]?.click();
  }
}

searchBox.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(search, TYPING_PAUSE);
  early &&= [];
});
searchBox.addEventListener("blur", () => {
  isEditing = false;
  early &&= [];
});

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (key === "/" && !(target instanceof HTMLInputElement) && !document.querySelector("dialog[open]")) {
    event.preventDefault();
    if (!["pods", "report"].includes(currentRoute().path)) go(listLink(filters));
    searchBox.focus();
    searchBox.select();
  } else if (target === searchBox && KEYS.includes(key)) {
    event.preventDefault();
    const walksReport = currentRoute().path === "report" && !searchBox.value.trim() && key !== "Enter";
    if (!walksReport) search();
    if (!early) press(key);
    else if (early.length < MOST_EARLY_KEYS) early.push(key);
  } else if (key !== "Enter" && KEYS.includes(key) && rows().some((link) => link === target)) {
    event.preventDefault();
    press(key);
  }
});

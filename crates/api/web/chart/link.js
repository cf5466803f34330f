// A chart's view as part of an address.

import { instant, rfc3339 } from "../format.js";

/** @import { Query } from "../routes.js" */
/** @import { Choice } from "./chart.js" */

/** Browsers limit how often an address may change, so it waits until the view has been still for this long. */
const STILL = 150;

/**
 * @param {Choice} choice
 * @returns {Query}
 */
export function queryOf(choice) {
  if (typeof choice === "object") return { from: rfc3339(choice.start), to: rfc3339(Math.ceil(choice.end)) };
  return choice === "whole" ? { view: "all" } : {};
}

/**
 * @param {URLSearchParams} query
 * @returns {Choice}
 */
export function choiceOf(query) {
  const [start, end] = [instant(query.get("from") ?? ""), instant(query.get("to") ?? "")];
  if (start <= end) return { start, end };
  return query.get("view") === "all" ? "whole" : "opening";
}

/**
 * A function that calls `update` once it has not been called for a moment, unless the address changed meanwhile.
 * @param {() => void} update
 */
export function whenStill(update) {
  let timer = 0;
  return () => {
    const { hash } = location;
    clearTimeout(timer);
    timer = setTimeout(() => location.hash === hash && update(), STILL);
  };
}

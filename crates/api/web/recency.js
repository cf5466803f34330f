// What is so now and what is over, and how to say when.

import { SECOND, age, instant } from "./format.js";

/** @import { Finding, Gap, GapReason } from "./schema.js" */

/** What was over within this time is not said to have lasted. */
const MOMENT = 30 * SECOND;

/** @type {Record<GapReason, string>} */
export const GAP_REASONS = {
  agent_down: "the agent was down",
  hub_down: "the hub was down",
  watch_down: "the API server was out of reach",
  records_lost: "kernel records were lost",
  clock_stepped: "the node's clock was stepped",
  no_probe: "the probe was not loaded",
  trimmed: "frequent repeats were dropped",
};

/** @param {Finding} finding */
export const isTrouble = ({ severity }) => severity !== "info";

/** @param {Finding} finding */
const lastedUntil = ({ end, time }) => instant(end ?? time);

/**
 * Sorts what is over: trouble before remarks, a crash loop after what it was made of, and then the latest first.
 * @param {Finding} a
 * @param {Finding} b
 */
export function byRecency(a, b) {
  const rank = (/** @type {Finding} */ finding) => (isTrouble(finding) ? 0 : 2) + Number(finding.code === "crash_loop");
  return rank(a) - rank(b) || lastedUntil(b) - lastedUntil(a);
}

/**
 * `since 20m ago`, `3d ago, for 2h`, or for a moment or the last of several, `3d ago`.
 * @param {Finding} finding
 * @param {string} asOf
 */
export function when(finding, asOf) {
  const [start, end, now] = [instant(finding.time), lastedUntil(finding), instant(asOf)];
  if (finding.active) return `since ${age(now - start)} ago`;
  const lasted = finding.count === 1 && end - start >= MOMENT;
  return `${age(now - end)} ago${lasted ? `, for ${age(end - start)}` : ""}`;
}

/**
 * What was blind, and when.
 * @param {Gap} gap
 * @param {string} asOf
 */
export function gapText({ reason, start, end }, asOf) {
  const began = `${age(instant(asOf) - instant(start))} ago`;
  return `${GAP_REASONS[reason]} ${end ? `for ${age(instant(end) - instant(start))}, ${began}` : `since ${began}`}`;
}

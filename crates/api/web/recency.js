// What is so now and what is over, and how to say when.

import { SECOND, age, instant } from "./format.js";

/** @import { Collector, Finding, Gap, GapReason } from "./schema.js" */

/** What was over within this time is not said to have lasted. */
const MOMENT = 30 * SECOND;

/** @type {Record<GapReason, string>} */
const GAP_REASONS = {
  agent_down: "the agent was down",
  hub_down: "the hub was down",
  watch_down: "the API server was unreachable",
  records_lost: "kernel records were lost",
  clock_stepped: "the node's clock was stepped",
  no_probe: "the eBPF probe was not loaded",
  trimmed: "frequent repeats were dropped",
};

/** @type {Record<Collector, string>} */
const EVIDENCE = {
  pod_watch: "changes to the pod",
  cluster: "Events and changes to the node",
  exec: "program starts",
  exit: "process exits",
  signal: "signals",
  oom: "OOM kills",
  throttle: "episodes of CPU throttling",
  usage: "memory and CPU samples",
  listen: "listening sockets",
  calls: "failed system calls",
  connect: "failed connections",
  dns: "failed DNS lookups",
  capability: "denied capabilities",
  activity: "the states of threads and sockets",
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
  // An exit is a moment, even while the container stays down.
  if (finding.active) return `${finding.exitCode == null ? "since " : ""}${age(now - start)} ago`;
  const lasted = finding.count === 1 && end - start >= MOMENT;
  return `${age(now - end)} ago${lasted ? `, for ${age(end - start)}` : ""}`;
}

/**
 * What was blind.
 * @param {Gap} gap
 * @param {string} [period] When, after a space.
 */
export function blindSpot({ reason, collector, end }, period = "") {
  if (!collector) return `${GAP_REASONS[reason]}${period}`;
  // Lost records leave a gap that has an end.
  const why = !end || reason === "no_probe" ? ", as their hook is not attached" : "";
  return `${EVIDENCE[collector]} went unseen${period}${why}`;
}

/**
 * What was blind, and when.
 * @param {Gap} gap
 * @param {string} asOf
 */
export function gapText(gap, asOf) {
  const began = `${age(instant(asOf) - instant(gap.start))} ago`;
  return blindSpot(gap, gap.end ? ` for ${age(instant(gap.end) - instant(gap.start))}, ${began}` : ` since ${began}`);
}

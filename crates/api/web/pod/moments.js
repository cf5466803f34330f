// Which stretch of a pod's life tells the story of a finding, and which to show first.

import { lengthOf } from "../chart/range.js";
import { SECOND, instant } from "../format.js";
import { byRecency, isTrouble } from "../recency.js";

/** @import { Range } from "../chart/range.js" */
/** @import { Finding, Run, Timeline } from "../schema.js" */

/** How much is shown of what led up to something sudden. */
const LEAD_UP = 30 * SECOND;
/** How far apart the API's and the kernel's times for one thing may be. */
const SLACK = 2 * SECOND;
/** A moment that takes this share of a life can be read without zooming in. */
const READABLE_SHARE = 0.4;
/** Kubelet's default `failureThreshold`. */
const TELLING_FAILURES = 3;
/** How many runs show that something keeps happening. */
const TELLING_RUNS = 4;

/**
 * The time of the answer, or for a pod that is over, of the last thing that happened to it.
 * @param {Timeline} timeline
 */
export function endOfLife({ pod, asOf, stages, events }) {
  const times = [...stages, ...events].map((each) => instant(each.end ?? ("time" in each ? each.time : asOf)));
  return times.reduce((a, b) => Math.max(a, b), instant(pod.stage ? asOf : pod.created));
}

/**
 * @param {Timeline} timeline
 * @param {Finding} finding
 * @returns {Range}
 */
export function momentOf(timeline, finding) {
  const [time, now] = [instant(finding.time), endOfLife(timeline)];
  const runs = timeline.runs.filter(({ container }) => container === (finding.container ?? container));
  const run = runs.findLast(({ attempt, start }) =>
    finding.attempt == null ? instant(start) <= time : attempt === finding.attempt,
  );
  if (finding.active && (finding.attempt == null || !run?.end)) return { start: Math.min(time, now - SLACK), end: now };
  if (!run) return { start: time - LEAD_UP, end: Math.min(time + LEAD_UP, now) };

  const stop = stopOf(timeline, run);
  if (stop && time >= stop.start - SLACK) return stop;
  const end = Math.min(
    run.end ? instant(run.end) : now,
    Math.max(time + LEAD_UP, instant(finding.end ?? finding.time)),
  );
  const start = Math.max(instant(run.start), time - LEAD_UP);
  return { start: Math.min(start, time), end: Math.max(end, time) };
}

/**
 * The moment of what is wrong now, else of the latest finding, else the last stop, else the start.
 * @param {Timeline} timeline
 * @param {Range} life
 */
export function openingView(timeline, life) {
  const { findings, pod, runs, assessment, waiting } = timeline;
  const current = findings.filter(({ id }) => assessment.current.includes(id));
  const [past] = waiting ? [] : findings.toSorted(byRecency);
  const [finding, stopped] = [current.find(isTrouble) ?? past ?? current[0], runs.findLast(({ stop }) => stop)];
  const start = pod.ready ? { start: life.start, end: instant(pod.ready) + SLACK } : undefined;
  const uneventful = stopped ? stopOf(timeline, stopped) : !timeline.waiting && start;
  const moment = finding ? (loopOf(timeline, finding) ?? momentOf(timeline, finding)) : uneventful;
  return moment && lengthOf(moment) < READABLE_SHARE * lengthOf(life) ? moment : life;
}

/**
 * The last few runs of a container that is in a crash loop.
 * @param {Timeline} timeline
 * @param {Finding} finding
 * @returns {Range | undefined}
 */
function loopOf(timeline, { container }) {
  const loop = timeline.findings.find(
    (other) => other.code === "crash_loop" && other.container === container && other.active,
  );
  const counted = timeline.elided.find((elided) => elided.container === container);
  // The runs before those that are kept as counts may be weeks older.
  const runs = timeline.runs.filter(
    (run) => run.container === container && !(counted && instant(run.start) < instant(counted.start)),
  );
  const [first] = runs.slice(-TELLING_RUNS);
  return loop && first ? { start: instant(first.start), end: endOfLife(timeline) } : undefined;
}

/**
 * From what set off a run's stop to its end.
 * @param {Timeline} timeline
 * @param {Run} run
 * @returns {Range | undefined}
 */
function stopOf(timeline, run) {
  if (!run.stop) return undefined;
  const requested = instant(run.stop.requested);
  const failures = timeline.events
    .filter((event) => event.kind === "probe_failed" && event.container === run.container)
    .map((event) => instant(event.time))
    .filter((time) => time >= instant(run.start) && time <= requested);
  const byProbe = run.trigger === "liveness" || run.trigger === "startup";
  const start = byProbe ? (failures.slice(-TELLING_FAILURES)[0] ?? requested - LEAD_UP) : requested;
  return { start: Math.max(start, instant(run.start)), end: run.end ? instant(run.end) : endOfLife(timeline) };
}

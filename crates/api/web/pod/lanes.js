// A pod's timeline in the chart's terms: one lane for the pod and one for each container.

import { byStart, flattened, stacked } from "../chart/model.js";
import { spanning } from "../chart/range.js";
import { h } from "../dom.js";
import { count, instant, seconds, words } from "../format.js";
import { blindSpot } from "../recency.js";
import { facts } from "../widgets.js";
import { endOfLife, openingView } from "./moments.js";
import { outcome, runFacts } from "./runs.js";

/** @import { Item, Lane, Model, Row } from "../chart/model.js" */
/** @import { Elided, Event, EventKind, Finding, Gap, Run, StageSpan, Timeline } from "../schema.js" */

/** A container's have a row of their own, so that they never take the room of a signal's label. */
const ROUTINE = ["status", "exec", "exit"];
/** From the least telling to the most. */
const EVENT_ORDER = [...ROUTINE, "probe_failed", "deletion", "signal", "oom_kill"];

/**
 * @param {Timeline} timeline
 * @returns {Model}
 */
export function modelOf(timeline) {
  const now = endOfLife(timeline);
  const names = new Set([
    ...timeline.containers.map(({ name }) => name),
    // The kernel can see a container before the spec has arrived.
    ...[...timeline.stages, ...timeline.events].flatMap(({ container }) => container ?? []),
  ]);
  const lanes = [null, ...names].map((name) => lane(timeline, name, now));
  const rows = lanes.flatMap((each) => each.rows).filter(({ shape }) => shape !== "line" && shape !== "band");
  const extent = spanning([{ start: now, end: now }, ...rows.flatMap(({ items }) => items)]);

  return {
    extent,
    opening: openingView(timeline, extent),
    lanes,
    overview: [...flattened(lanes), { shape: "mark", items: byStart(timeline.findings.map(findingItem)) }],
  };
}

/**
 * @param {Timeline} timeline
 * @param {string | null} name Null for the pod's own lane.
 * @param {number} now Where what has not ended is drawn to.
 * @returns {Lane}
 */
function lane(timeline, name, now) {
  /** @type {<T extends { container?: string | null }>(all: T[]) => T[]} */
  const own = (all) => all.filter(({ container }) => (container ?? null) === name);
  const [runs, elided] = [own(timeline.runs), own(timeline.elided)];
  const events = own(timeline.events).map(eventItem);
  const kind = timeline.containers.find((container) => container.name === name)?.kind;
  const restarts = runs.at(-1)?.attempt ?? 0;
  const remarks = [kind !== "app" && kind, restarts && count(restarts, "restart")].filter(Boolean).join(", ");
  const isRoutine = (/** @type {Item} */ { tone }) => name !== null && ROUTINE.includes(tone);

  /** @type {Row[]} */
  const rows = [
    { shape: "band", items: timeline.gaps.map((gap) => gapItem(gap, name, now)) },
    { shape: "shade", items: events.filter(({ tone }) => tone === "throttled") },
    { shape: "mark", items: events.filter(isRoutine) },
    { shape: "mark", items: events.filter((item) => item.tone !== "throttled" && !isRoutine(item)) },
    ...stacked([...own(timeline.stages).map((span) => stageItem(span, now)), ...elided.map(elidedItem)]),
    { shape: "bracket", noun: "run", items: runs.map((run) => runItem(run, now)) },
    { shape: "line", items: runs.flatMap(deadlineItem) },
  ];
  return { key: name ?? "(pod)", title: [h("b", {}, name ?? "Pod"), remarks && h("small", {}, remarks)], rows };
}

/**
 * @param {StageSpan} span
 * @param {number} now
 * @returns {Item}
 */
function stageItem({ stage, container, attempt, start, end, seconds: length }, now) {
  const label = `${words(stage)} ${seconds(length)}`;
  return {
    key: `stage/${container}/${attempt}/${stage}/${start}`,
    tone: stage,
    start: instant(start),
    end: end ? instant(end) : now,
    label,
    brief: words(stage),
    details: () => [h("b", {}, label, !end && " so far"), facts({ container, attempt })],
  };
}

/**
 * @param {Event} event
 * @returns {Item}
 */
function eventItem({ time, end, kind, message, container, attempt, stage, source, signal, result, exec }) {
  const signalLabel = signal && result && result !== "default" ? `${signal} ${result}` : signal;
  const labels = {
    signal: signalLabel,
    exec: exec && `${exec} starts`,
    exit: exec && `${exec} ends`,
    deletion: message,
    status: message,
  };
  return {
    key: `event/${container}/${time}/${message}`,
    tone: kind,
    start: instant(time),
    end: instant(end ?? time),
    label: /** @type {Partial<Record<EventKind, string>>} */ (labels)[kind] ?? words(kind),
    weight: EVENT_ORDER.indexOf(kind),
    details: () => [h("b", {}, message), facts({ container, attempt, stage: stage && words(stage), source })],
  };
}

/**
 * @param {Run} run
 * @param {number} now
 * @returns {Item}
 */
function runItem(run, now) {
  const label = `attempt ${run.attempt}: ${outcome(run)}`;
  const failed = run.ending && (run.ending !== "exited" || run.exitCode);
  return {
    key: `run/${run.container}/${run.attempt}`,
    tone: failed ? "failed_run" : "run",
    start: instant(run.start),
    end: run.end ? instant(run.end) : now,
    label,
    weight: failed ? 1 : 0,
    details: () => [h("b", {}, label), facts(runFacts(run))],
  };
}

/**
 * @param {Run} run
 * @returns {Item[]}
 */
function deadlineItem({ container, attempt, stop }) {
  if (!stop) return [];
  const [time, grace] = [instant(stop.deadline), seconds(stop.graceSeconds)];
  const details = () => [
    h("b", {}, `SIGKILL is due at the end of a ${grace} grace period`),
    facts({ container, attempt }),
  ];
  const key = `deadline/${container}/${attempt}`;
  return [{ key, tone: "grace_deadline", start: time, end: time, label: `${grace} grace`, details }];
}

/**
 * @param {Elided} elided
 * @returns {Item}
 */
function elidedItem({ container, start, end, endings }) {
  const counts = Object.entries(endings);
  const label = `${count(
    counts.reduce((sum, [, runs]) => sum + runs, 0),
    "more run",
  )}, kept as counts`;
  return {
    key: `elided/${container}`,
    tone: "counted_runs",
    start: instant(start),
    end: instant(end),
    label,
    details: () => [
      h("b", {}, label),
      facts(Object.fromEntries(counts.map(([ending, runs]) => [words(ending), runs]))),
    ],
  };
}

/**
 * @param {Gap} gap
 * @param {string | null} laneName
 * @param {number} now
 * @returns {Item}
 */
function gapItem(gap, laneName, now) {
  const { start, end, reason, collector } = gap;
  return {
    key: `gap/${laneName}/${start}/${reason}${collector ? `/${collector}` : ""}`,
    tone: "gap",
    start: instant(start),
    end: end ? instant(end) : now,
    label: "",
    details: () => h("b", {}, `Not fully observed: ${blindSpot(gap)}`),
  };
}

/**
 * @param {Finding} finding
 * @returns {Item}
 */
function findingItem({ id, time, severity, summary }) {
  const [start, weight] = [instant(time), ["info", "warning", "critical"].indexOf(severity)];
  return { key: id, tone: severity, start, end: start, label: "", weight, details: () => summary };
}

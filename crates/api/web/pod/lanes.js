// A pod's timeline in the chart's terms: one lane for the pod and one for each container.

import { byStart, flattened, stacked } from "../chart/model.js";
import { spanning } from "../chart/range.js";
import { h } from "../dom.js";
import { SECOND, clock, count, duration, instant, seconds, words } from "../format.js";
import { prose } from "../prose.js";
import { blindSpot } from "../recency.js";
import { facts, note } from "../widgets.js";
import { endOfLife, openingView } from "./moments.js";
import { outcome, runFacts } from "./runs.js";
import { usageLanes } from "./usage.js";

/** @import { Item, Lane, Model, Row } from "../chart/model.js" */
/** @import { Elided, Event, EventKind, Finding, Gap, Run, StageSpan, Timeline } from "../schema.js" */

/** A container's have a row of their own, so that they never take the room of a signal's label. */
const ROUTINE = ["status", "exec", "exit"];
/** From the least telling to the most. */
const EVENT_ORDER = [...ROUTINE, "probe_failed", "deletion", "signal", "oom_kill"];
const EXTENSION = "Kubelet does not count its own delay, and leaves at least 2s after the preStop hook.";

/**
 * @param {Timeline} timeline
 * @param {string} [chosen] The container whose usage the reader asked for.
 * @returns {Model}
 */
export function modelOf(timeline, chosen) {
  const now = endOfLife(timeline);
  const names = new Set([
    ...timeline.containers.map(({ name }) => name),
    // The kernel can see a container before the spec has arrived.
    ...[...timeline.stages, ...timeline.events].flatMap(({ container }) => container ?? []),
  ]);
  const lanes = [null, ...names].map((name) => lane(timeline, name, now));
  const rows = lanes.flatMap((each) => each.rows).filter(({ shape }) => shape !== "line" && shape !== "band");
  const happened = rows.flatMap(({ items }) => items).filter(({ tone }) => tone !== "grace_period");
  const extent = spanning([{ start: now, end: now }, ...happened]);

  return {
    extent,
    opening: openingView(timeline, extent),
    lanes: [...lanes, ...usageLanes(timeline, extent, chosen)],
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

  const stops = runs.flatMap((run, index) => graceItems(run, runs[index + 1], timeline.stages, now));

  /** @type {Row[]} */
  const rows = [
    { shape: "band", items: timeline.gaps.map((gap) => gapItem(gap, name, now)) },
    { shape: "shade", items: events.filter(({ tone }) => tone === "throttled") },
    { shape: "mark", items: events.filter(isRoutine) },
    { shape: "mark", items: events.filter((item) => item.tone !== "throttled" && !isRoutine(item)) },
    ...stacked([...own(timeline.stages).map((span) => stageItem(span, now)), ...elided.map(elidedItem)]),
    { shape: "bracket", noun: "run", items: runs.map((run) => runItem(run, now)) },
    { shape: "bracket", noun: "stop", items: stops.filter(({ tone }) => tone === "grace_period") },
    { shape: "line", items: stops.filter(({ tone }) => tone === "grace_deadline") },
  ];
  return {
    key: name ?? "(pod)",
    title: [h("b", { title: name }, name ?? "Pod"), remarks && h("small", {}, remarks)],
    rows,
  };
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
    details: () => [h("b", {}, prose(message)), facts({ container, attempt, stage: stage && words(stage), source })],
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
    brief: run.exitCode == null ? outcome(run) : `exit ${run.exitCode}`,
    weight: failed ? 1 : 0,
    details: () => [h("b", {}, label), facts(runFacts(run))],
  };
}

/**
 * A stop's grace period, and its deadline unless the next run had begun by then.
 * @param {Run} run
 * @param {Run | undefined} next
 * @param {StageSpan[]} stages
 * @param {number} now
 * @returns {Item[]}
 */
function graceItems({ container, attempt, stop, end }, next, stages, now) {
  if (!stop) return [];
  const [deadline, grace] = [instant(stop.deadline), seconds(stop.graceSeconds)];
  const hook = stages.find(
    (span) => span.stage === "pre_stop" && span.container === container && span.attempt === attempt,
  );
  // Kubelet's own delay does not count. With a hook it cannot be told apart, so it is drawn as an extension.
  const counted = deadline - stop.graceSeconds * SECOND;
  const extension = hook && counted - instant(hook.start) >= SECOND ? counted - instant(hook.start) : 0;
  const start = counted - extension;
  const extended = extension ? ` + ${duration(extension)}` : "";
  const isOvertaken = next && instant(next.start) < deadline;
  const about = () =>
    facts({ container, attempt, "stop requested": clock(instant(stop.requested)), "SIGKILL due": clock(deadline) });
  const period = {
    key: `grace/${container}/${attempt}`,
    tone: "grace_period",
    start,
    end: isOvertaken ? Math.max(start, end ? instant(end) : now) : deadline,
    label: isOvertaken ? `within its ${grace} grace period` : `${grace} grace period${extended}`,
    brief: isOvertaken ? `within ${grace} grace` : `${grace} grace`,
    details: () => [h("b", {}, `A grace period of ${grace}`), extension > 0 && note(EXTENSION), about()],
  };
  const details = () => [h("b", {}, `SIGKILL is due at the end of a ${grace} grace period`), about()];
  const line = {
    key: `deadline/${container}/${attempt}`,
    tone: "grace_deadline",
    start: deadline,
    end: deadline,
    label: "",
    details,
  };
  return isOvertaken ? [period] : [period, line];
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

// One container's memory, CPU, throttling and pressure, as lanes of the chart.

import { h } from "../dom.js";
import { SECOND, cores, instant, percent, seconds, size } from "../format.js";
import { facts } from "../widgets.js";

/** @import { Graph, Item, Lane, Level, Point } from "../chart/model.js" */
/** @import { Range } from "../chart/range.js" */
/** @import { ContainerResources, Interval, Run, Timeline } from "../schema.js" */

/** @typedef {Range & { run: Run, used: Interval }} Stretch One interval of a run's series. */
/** @typedef {Range & { run: Run, value: number, text: string, more?: Record<string, string | false> }} Reading */
/** @typedef {{ request?: number | null, limit?: number | null, shared?: number | null }} Bounds */

/** The least that fills a graph's height. */
const LEAST = { bytes: 4 * 2 ** 20, millicores: 20, pressure: 0.2 };
/** A peak that is less than this many times the samples around it says nothing that they do not. */
const TELLING_PEAK = 1.1;

const STALLS = /** @type {const} */ ([
  { resource: "cpu", tone: "cpu_pressure", name: "a CPU" },
  { resource: "memory", tone: "memory_pressure", name: "memory" },
  { resource: "io", tone: "disk_pressure", name: "a disk" },
]);

/**
 * @param {Timeline} timeline
 * @param {Range} life
 * @param {string} [chosen] Without it, the container of the most telling finding, else the first of `containers`.
 * @returns {Lane[]}
 */
export function usageLanes({ containers, events, findings, runs }, life, chosen) {
  const sampled = new Set(runs.filter((run) => run.series.length || run.memory.length).map((run) => run.container));
  const apps = containers.filter(({ kind }) => kind === "app").map(({ name }) => name);
  const candidates = [chosen, ...findings.map(({ container }) => container), ...apps, ...sampled];
  const name = candidates.find((each) => each && sampled.has(each));
  if (!name) return [];

  const own = runs.filter(({ container }) => container === name);
  const stretches = own.flatMap(stretchesOf);
  const kills = events.flatMap(({ kind, container, time }) =>
    kind === "oom_kill" && container === name ? instant(time) : [],
  );
  const resources = containers.find((container) => container.name === name)?.resources ?? [];
  const memoryLevels = levels(resources, life, size, (spec) => ({
    request: spec.memoryRequestBytes,
    limit: spec.memoryLimitBytes,
    shared: spec.podMemoryLimitBytes,
  }));
  const cpuLevels = levels(resources, life, cores, (spec) => ({
    request: spec.cpuRequestMillicores,
    limit: spec.cpuLimitMillicores,
    shared: spec.podCpuLimitMillicores,
  }));
  /** @param {string} each */
  const button = (each) => h("button", { "data-container": each, "aria-pressed": String(each === name) }, each);
  const title = [h("b", {}, "Usage of"), sampled.size > 1 ? [...sampled].map(button) : h("b", {}, name)];
  const graphs = [
    memory(own, kills, memoryLevels),
    cpu(stretches, cpuLevels),
    throttling(stretches),
    pressure(stretches),
  ];
  return [{ key: "(usage)", title, rows: [], isHeading: true }, ...graphs.flat()];
}

/**
 * @param {Run} run
 * @returns {Stretch[]}
 */
function stretchesOf(run) {
  const all = run.series.map((used) => ({ start: instant(used.start), end: instant(used.end), run, used }));
  return all.filter(({ start, end }) => start < end);
}

/**
 * @param {ContainerResources[]} resources
 * @param {Range} life
 * @param {(value: number) => string} format
 * @param {(spec: ContainerResources) => Bounds} boundsOf
 */
function levels(resources, life, format, boundsOf) {
  /** @type {Level[]} */
  const all = [];
  resources.forEach((spec, index) => {
    const { request, limit, shared } = boundsOf(spec);
    const until = resources[index + 1]?.since;
    const [start, end] = [spec.since ? instant(spec.since) : life.start, until ? instant(until) : life.end];
    /** @type {(tone: string, name: string, value?: number | null) => void} */
    const add = (tone, name, value) => {
      if (!value) return;
      const label = `${name} ${format(value)}`;
      const same = all.find((level) => level.end === start && level.label === label);
      if (same) same.end = end;
      else all.push({ tone, start, end, value, label });
    };
    add("limit", request === limit ? "request and limit" : "limit", limit);
    if (shared !== limit) add("limit", "pod's limit", shared);
    if (request !== limit) add("request", "request", request);
  });
  return all;
}

/**
 * @param {Run[]} runs
 * @param {number[]} kills The times of their OOM kills.
 * @param {Level[]} bounds
 */
function memory(runs, kills, bounds) {
  /** @type {{ lines: Point[][], samples: Point[], peaks: Reading[], readings: Reading[] }} */
  const { lines, samples, peaks, readings } = { lines: [], samples: [], peaks: [], readings: [] };
  for (const run of runs) {
    const points = run.memory
      .map(({ time, bytes }) => ({ time: instant(time), value: bytes }))
      .filter(({ value }) => value);
    const stretches = stretchesOf(run);
    const watches = joined(stretches).flatMap(([first]) => first?.start ?? []);
    // No line crosses a hole, nor leaves an OOM kill, at which memory falls at once.
    /** @param {Point} point */
    const partOf = ({ time }) =>
      watches.filter((start) => start <= time).length + kills.filter((kill) => kill < time).length;
    for (const line of Map.groupBy(points, partOf).values()) {
      const lead = line.slice(0, 1).flatMap((first) => leadUpTo(first, stretches, kills));
      lines.push([...lead, ...line]);
      line.forEach((to, index) => {
        const from = line[index - 1];
        const change = from && size(from.value) !== size(to.value) ? `${size(from.value)}, then ` : "";
        const text = `Memory: ${change}${size(to.value)}${!from && lead.length ? " at the end" : ""}`;
        readings.push({ start: (from ?? lead[0] ?? to).time, end: to.time, run, value: to.value, text });
      });
    }
    samples.push(...points);
    peaks.push(...peaksOf(stretches, points));
  }
  if (!samples.length && !peaks.length) return [];
  const traces = [
    { tone: "peak_memory", lines: peaks.map(flat), isFilled: true },
    { tone: "memory", lines, samples, isFilled: true },
  ];
  // The samples' readings lie over those of the peaks.
  return lane(
    "Memory",
    { traces, levels: bounds, least: LEAST.bytes, summary: (most) => `up to ${size(most)}` },
    peaks,
    readings,
  );
}

/**
 * The series has a point wherever memory moves, so until its first one it stood at about that. A kill's samples say
 * nothing of the time before them.
 * @param {Point} first
 * @param {Stretch[]} stretches
 * @param {number[]} kills
 * @returns {Point[]}
 */
function leadUpTo({ time, value }, stretches, kills) {
  const start = joined(stretches).find((watch) => watch.some(({ end }) => end === time))?.[0]?.start;
  return start === undefined || kills.some((kill) => start <= kill && kill <= time) ? [] : [{ time: start, value }];
}

/**
 * Where memory went higher than its samples show, or has none: how high, though not when.
 * @param {Stretch[]} stretches
 * @param {Point[]} samples
 * @returns {Reading[]}
 */
function peaksOf(stretches, samples) {
  // The parts of an interval that was cut at an episode of throttling share one reading of memory.
  const parts = joined(
    stretches,
    (a, b) => a.used.memoryBytes === b.used.memoryBytes && a.used.memoryPeakBytes === b.used.memoryPeakBytes,
  );
  let earlier = 0;
  return parts.flatMap(([first, ...rest]) => {
    if (!first) return [];
    const [{ start, run }, end, value] = [first, (rest.at(-1) ?? first).end, first.used.memoryPeakBytes];
    const isNew = value !== earlier;
    earlier = value;
    const within = samples.filter(({ time }) => start <= time && time <= end);
    const isUnsampled = within.every(({ time }) => time === start);
    if (!value || !(isUnsampled || (isNew && within.every((sample) => sample.value * TELLING_PEAK < value)))) return [];
    return {
      start,
      end,
      run,
      value,
      text: isNew ? `Memory reached ${size(value)} somewhere in here` : `Memory: no sample was above ${size(value)}`,
    };
  });
}

/**
 * @param {Stretch[]} stretches
 * @param {Level[]} bounds
 */
function cpu(stretches, bounds) {
  if (!stretches.length) return [];
  const readings = stretches.map((stretch) => {
    const value = 1000 * rate(stretch, stretch.used.cpuSeconds);
    const more = { throttled: stretch.used.throttledPeriods > 0 && throttled(stretch.used) };
    return { ...stretch, value, text: `CPU: ${cores(value)} on average`, more };
  });
  const traces = [{ tone: "cpu", lines: steps(readings), isFilled: true }];
  return lane(
    "CPU",
    { traces, levels: bounds, least: LEAST.millicores, summary: (most) => `averages up to ${cores(most)}` },
    readings,
  );
}

/** @param {Stretch[]} stretches */
function throttling(stretches) {
  if (!stretches.some(({ used }) => used.throttledPeriods)) return [];
  const readings = stretches.map((stretch) => {
    const value = stretch.used.throttledPeriods / Math.max(stretch.used.periods, 1);
    return { ...stretch, value, text: value ? `Throttled ${throttled(stretch.used)}` : "Not throttled" };
  });
  const traces = [{ tone: "throttled", lines: steps(readings), isFilled: true }];
  const summary = (/** @type {number} */ most) => `in up to ${percent(most)} of CPU periods`;
  return lane("Throttling", { traces, levels: [], least: 1, summary }, readings);
}

/** @param {Interval} used */
function throttled({ periods, throttledPeriods, throttledSeconds }) {
  const [some, all] = [throttledPeriods, periods].map((number) => number.toLocaleString("en"));
  return `in ${some} of ${all} periods, for ${seconds(throttledSeconds)}`;
}

/** @param {Stretch[]} stretches */
function pressure(stretches) {
  const known = stretches.filter(({ used }) => used.pressure);
  if (!known.length) return [];
  /** @type {(stretch: Stretch, resource: "cpu" | "memory" | "io") => number} */
  const share = (stretch, resource) => Math.min(rate(stretch, stretch.used.pressure?.[resource] ?? 0), 1);
  const traces = STALLS.map(({ resource, tone }) => ({
    tone,
    lines: steps(known.map((stretch) => ({ ...stretch, value: share(stretch, resource) }))),
  }));
  const readings = known.map((stretch) => ({
    ...stretch,
    value: Math.max(...STALLS.map(({ resource }) => share(stretch, resource))),
    text: `Waited for ${STALLS.map(({ resource, name }) => `${name} ${percent(share(stretch, resource))}`).join(", for ")} of the time`,
  }));
  const summary = (/** @type {number} */ most) => `stalled up to ${percent(most)} of the time`;
  return lane("Pressure", { traces, levels: [], least: LEAST.pressure, summary }, readings);
}

/**
 * @param {string} title
 * @param {Graph} graph
 * @param {Reading[][]} layers
 * @returns {Lane[]}
 */
function lane(title, graph, ...layers) {
  /** @type {(reading: Reading, layer: number) => Item} */
  const item = ({ start, end, run: { container, attempt }, value, text, more }, layer) => {
    const inForce = graph.levels.filter((level) => level.start < end && start < level.end).map(({ label }) => label);
    return {
      key: `${title}/${container}/${attempt}/${layer}/${start}`,
      tone: "reading",
      start,
      end,
      label: "",
      weight: value,
      details: () => [h("b", {}, text), facts({ container, attempt, ...more, spec: inForce.join(", ") })],
    };
  };
  const rows = layers.map((readings, layer) => ({
    shape: /** @type {const} */ ("reading"),
    items: readings.map((reading) => item(reading, layer)),
  }));
  return [{ key: `(${title.toLowerCase()})`, title: h("b", {}, title), rows, graph }];
}

/**
 * Seconds of something for each second of a stretch.
 * @type {(stretch: Range, total: number) => number}
 */
const rate = ({ start, end }, total) => (total * SECOND) / (end - start);

/** @param {Range & { value: number }} stretch */
const flat = ({ start, end, value }) => [start, end].map((time) => ({ time, value }));

/** @param {(Range & { value: number })[]} stretches */
const steps = (stretches) => joined(stretches).map((group) => group.flatMap(flat));

/**
 * Groups the stretches that follow each other with no hole.
 * @template {Range} T
 * @param {T[]} stretches
 * @param {(earlier: T, later: T) => boolean} [belongTogether]
 */
function joined(stretches, belongTogether = () => true) {
  /** @type {T[][]} */
  const groups = [];
  for (const stretch of stretches) {
    const last = groups.at(-1)?.at(-1);
    if (last?.end === stretch.start && belongTogether(last, stretch)) groups.at(-1)?.push(stretch);
    else groups.push([stretch]);
  }
  return groups;
}

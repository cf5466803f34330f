// Draws values over time in a lane, scaled to what is in view.

import { h, svg } from "../dom.js";
import { overlap, shareAt } from "./range.js";
import { widthOf } from "./text.js";

/** @import { Graph, Level, Point } from "./model.js" */
/** @import { Range } from "./range.js" */

/** In pixels: a graph's height, and that of a level's label, which also is the room above the highest value. */
const HEIGHT = 66;
const LABEL = 16;
/** A level that is this many times the highest value would flatten the curve, so it is only named. */
const FAR = 8;
/** As multiples: how far a curve may exceed a level and still be at it, and the height of a graph with none that high. */
const OVERSHOOT = 1.05;
const SPARE = 1.4;

/**
 * The traces and levels that are in view, cut to it, and the highest value of the traces.
 * @param {Graph} graph
 * @param {Range} view
 */
export function inView({ traces, levels, least }, view) {
  const cut = traces
    .map((trace) => ({
      ...trace,
      lines: trace.lines.map((line) => clipped(line, view)).filter(({ length }) => length),
    }))
    .filter(({ lines }) => lines.length);
  const highest = cut.flatMap(({ lines }) => lines.flat()).reduce((most, { value }) => Math.max(most, value), 0);
  const named = cut.length ? levels.filter((level) => overlap(level, view)) : [];
  const drawn = named.filter(({ value }) => value <= FAR * Math.max(highest, least));
  return { traces: cut, highest, named, levels: drawn };
}

/**
 * @param {Graph} graph
 * @param {Range} view
 * @param {number} width
 */
export function drawGraph(graph, view, width) {
  const { traces, highest, named, levels } = inView(graph, view);
  if (!traces.length) return { summary: null, nodes: h("p", { class: "unsampled" }, "No sample in view") };

  const ceiling = Math.max(0, ...levels.map(({ value }) => value));
  // A curve that reached the top with no level there would look as if it had met one.
  const top = Math.max(graph.least, ceiling >= highest / OVERSHOOT ? Math.max(ceiling, highest) : highest * SPARE);
  const x = (/** @type {number} */ time) => Math.min(Math.max(shareAt(view, time), 0), 1) * width;
  const y = (/** @type {number} */ value) => HEIGHT - 1 - (Math.min(value, top) / top) * (HEIGHT - 1 - LABEL);
  const at = (/** @type {Point} */ { time, value }) => `${x(time).toFixed(1)},${y(value).toFixed(1)}`;
  /** @type {(style: string, tone: string, parts: Point[][], close?: string) => SVGElement} */
  const path = (style, tone, parts, close = "") =>
    svg("path", {
      class: style,
      "data-tone": tone,
      d: parts.map((part) => `M${part.map(at).join("L")}${close}`).join(""),
    });
  /** @param {Point[]} line */
  const grounded = (line) => [
    ...line,
    ...[...line.slice(-1), ...line.slice(0, 1)].map(({ time }) => ({ time, value: 0 })),
  ];

  const paths = traces.flatMap(({ tone, lines, isFilled, samples = [] }) => {
    const dots = samples.filter(({ time }) => overlap({ start: time, end: time }, view)).map((point) => [point]);
    return [
      isFilled ? path("area", tone, lines.map(grounded), "Z") : [],
      path("trace", tone, lines),
      dots.length ? path("samples", tone, dots, "h0") : [],
    ].flat();
  });
  const rules = levels.map(({ tone, start, end, value }) =>
    path("trace", tone, [[start, end].map((time) => ({ time, value }))]),
  );
  const labels = named.map((level) => (levels.includes(level) ? level : { ...level, label: `↑ ${level.label}` }));
  return {
    summary: graph.summary(highest),
    nodes: [
      svg("svg", { width, height: HEIGHT, "aria-hidden": "true" }, ...paths, ...rules),
      labelLevels(labels, x, y),
    ],
  };
}

/**
 * Puts each label above the start of its level, or after a label that is in its way.
 * @param {Level[]} levels
 * @param {(time: number) => number} x
 * @param {(value: number) => number} y
 */
function labelLevels(levels, x, y) {
  /** @type {{ left: number, right: number, top: number }[]} */
  const placed = [];
  return levels.map(({ tone, start, end, value, label }) => {
    const [top, length] = [y(value) - LABEL, widthOf(label)];
    let left = x(start);
    for (const other of placed.toSorted((a, b) => a.left - b.left)) {
      if (Math.abs(other.top - top) < LABEL && left < other.right && other.left < left + length) left = other.right + 6;
    }
    if (left + length > x(end)) return null;
    placed.push({ left, right: left + length, top });
    return h("span", { class: "label level", "data-tone": tone, style: `left:${left}px;top:${top}px` }, label);
  });
}

/**
 * The part of a line that is in view. Left whole, a week's line would be too long to draw at the closest zoom.
 * @param {Point[]} line
 * @param {Range} view
 * @returns {Point[]}
 */
function clipped(line, view) {
  return line.flatMap((to, index) => {
    const from = line[index - 1] ?? to;
    const crossed = [view.start, view.end].filter((time) => from.time < time && time < to.time);
    const edges = crossed.map((time) => {
      const share = shareAt({ start: from.time, end: to.time }, time);
      return { time, value: from.value + (to.value - from.value) * share };
    });
    return view.start <= to.time && to.time <= view.end ? [...edges, to] : edges;
  });
}

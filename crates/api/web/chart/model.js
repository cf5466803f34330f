// What a chart draws. It knows nothing of pods: a pod's page and a rollout each describe themselves in these terms.

/** @import { Child } from "../dom.js" */
/** @import { Range } from "./range.js" */

/**
 * @typedef {object} Item
 * @property {string} key Stays the same across live updates.
 * @property {string} tone Picks its colour, and its pattern or shape, in `shapes.css`.
 * @property {number} start
 * @property {number} end Equal to `start` for a moment.
 * @property {string} label Written on the chart where there is room.
 * @property {string} [brief] Written where only that fits. An item that has one never gets a label that is cut off.
 * @property {number} [weight] Of items too close to tell apart, the heaviest is shown. By default, the longest.
 * @property {() => Child} details Shown on hover and on focus.
 */

/**
 * Items of one shape, by start. A `shade`, a `line` and a `band` lie over the whole lane, and so does a `reading`,
 * which is not seen and gives a graph its details. The others are stacked.
 * @typedef {object} Row
 * @property {"mark" | "bar" | "bracket" | "shade" | "line" | "band" | "reading"} shape
 * @property {Item[]} items
 * @property {string} [noun] What its items are called when many are drawn as one.
 */

/**
 * @typedef {object} Lane
 * @property {string} key
 * @property {Child} title
 * @property {Row[]} rows
 * @property {Graph} [graph]
 * @property {boolean} [isHeading] Its title takes the whole width, and heads the lanes below.
 */

/**
 * @typedef {object} Graph
 * @property {Trace[]} traces
 * @property {Level[]} levels
 * @property {number} least The least value that fills its height, so that noise does not look like much.
 * @property {(highest: number) => string} summary What its title says of the values in view.
 */

/**
 * @typedef {object} Trace
 * @property {string} tone
 * @property {Point[][]} lines Each by time. Between two lines nothing is known.
 * @property {Point[]} [samples] Drawn as dots.
 * @property {boolean} [isFilled]
 */

/** @typedef {{ time: number, value: number }} Point */

/** @typedef {Range & { tone: string, value: number, label: string }} Level A value to compare with, such as a limit. */

/**
 * @typedef {object} Model
 * @property {Range} extent All the time that there is to see.
 * @property {Range} opening The view to show until the reader picks one.
 * @property {Lane[]} lanes
 * @property {Row[]} overview What the strip of the whole extent shows.
 */

/**
 * Rows of stages in which no bars overlap, as few as will do.
 * @param {Item[]} items
 * @returns {Row[]}
 */
export function stacked(items) {
  /** @type {Item[][]} */
  const rows = [];
  for (const item of byStart(items)) {
    const free = rows.find((row) => (row.at(-1)?.end ?? 0) <= item.start);
    if (free) free.push(item);
    else rows.push([item]);
  }
  return rows.map((row) => ({ shape: "bar", items: row, noun: "stage" }));
}

/**
 * Stages flattened for the overview, where any other hides `ready`.
 * @param {Lane[]} lanes
 * @returns {Row[]}
 */
export function flattened(lanes) {
  const bars = lanes.flatMap(({ rows }) => rows.flatMap(({ shape, items }) => (shape === "bar" ? items : [])));
  const layers = [bars.filter(({ tone }) => tone === "ready"), bars.filter(({ tone }) => tone !== "ready")];
  return layers.map((items) => ({ shape: "bar", items: byStart(items) }));
}

/** @param {Item[]} items */
export const byStart = (items) => items.toSorted((a, b) => a.start - b.start || a.end - b.end);

/** @param {Item} item */
export const weightOf = ({ weight, start, end }) => weight ?? end - start;

/** @param {Item[]} items At least one. */
export const heaviest = (items) => items.reduce((best, item) => (weightOf(item) > weightOf(best) ? item : best));

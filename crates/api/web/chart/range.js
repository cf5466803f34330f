// Arithmetic on stretches of time, in milliseconds.

/** @typedef {{ start: number, end: number }} Range */

/** The closest zoom. */
const SHORTEST = 10;
/** The share of a range that is left free on each side when it is fitted to the chart. */
const MARGIN = 0.06;

/** @param {Range} range */
export const lengthOf = ({ start, end }) => end - start;

/** @type {(a: Range, b: Range) => boolean} */
export const overlap = (a, b) => a.start <= b.end && b.start <= a.end;

/**
 * The time that lies `share` of the way through.
 * @type {(range: Range, share: number) => number}
 */
export const timeAt = (range, share) => range.start + share * lengthOf(range);

/** @type {(range: Range, time: number) => number} */
export const shareAt = (range, time) => (time - range.start) / lengthOf(range);

/**
 * The least range that holds them all.
 * @param {Range[]} ranges At least one.
 */
export function spanning(ranges) {
  return ranges.reduce((a, b) => ({ start: Math.min(a.start, b.start), end: Math.max(a.end, b.end) }));
}

/**
 * @param {Range} range
 * @returns {Range}
 */
export function padded(range) {
  const margin = Math.max(lengthOf(range) * MARGIN, SHORTEST);
  return { start: range.start - margin, end: range.end + margin };
}

/**
 * `factor` times as long, with the time at `pivot` staying where it is.
 * @type {(range: Range, factor: number, pivot: number) => Range}
 */
export function zoomed(range, factor, pivot) {
  const allowed = Math.max(factor, SHORTEST / lengthOf(range));
  return { start: pivot - (pivot - range.start) * allowed, end: pivot + (range.end - pivot) * allowed };
}

/** @type {(range: Range, by: number) => Range} */
export const shifted = ({ start, end }, by) => ({ start: start + by, end: end + by });

/** @type {(range: Range, time: number) => Range} */
export const centred = (range, time) => shifted(range, time - timeAt(range, 0.5));

/**
 * The nearest view that is neither too short nor further outside `extent` than its own margin.
 * @type {(view: Range, extent: Range) => Range}
 */
export function confined(view, extent) {
  const whole = padded(extent);
  const length = Math.max(lengthOf(view), SHORTEST);
  if (length >= lengthOf(whole)) return whole;
  const slack = Math.min(length / 2, extent.start - whole.start);
  const start = Math.min(Math.max(view.start, extent.start - slack), extent.end + slack - length);
  return { start, end: start + length };
}

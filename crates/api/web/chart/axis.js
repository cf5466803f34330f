// The ruler: round times, as many as have room for a label.

import { h } from "../dom.js";
import { DAY, HOUR, MINUTE, SECOND, clock, date } from "../format.js";
import { lengthOf, shareAt } from "./range.js";
import { widthOf } from "./text.js";

/** @import { Range } from "./range.js" */

const TICK_SPACING = 92;

const STEPS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((multiple) => multiple * unit)),
  ...[1, 2, 3, 6, 12].map((multiple) => multiple * HOUR),
];

/**
 * @param {Range} view
 * @param {number} width
 */
export function ticks(view, width) {
  const least = (lengthOf(view) * TICK_SPACING) / Math.max(width, 1);
  const step = STEPS.find((candidate) => candidate >= least) ?? Math.ceil(least / DAY) * DAY;
  const nodes = [];
  for (let time = Math.ceil(view.start / step) * step; time < view.end; time += step) {
    const left = shareAt(view, time) * width;
    const label = time % DAY === 0 ? date(time) : clock(time, step);
    const fits = width - left > widthOf(label);
    nodes.push(h("div", { class: "tick", style: `left:${left.toFixed(1)}px` }, fits && label));
  }
  return nodes;
}

// Moving the selection from item to item by keyboard.

import { byStart } from "./model.js";
import { overlap } from "./range.js";

/** @import { Item, Lane } from "./model.js" */
/** @import { Range } from "./range.js" */

/** @param {Lane} lane */
const itemsOf = (lane) => byStart(lane.rows.flatMap((row) => row.items));

/**
 * @param {Lane[]} lanes
 * @param {string | undefined} key
 */
export function find(lanes, key) {
  return lanes.flatMap((lane) => lane.rows.flatMap((row) => row.items)).find((item) => item.key === key);
}

/**
 * The item some steps along its lane from the selected one, or the nearest in time some lanes across. With nothing
 * selected, the first item that begins in view.
 * @param {Lane[]} lanes
 * @param {Item | undefined} selected
 * @param {Range} view
 * @param {{ along?: number, across?: number }} step
 */
export function neighbour(lanes, selected, view, { along = 0, across = 0 }) {
  const sequences = lanes.map(itemsOf).filter((items) => items.length);
  if (!selected) {
    const visible = byStart(sequences.flat()).filter((item) => overlap(item, view));
    return visible.find((item) => item.start >= view.start) ?? visible[0];
  }
  const items = sequences[sequences.findIndex((sequence) => sequence.includes(selected)) + across];
  if (!items) return selected;
  // Two events may be alike in all that their keys hold.
  const isSelected = (/** @type {Item} */ item) => item.key === selected.key;
  if (!across)
    return items[along > 0 ? items.findLastIndex(isSelected) + 1 : items.findIndex(isSelected) - 1] ?? selected;
  const time = Math.max(selected.start, view.start);
  return items.reduce((best, item) => (Math.abs(item.start - time) < Math.abs(best.start - time) ? item : best));
}

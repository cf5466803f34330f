// Turns a row into the pieces to draw. Items too close to tell apart share one, so the width bounds their number.

import { count } from "../format.js";
import { heaviest } from "./model.js";
import { overlap, shareAt } from "./range.js";

/** @import { Item, Row } from "./model.js" */
/** @import { Range } from "./range.js" */

/**
 * @typedef {object} Piece
 * @property {Item[]} items
 * @property {number} left In pixels.
 * @property {number} right
 * @property {string} [label]
 * @property {boolean} [flipped] Its label stands to its left.
 */

/** In pixels: the least width of a bar of its own, the width of a mark, and about that of a label's character. */
const THINNEST = 4;
const MARK = 18;
const CHARACTER = 6.4;
const BOLD_CHARACTER = 6.9;

/** @param {Row["shape"]} shape */
export const isMoment = (shape) => shape === "mark" || shape === "line";

/**
 * @param {Row} row
 * @param {Range} view
 * @param {number} width
 */
export function layOut({ shape, items, noun }, view, width) {
  const x = (/** @type {number} */ time) => Math.min(Math.max(shareAt(view, time), 0), 1) * width;
  /** @type {Piece[]} */
  const pieces = [];
  /** @type {Piece | undefined} The last piece, if more may join it. */
  let crowd;
  for (const item of items) {
    if (!overlap(item, view)) continue;
    const [left, right] = [x(item.start), x(item.end)];
    const isThin = right - left < THINNEST;
    if (crowd && isThin && (isMoment(shape) ? left - crowd.left < MARK : left - crowd.right < THINNEST)) {
      crowd.items.push(item);
      if (!isMoment(shape)) crowd.right = Math.max(crowd.right, right);
    } else {
      const piece = { items: [item], left, right };
      pieces.push(piece);
      crowd = isThin ? piece : undefined;
    }
  }
  if (isMoment(shape)) labelMoments(pieces, width);
  else for (const piece of pieces) labelStretch(piece, noun);
  return pieces;
}

/**
 * @param {Piece} piece
 * @param {string} [noun]
 */
function labelStretch(piece, noun) {
  const { items, left, right } = piece;
  const [item, room] = [items[0], right - left];
  if (!item || room <= 6 * CHARACTER) return;
  const fits = (/** @type {string} */ text) => (text.length + 2) * BOLD_CHARACTER <= room;
  if (items.length > 1) piece.label = noun && count(items.length, noun);
  else piece.label = item.brief ? [item.label, item.brief].find(fits) : item.label;
}

/**
 * Puts each label to the right of its mark, else to the left, else nowhere.
 * @param {Piece[]} pieces
 * @param {number} width
 */
function labelMoments(pieces, width) {
  let taken = 0;
  pieces.forEach((piece, index) => {
    const more = piece.items.length > 1 ? `+${piece.items.length - 1}` : "";
    const next = (pieces[index + 1]?.left ?? width + MARK / 2) - MARK / 2;
    const room = { right: next - piece.left - MARK / 2, left: piece.left - MARK / 2 - taken };
    const needed = (/** @type {string} */ text) => text.length * CHARACTER;
    const choices = [`${heaviest(piece.items).label} ${more}`.trim(), more];
    piece.label = choices.find((text) => needed(text) <= Math.max(room.right, room.left)) ?? "";
    piece.flipped = needed(piece.label) > room.right;
    taken = piece.left + MARK / 2 + (piece.flipped ? 0 : needed(piece.label));
  });
}

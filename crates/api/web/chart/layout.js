// Turns a row into the pieces to draw. Items too close to tell apart share one, so the width bounds their number.

import { count } from "../format.js";
import { heaviest } from "./model.js";
import { overlap, shareAt } from "./range.js";
import { widthOf } from "./text.js";

/** @import { Item, Row } from "./model.js" */
/** @import { Range } from "./range.js" */

/**
 * @typedef {object} Piece
 * @property {Item[]} items
 * @property {number} left In pixels.
 * @property {number} right
 * @property {string} [label]
 * @property {boolean} [flipped] Its label stands to its left.
 * @property {boolean} [beside] It is too short for its label, which stands outside it.
 */

/** In pixels: the least width of a bar of its own, the width of a mark, and the least room for a label that is cut. */
const THINNEST = 4;
const MARK = 18;
const SHORTEST_LABEL = 40;
/** The pixels between a label and the ends of the stretch that it is in. */
const INSET = 6;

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
  else if (shape === "bar" || shape === "bracket") for (const piece of pieces) labelStretch(piece, noun);
  if (shape === "bracket") labelBeside(pieces, width, noun);
  return pieces;
}

/**
 * What a piece may be called, the longest first.
 * @param {Piece} piece
 * @param {string} [noun]
 */
function namesOf({ items }, noun) {
  const [first, ...others] = items;
  if (!others.length) return [first?.label, first?.brief].flatMap((name) => name ?? []);
  if (!noun) return [];
  const isAlike = first?.brief && others.every(({ brief }) => brief === first.brief);
  return [...(isAlike ? [`${count(items.length, noun)}: ${first.brief}`] : []), count(items.length, noun)];
}

/**
 * @param {Piece} piece
 * @param {string} [noun]
 */
function labelStretch(piece, noun) {
  const [names, room] = [namesOf(piece, noun), piece.right - piece.left];
  const mayBeCut = piece.items.length === 1 && !piece.items[0]?.brief && room >= SHORTEST_LABEL;
  piece.label = mayBeCut ? names[0] : names.find((name) => widthOf(name) + INSET <= room);
}

/**
 * Gives a label to the stretches that are too short for one: to the right, else to the left, else nowhere.
 * @param {Piece[]} pieces
 * @param {number} width
 * @param {string} [noun]
 */
function labelBeside(pieces, width, noun) {
  /** @type {number[]} Where each piece begins, with its label. */
  const starts = [];
  // From the right, as the latest matters most.
  for (const [index, piece] of [...pieces.entries()].reverse()) {
    starts[index] = piece.left;
    if (piece.label) continue;
    const room = {
      right: (starts[index + 1] ?? width) - piece.right,
      left: piece.left - (pieces[index - 1]?.right ?? 0),
    };
    const names = namesOf(piece, noun).slice(piece.items.length > 1 ? 0 : -1);
    piece.label = names.find((name) => widthOf(name) + INSET <= Math.max(room.right, room.left));
    if (!piece.label) continue;
    piece.beside = true;
    piece.flipped = widthOf(piece.label) + INSET > room.right;
    if (piece.flipped) starts[index] = piece.left - widthOf(piece.label);
  }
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
    const choices = [`${heaviest(piece.items).label} ${more}`.trim(), more];
    piece.label = choices.find((text) => widthOf(text) <= Math.max(room.right, room.left)) ?? "";
    piece.flipped = widthOf(piece.label) > room.right;
    taken = piece.left + MARK / 2 + (piece.flipped ? 0 : widthOf(piece.label));
  });
}

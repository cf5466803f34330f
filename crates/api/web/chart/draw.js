// Draws rows, the legend and the details of items.

import { h } from "../dom.js";
import { clock, count, date, duration, words } from "../format.js";
import { glyph, note } from "../widgets.js";
import { drawGraph, inView } from "./graph.js";
import { isMoment, layOut } from "./layout.js";
import { heaviest, weightOf } from "./model.js";
import { lengthOf, overlap } from "./range.js";

/** @import { Item, Lane, Row } from "./model.js" */
/** @import { Range } from "./range.js" */

const MOST_DETAILS = 5;

/** One drawing of rows at one scale. It remembers which items each of its elements stands for. */
export class Drawing {
  /** @type {Item[][]} */
  #pieces = [];

  /**
   * @param {Range} view
   * @param {number} width
   * @param {string} [selected] An item's key.
   */
  constructor(view, width, selected) {
    this.view = view;
    this.width = width;
    this.selected = selected;
  }

  /** @param {Row} row */
  row(row) {
    const pieces = layOut(row, this.view, this.width).map(({ items, left, right, label, flipped, beside }) => {
      const { tone } = heaviest(items);
      const isSelected = items.some(({ key }) => key === this.selected);
      const states = {
        flipped,
        beside,
        selected: isSelected,
        "cut-left": left === 0,
        "cut-right": right === this.width,
      };
      const attributes = {
        class: [row.shape, ...Object.entries(states).flatMap(([name, holds]) => (holds ? name : []))].join(" "),
        "data-tone": tone,
        "data-piece": this.#pieces.push(items) - 1,
        style: `left:${left.toFixed(1)}px;` + (isMoment(row.shape) ? "" : `width:${(right - left).toFixed(1)}px`),
      };
      return h("div", attributes, row.shape === "mark" && glyph(tone), label && h("span", { class: "label" }, label));
    });
    return h("div", { class: `row ${row.shape}s`, "aria-hidden": "true" }, pieces);
  }

  /** @param {Lane} lane */
  lane({ key, title, rows, graph, isHeading }) {
    if (isHeading) return h("div", { class: "lane heading", "data-key": key }, title);
    const drawn = rows.filter(({ items }) => items.length).map((row) => this.row(row));
    const curves = graph && drawGraph(graph, this.view, this.width);
    return h(
      "div",
      { class: graph ? "lane graph" : "lane", "data-key": key },
      h("div", { class: "name" }, title, curves?.summary && h("small", {}, curves.summary)),
      h("div", { class: "track" }, drawn, curves?.nodes),
    );
  }

  /**
   * The items that an element stands for.
   * @param {EventTarget | null | undefined} target
   */
  itemsOf(target) {
    const index = target instanceof Element ? target.closest("[data-piece]")?.getAttribute("data-piece") : null;
    return index ? this.#pieces[Number(index)] : undefined;
  }
}

/**
 * A key to the shapes in view.
 * @param {Lane[]} lanes
 * @param {Range} view
 */
export function legend(lanes, view) {
  const rows = lanes.flatMap((lane) => lane.rows).filter(({ shape }) => shape !== "bracket" && shape !== "reading");
  const byShape = rows.toSorted((a, b) => a.shape.localeCompare(b.shape));
  const seen = (/** @type {Item[]} */ items) => items.filter((item) => overlap(item, view));
  /** @type {Map<string, string>} */
  const shapes = new Map(byShape.flatMap(({ shape, items }) => seen(items).map(({ tone }) => [tone, shape])));
  // A graph's title says what its only trace is.
  const graphs = lanes.flatMap(({ graph }) => (graph && graph.traces.length > 1 ? inView(graph, view) : []));
  for (const { tone } of graphs.flatMap(({ traces }) => traces)) shapes.set(tone, "trace");
  return [...shapes].map(([tone, shape]) => {
    const sample = shape === "mark" ? glyph(tone) : h("span", { class: `swatch ${shape}`, "data-tone": tone });
    return h("li", {}, sample, words(tone));
  });
}

/**
 * When the items were and what they are. Of many, the heaviest.
 * @param {Item[]} items
 */
export function details(items) {
  const chosen = new Set(items.toSorted((a, b) => weightOf(b) - weightOf(a)).slice(0, MOST_DETAILS));
  const entries = items
    .filter((item) => chosen.has(item))
    .map((item) => {
      const length = lengthOf(item) > 0 && ` for ${duration(lengthOf(item))}`;
      return h(
        "div",
        { class: "entry" },
        item.details(),
        h("small", {}, `${date(item.start)} ${clock(item.start)}`, length),
      );
    });
  const hidden = items.length - chosen.size;
  return [entries, hidden > 0 && note(`${count(hidden, "other")} here. Double-click to zoom in.`)];
}

// A zoomable timeline: what is in view, what is selected, and drawing that once a frame.

import { h, patch } from "../dom.js";
import { SECOND, clock, date, duration } from "../format.js";
import { ticks } from "./axis.js";
import { Drawing, details, legend } from "./draw.js";
import { HELP, buttons, listen } from "./input.js";
import { heaviest } from "./model.js";
import { centred, confined, lengthOf, overlap, padded, shareAt, shifted, spanning, timeAt, zoomed } from "./range.js";
import { find, neighbour } from "./selection.js";

/** @import { Item, Model } from "./model.js" */
/** @import { Range } from "./range.js" */

/** @typedef {Range | "whole" | "opening"} Choice The view that the reader asked for. The words follow a live model. */

export class Chart {
  /** @type {Model} */
  model = { extent: { start: 0, end: SECOND }, opening: { start: 0, end: SECOND }, lanes: [], overview: [] };
  /** @type {Choice} */
  choice = "opening";
  /** @type {string[]} The keys of the selected items: several if they were one piece when it was clicked. */
  #selected = [];
  /** @type {MouseEvent | undefined} */
  #pointer;
  /** @type {Range | undefined} */
  #brushed;
  /** @type {Drawing | undefined} */
  #drawing;
  #isStale = false;
  #onChoice;

  #readout = h("span", { class: "readout" });
  #date = h("div", { class: "name" });
  #ruler = h("div", { class: "track" });
  #lanes = h("div");
  #guides = h("div", { class: "guides", "aria-hidden": "true" });
  #tip = h("div", { class: "tip", role: "status" });
  #legend = h("ul", { class: "legend", "aria-label": "Legend" });

  /**
   * @param {string} title
   * @param {() => void} onChoice Called whenever the reader changes the view.
   */
  constructor(title, onChoice) {
    this.#onChoice = onChoice;
    this.overview = h("div", { class: "track", title: "Drag to choose a range" });
    this.plot = h(
      "div",
      { class: "plot", tabindex: 0, role: "application", "aria-label": title, "aria-description": HELP },
      h("div", { class: "lane ruler", "aria-hidden": "true" }, this.#date, this.#ruler),
      [this.#lanes, this.#guides, this.#tip],
    );
    this.element = h(
      "section",
      { class: "chart card", "aria-label": title },
      h("header", {}, h("h2", {}, title), this.#readout, h("div", { class: "buttons" }, buttons(this))),
      h(
        "div",
        { class: "lane overview", "aria-hidden": "true" },
        h("div", { class: "name" }, "Overview"),
        this.overview,
      ),
      this.plot,
      h("footer", {}, this.#legend, h("p", { class: "help" }, HELP)),
    );
    listen(this);
    new ResizeObserver(() => this.#redraw()).observe(this.#ruler);
  }

  get view() {
    const { choice, model } = this;
    return confined(
      typeof choice === "object" ? choice : padded(choice === "whole" ? model.extent : model.opening),
      model.extent,
    );
  }

  get showsAll() {
    return lengthOf(this.view) >= lengthOf(padded(this.model.extent));
  }

  get width() {
    return this.#ruler.clientWidth;
  }

  /** @param {Model} model */
  show(model) {
    const { end } = this.model.extent;
    // A view that holds the present moves along with it.
    if (typeof this.choice === "object" && this.model.lanes.length && this.choice.end >= end) {
      this.choice = shifted(this.view, model.extent.end - end);
    }
    this.model = model;

    this.#redraw();
  }

  /**
   * Takes up a view that came from a link.
   * @param {Choice} choice
   */
  restore(choice) {
    this.choice = choice;
    this.#redraw();
  }

  /** Scrolls the page to the chart and hands it the keys. */
  reveal() {
    // Until it is drawn, it does not have its height.
    if (this.width) this.#draw();
    this.plot.focus({ preventScroll: true });
    this.element.scrollIntoView({ block: "nearest" });
  }

  /** @param {Choice} choice */
  choose(choice) {
    this.choice = choice;
    if (typeof choice === "object") this.choice = this.showsAll ? "whole" : this.view;
    this.#redraw();
    this.#onChoice();
  }

  /**
   * Zooms about the selection if that is in view, else about the middle.
   * @param {number} factor
   */
  zoom(factor) {
    const { view } = this;
    const anchor = this.#selection().find(({ start }) => overlap({ start, end: start }, view));
    this.choose(zoomed(view, factor, anchor?.start ?? timeAt(view, 0.5)));
  }

  zoomToSelection() {
    const items = this.#selection();
    if (!items.length) return;
    const range = spanning(items);
    this.choose(lengthOf(range) > 0 ? padded(range) : centred(zoomed(this.view, 0.1, range.start), range.start));
  }

  /** @param {Item[] | undefined} items */
  select(items = []) {
    const ends = items.length ? [heaviest(items), ...items.slice(0, 1), ...items.slice(-1)] : [];
    this.#selected = [...new Set(ends.map(({ key }) => key))];
    this.#redraw();
  }

  /**
   * Moves the selection, and the view if it must.
   * @param {{ along?: number, across?: number }} step
   */
  step(step) {
    const item = neighbour(this.model.lanes, this.#selection()[0], this.view, step);
    this.#pointer = undefined;
    this.select(item && [item]);
    if (item && !overlap(item, this.view)) this.choose(centred(this.view, item.start));
  }

  /** @param {MouseEvent | undefined} pointer */
  point(pointer) {
    this.#pointer = pointer;
    this.#redraw();
  }

  /** @param {Range} range */
  brush(range) {
    this.#brushed = range;
    this.#redraw();
  }

  zoomToBrush() {
    if (this.#brushed) this.choose(this.#brushed);
    this.#brushed = undefined;
  }

  /**
   * How far across the tracks the pointer is, from 0 to 1.
   * @param {{ clientX: number }} pointer
   */
  shareAt(pointer) {
    return (pointer.clientX - this.#ruler.getBoundingClientRect().left) / this.width;
  }

  /** @param {EventTarget | null | undefined} target */
  itemsOf(target) {
    return this.#drawing?.itemsOf(target);
  }

  #selection() {
    return this.#selected.flatMap((key) => find(this.model.lanes, key) ?? []);
  }

  #redraw() {
    if (this.#isStale) return;
    this.#isStale = true;
    requestAnimationFrame(() => {
      this.#isStale = false;
      if (this.width) this.#draw();
    });
  }

  #draw() {
    const { model, view, width } = this;
    const drawing = (this.#drawing = new Drawing(view, width, this.#selected[0]));
    const whole = new Drawing(padded(model.extent), width);
    const share = this.showsAll ? "All" : `${duration(lengthOf(view))} of`;
    patch(this.#readout, `${share} ${duration(lengthOf(model.extent))}`);
    patch(this.#date, `${date(Math.max(view.start, model.extent.start))} UTC`);
    patch(this.#legend, legend(model.lanes, view));
    patch(this.#ruler, ticks(view, width));
    patch(
      this.#lanes,
      model.lanes.map((lane) => drawing.lane(lane)),
    );
    patch(
      this.overview,
      model.overview.map((row) => whole.row(row)),
      guide("window", view, whole.view),
    );

    const time = this.#pointer && timeAt(view, this.shareAt(this.#pointer));
    patch(
      this.#guides,
      this.#brushed && guide("brush", this.#brushed, view, duration(lengthOf(this.#brushed))),
      time !== undefined && time >= view.start && guide("cursor", { start: time, end: time }, view, clock(time)),
    );
    this.#drawTip();
  }

  /** Shows the details of what is under the pointer, else of the selection. */
  #drawTip() {
    const pointer = this.#pointer;
    const hovered = pointer && document.elementFromPoint(pointer.clientX, pointer.clientY)?.closest("[data-piece]");
    const anchor = hovered ?? this.#lanes.querySelector(".selected");
    const items = hovered || this.#selected.length > 1 ? this.itemsOf(anchor) : this.#selection();
    patch(this.#tip, anchor && items && details(items));
    if (!anchor) return;
    const [box, frame, tip] = [anchor.getBoundingClientRect(), this.plot.getBoundingClientRect(), this.#tip];
    const x = (pointer && hovered ? pointer.clientX : box.left) - frame.left;
    const fitsBelow = box.bottom + tip.offsetHeight + 16 < innerHeight || box.top < tip.offsetHeight + 16;
    tip.style.left = `${Math.max(4, Math.min(x - 16, frame.width - tip.offsetWidth - 4))}px`;
    tip.style.top = `${(fitsBelow ? box.bottom + 8 : box.top - tip.offsetHeight - 8) - frame.top}px`;
  }
}

/**
 * An outline of `range` on a track that shows `view`.
 * @param {string} kind
 * @param {Range} range
 * @param {Range} view
 * @param {string} [label]
 */
function guide(kind, range, view, label) {
  const [left, right] = [shareAt(view, range.start), shareAt(view, range.end)];
  const style = `left:${100 * left}%;width:${100 * (right - left)}%`;
  return h("div", { class: left > 0.85 ? `${kind} flipped` : kind, style }, label && h("span", {}, label));
}

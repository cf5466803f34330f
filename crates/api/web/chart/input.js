// What the wheel, the pointer, the keys and the buttons do to a chart.

import { h } from "../dom.js";
import { centred, lengthOf, padded, shareAt, shifted, timeAt, zoomed } from "./range.js";

/** @import { Chart } from "./chart.js" */

/** A press that moves fewer pixels is a click. */
const DRAG_THRESHOLD = 4;
/** The pixels of wheel travel that halve or double the view, and the pixels in a line of it. */
const WHEEL = { doubling: 160, line: 32 };

/** @type {{ keys: string[], button?: [text: string, name: string], run: (chart: Chart) => void }[]} */
const COMMANDS = [
  { keys: ["s", "-"], button: ["−", "Zoom out"], run: (chart) => chart.zoom(2) },
  { keys: ["w", "+", "="], button: ["+", "Zoom in"], run: (chart) => chart.zoom(0.5) },
  { keys: ["0"], button: ["All", "Show all"], run: (chart) => chart.choose("whole") },
  { keys: ["r"], button: ["Reset", "Reset the view"], run: (chart) => chart.choose("opening") },
  { keys: ["a"], run: (chart) => chart.choose(shifted(chart.view, -lengthOf(chart.view) / 5)) },
  { keys: ["d"], run: (chart) => chart.choose(shifted(chart.view, lengthOf(chart.view) / 5)) },
  { keys: ["arrowleft"], run: (chart) => chart.step({ along: -1 }) },
  { keys: ["arrowright"], run: (chart) => chart.step({ along: 1 }) },
  { keys: ["arrowup"], run: (chart) => chart.step({ across: -1 }) },
  { keys: ["arrowdown"], run: (chart) => chart.step({ across: 1 }) },
  { keys: ["f", "enter"], run: (chart) => chart.zoomToSelection() },
  { keys: ["escape"], run: (chart) => chart.select(undefined) },
];

export const HELP =
  "Ctrl+scroll, pinch or W/S to zoom · drag or A/D to pan · Shift+drag to zoom to a range · arrows to step through · F to fit";

/** @param {Chart} chart */
export function buttons(chart) {
  return COMMANDS.flatMap(({ keys, button, run }) => {
    if (!button) return [];
    const [text, name] = button;
    const element = h("button", { "aria-label": name, title: `${name} (${keys[0]?.toUpperCase()})` }, text);
    element.addEventListener("click", () => run(chart));
    return element;
  });
}

/** @param {Chart} chart */
export function listen(chart) {
  const { plot, overview } = chart;
  plot.addEventListener("keydown", (event) => {
    const command = COMMANDS.find(({ keys }) => keys.includes(event.key.toLowerCase()));
    if (!command || event.target !== plot || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    command.run(chart);
  });
  plot.addEventListener("wheel", (event) => onWheel(chart, event), { passive: false });
  plot.addEventListener("touchstart", (event) => onTouch(chart, event), { passive: true });
  plot.addEventListener("pointermove", (event) => chart.point(event.buttons || !isOnTrack(event) ? undefined : event));
  plot.addEventListener("pointerleave", () => chart.point(undefined));
  plot.addEventListener("blur", () => chart.select(undefined));
  plot.addEventListener("dblclick", (event) => isOnTrack(event) && chart.zoomToSelection());
  plot.addEventListener("pointerdown", (press) => {
    if (!isOnTrack(press)) return;
    const { view } = chart;
    const items = chart.itemsOf(press.target);
    follow(plot, press, {
      click: () => chart.select(items),
      move: (event) => {
        const [from, to] = [timeAt(view, chart.shareAt(press)), timeAt(view, chart.shareAt(event))];
        if (press.shiftKey) chart.brush({ start: Math.min(from, to), end: Math.max(from, to) });
        else chart.choose(shifted(view, from - to));
      },
      release: () => chart.zoomToBrush(),
    });
  });
  overview.addEventListener("pointerdown", (press) => {
    const timeOf = (/** @type {MouseEvent} */ event) => timeAt(padded(chart.model.extent), chart.shareAt(event));
    const from = timeOf(press);
    follow(overview, press, {
      click: () => chart.choose(centred(chart.view, from)),
      move: (event) => chart.choose({ start: Math.min(from, timeOf(event)), end: Math.max(from, timeOf(event)) }),
    });
  });
}

/**
 * Not on a lane's title, which may hold a link or a button.
 * @param {Event} event
 */
const isOnTrack = ({ target }) => !(target instanceof Element && target.closest(".name, .heading"));

/**
 * @param {Chart} chart
 * @param {WheelEvent} event
 */
function onWheel(chart, event) {
  const { view } = chart;
  const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL.line;
  const isSideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
  // A touchpad's pinch comes as a wheel with Ctrl. The plain wheel scrolls the page.
  if (!isSideways && !event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  if (isSideways) {
    chart.choose(shifted(view, (((event.deltaX || event.deltaY) * scale) / chart.width) * lengthOf(view)));
  } else {
    chart.choose(zoomed(view, 2 ** ((event.deltaY * scale) / WHEEL.doubling), timeAt(view, chart.shareAt(event))));
  }
}

/**
 * While two fingers are down, the times under them stay under them.
 * @param {Chart} chart
 * @param {TouchEvent} start
 */
function onTouch(chart, start) {
  /** @param {TouchEvent} event */
  const between = ({ touches }) => {
    const shares = [...touches].map((touch) => chart.shareAt(touch));
    return { start: Math.min(...shares), end: Math.max(...shares) };
  };
  if (start.touches.length !== 2 || lengthOf(between(start)) === 0) return;
  const held = { start: timeAt(chart.view, between(start).start), end: timeAt(chart.view, between(start).end) };
  const listening = new AbortController();
  /** @param {TouchEvent} event */
  const onMove = (event) => {
    const fingers = between(event);
    if (lengthOf(fingers) === 0) return;
    chart.choose({ start: timeAt(held, shareAt(fingers, 0)), end: timeAt(held, shareAt(fingers, 1)) });
  };
  // A touch stays with the element that it began on, even once a redraw has taken that out of the page.
  for (const { target } of start.touches) {
    target.addEventListener("touchmove", /** @type {EventListener} */ (onMove), { signal: listening.signal });
    target.addEventListener("touchend", () => listening.abort(), { signal: listening.signal });
    target.addEventListener("touchcancel", () => listening.abort(), { signal: listening.signal });
  }
}

/**
 * Follows one press until it ends, as a click or as a drag.
 * @param {HTMLElement} element
 * @param {PointerEvent} press
 * @param {{ click: () => void, move: (event: PointerEvent) => void, release?: () => void }} handlers
 */
function follow(element, press, { click, move, release }) {
  if (press.button !== 0 || !press.isPrimary) return;
  const listening = new AbortController();
  let isDrag = false;
  /** @param {PointerEvent} event */
  const onMove = (event) => {
    isDrag ||= Math.abs(event.clientX - press.clientX) >= DRAG_THRESHOLD;
    if (isDrag && event.isPrimary) move(event);
  };
  /** @param {PointerEvent} event */
  const onEnd = (event) => {
    listening.abort();
    if (isDrag) release?.();
    else if (event.type === "pointerup") click();
  };
  element.setPointerCapture(press.pointerId);
  // A second finger makes it a pinch.
  element.addEventListener("pointerdown", () => listening.abort(), { signal: listening.signal });
  element.addEventListener("pointermove", onMove, { signal: listening.signal });
  element.addEventListener("pointerup", onEnd, { signal: listening.signal });
  element.addEventListener("pointercancel", onEnd, { signal: listening.signal });
}

// How many of a workload's pods were ready, over time.

import { h, svg } from "../dom.js";
import { DAY, HOUR, MINUTE, SECOND, clock, date, duration, instant } from "../format.js";
import { facts, note, section } from "../widgets.js";
import { isBatch } from "./header.js";

/** @import { Range } from "../chart/range.js" */
/** @import { WorkloadReport } from "../schema.js" */

/** @typedef {Range & { ready: number, since: number, hasFallen: boolean }} Step `since` may be before the view. */

const TITLE = "Ready pods";
const WINDOWS = [15 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY];

/** @param {WorkloadReport} report */
export function readySection(report) {
  const { workload, ready: counts, partial, rollouts } = report;
  if (isBatch(workload)) return null;
  if (!counts.length) return partial && section(TITLE, note("It has too many pods to count them all."));

  const view = viewOf(report);
  const starts = counts.map(({ time }) => instant(time));
  const firstFall = counts.findIndex(({ ready }, index) => ready < (counts[index - 1]?.ready ?? 0));
  const steps = counts
    .map(({ ready }, index) => ({
      ready,
      since: starts[index] ?? 0,
      hasFallen: firstFall >= 0 && index >= firstFall,
      start: Math.max(starts[index] ?? 0, view.start),
      end: starts[index + 1] ?? view.end,
    }))
    .filter(({ start, end }, index) => start < end || index === counts.length - 1);
  const most = Math.max(...steps.map(({ ready }) => ready));
  const length = Math.max(view.end - view.start, 1);
  /** @param {number} time */
  const x = (time) => Number(((100 * (time - view.start)) / length).toFixed(3));
  /** @param {number} time */
  const moment = (time) => `${length >= DAY ? `${date(time)} ` : ""}${clock(time, length > HOUR ? MINUTE : SECOND)}`;

  const line = steps.map(({ ready, start, end }) => `${x(start)},${-ready} ${x(end)},${-ready}`).join(" ");
  const drawing = svg(
    "svg",
    { viewBox: `0 ${-Math.max(most, 1)} 100 ${Math.max(most, 1)}`, preserveAspectRatio: "none" },
    svg("polygon", { points: `0,0 ${line} 100,0` }),
    svg("polyline", { points: line }),
  );
  const readings = steps.map(({ ready, start, end }) => {
    const title = `${ready} ready from ${moment(start)}, for ${duration(end - start)}`;
    return h("span", { class: "step", title, style: `left:${x(start)}%;width:${x(end) - x(start)}%` });
  });
  const changes = rollouts.filter(({ previous, start }) => previous && instant(start) >= view.start);
  const marks = changes.map(({ start, number, revision }) => {
    const title = `The rollout of revision ${number ?? revision} began at ${moment(instant(start))}`;
    return h("span", { class: "rollout-start", title, style: `left:${x(instant(start))}%` });
  });
  const dip = lowest(steps);
  return section(
    TITLE,
    h(
      "div",
      { class: "card padded" },
      facts({
        now: steps.at(-1)?.ready,
        lowest: dip && `${dip.ready} at ${moment(dip.since)}, for ${duration(dip.end - dip.since)}`,
        highest: most,
        "in the last": duration(view.end - view.start),
      }),
      h(
        "div",
        { class: "ready-chart", "aria-hidden": "true" },
        h("div", { class: "scale" }, h("span", {}, Math.max(most, 1)), h("span", {}, 0)),
        h("div", { class: "area" }, drawing, readings, marks),
        h(
          "div",
          { class: "times" },
          h("span", {}, moment(view.start)),
          marks.length > 0 && h("span", {}, "Dashed lines are rollouts"),
          h("span", {}, `${moment(view.end)} UTC`),
        ),
      ),
    ),
    partial && view.start === starts[0] && note("Earlier pods did not fit in this answer, so the count begins here."),
  );
}

/**
 * The shortest window that holds the last change and the start of the present trouble, as far as counts are known.
 * @param {WorkloadReport} report
 * @returns {Range}
 */
function viewOf({ ready, regression, asOf }) {
  const end = instant(asOf);
  const since = Math.min(instant(ready.at(-1)?.time ?? asOf), instant(regression?.since ?? asOf));
  const length = WINDOWS.find((each) => each > 1.25 * (end - since)) ?? Infinity;
  return { start: Math.max(instant(ready[0]?.time ?? asOf), end - length), end };
}

/**
 * The lowest step, leaving out the climb with which a workload begins.
 * @param {Step[]} steps
 */
function lowest(steps) {
  const falls = steps.filter(({ hasFallen }) => hasFallen);
  return falls.toSorted((a, b) => a.ready - b.ready || b.start - a.start)[0];
}

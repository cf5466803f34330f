// The events that the chart has in view, as a table.

import { overlap } from "../chart/range.js";
import { h } from "../dom.js";
import { MINUTE, SECOND, clock, count, date, duration, instant, words } from "../format.js";
import { prose } from "../prose.js";
import { glyph, note, section, table } from "../widgets.js";

/** @import { Range } from "../chart/range.js" */
/** @import { Event, Timeline } from "../schema.js" */

const MOST_ROWS = 50;

/**
 * @param {Timeline} timeline
 * @param {Range} view
 */
export function eventsSection({ events, asOf }, view) {
  const inView = events.filter(({ time, end }) => overlap({ start: instant(time), end: instant(end ?? time) }, view));
  const rows = inView.slice(-MOST_ROWS);
  /** @param {Event} event */
  const offset = ({ time }) => {
    const since = instant(time) - instant(rows[0]?.time ?? time);
    return `+${since < 2 * MINUTE ? `${(since / SECOND).toFixed(3)}s` : duration(since)}`;
  };
  /** @param {Event} event */
  const what = ({ kind, message }) =>
    h("div", { class: "led" }, glyph(kind, words(kind)), h("div", {}, prose(message)));
  const isToday = rows.every(({ time }) => date(instant(time)) === date(instant(asOf)));
  /** @param {Event} event */
  const when = ({ time }) => [!isToday && `${date(instant(time))} `, clock(instant(time))];
  const outside = events.length - inView.length;
  return section(
    "Events in view",
    rows.length > 0 &&
      table(
        [
          { title: "Time (UTC)", cell: when, style: "time detail" },
          { title: "Offset", cell: offset, style: "minor number time" },
          { title: "Event", cell: what, style: "wide" },
          { title: "Container", cell: ({ container }) => container, style: "container detail" },
          { title: "Stage", cell: ({ stage }) => stage && words(stage), style: "minor unbroken" },
          { title: "Source", cell: ({ source }) => source, style: "minor" },
        ],
        rows,
      ),
    note(
      rows.length < inView.length && `These are the last ${rows.length} of ${inView.length}: zoom in for the others. `,
      !rows.length && "None here. ",
      outside > 0 && `${count(outside, "other event")} outside the view.`,
    ),
  );
}

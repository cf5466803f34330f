// The answer at the top of a pod's page: what it waits for, and what is or was wrong.

import { h } from "../dom.js";
import { banner, findingCard } from "../finding.js";
import { dateAndClock, instant } from "../format.js";
import { podLink } from "../routes.js";
import { note, waitingFor } from "../widgets.js";
import { GAP_REASONS } from "./lanes.js";

/** @import { Finding, Timeline } from "../schema.js" */

/** How many repeats of a finding get a link. */
const LINKED_REPEATS = 3;

/** @param {Timeline} timeline */
export function verdict({ pod, waiting, findings, gaps }) {
  const groups = [...Map.groupBy(findings, ({ code, container }) => `${code}/${container}`).values()];
  const blindSpots = [...new Set(gaps.map(({ reason }) => GAP_REASONS[reason]))];
  return h(
    "section",
    { "aria-label": "Verdict" },
    groups.map(([first, ...repeats], index) => {
      return (
        first &&
        findingCard(first, { open: index === 0, times: repeats.length + 1, links: links(pod.uid, first, repeats) })
      );
    }),
    waiting && banner("waiting", waitingFor(waiting), h("code", {}, waiting.stage)),
    !waiting && !findings.length && banner("healthy", "Nothing wrong was found."),
    blindSpots.length > 0 && note(`This pod was not fully observed: for a time, ${blindSpots.join(", and ")}.`),
  );
}

/**
 * @param {string} uid
 * @param {Finding} finding
 * @param {Finding[]} repeats The other findings of its code and container.
 */
function links(uid, finding, repeats) {
  /** @type {(finding: Finding, text: string) => HTMLElement} */
  const link = ({ id }, text) => h("a", { href: podLink(uid, { finding: id }) }, text);
  const latest = repeats.toSorted((a, b) => instant(b.time) - instant(a.time)).slice(0, LINKED_REPEATS);
  return [
    link(finding, "Show on the timeline"),
    latest.length > 0 && h("span", { class: "note" }, "also at"),
    latest.map((repeat) => link(repeat, dateAndClock(repeat.time))),
  ];
}

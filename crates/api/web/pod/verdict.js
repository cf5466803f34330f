// The answer at the top of a pod's page: what is wrong now or how it ended, what it waits for, and what is over.

import { h } from "../dom.js";
import { banner, findingCard, kindOf, overHeading } from "../finding.js";
import { dateAndClock, instant } from "../format.js";
import { blindSpot, byRecency, gapText, isTrouble } from "../recency.js";
import { podLink } from "../routes.js";
import { note, waitingFor } from "../widgets.js";

/** @import { Finding, Timeline } from "../schema.js" */

/** How many repeats of a finding get a link. */
const LINKED_REPEATS = 3;

/** @param {Timeline} timeline */
export function verdict(timeline) {
  const { pod, waiting, findings, gaps, asOf, assessment } = timeline;
  const isCurrent = (/** @type {Finding} */ { id }) => assessment.current.includes(id);
  const current = findings.filter(isCurrent).toSorted((a, b) => Number(isTrouble(b)) - Number(isTrouble(a)));
  const over = findings.filter((finding) => !isCurrent(finding)).toSorted(byRecency);
  const isTroubled = current.some(isTrouble);
  const groups = [...Map.groupBy([...current, ...over], kindOf).values()];
  /** @param {boolean} wanted */
  const cards = (wanted) =>
    groups.flatMap(([first, ...repeats], index) => {
      if (!first || isCurrent(first) !== wanted) return [];
      const times = repeats.reduce((sum, { count }) => sum + count, first.count);
      return findingCard(first, { open: index === 0, asOf, times, links: links(pod.uid, first, repeats) });
    });
  const waits = waiting && banner("waiting", waitingFor(waiting), h("code", {}, waiting.stage));
  const [past, blindSpots] = [cards(false), [...new Set(gaps.map((gap) => blindSpot(gap)))]];
  return h(
    "section",
    { "aria-label": "Verdict" },
    !isTroubled && (waits || allClear(timeline, over.some(isTrouble))),
    cards(true),
    isTroubled && waits,
    past.length > 0 && [overHeading(), past],
    blindSpots.length > 0 && note(`This pod was not fully observed: for a time, ${blindSpots.join(", and ")}.`),
  );
}

/**
 * @param {Timeline} timeline
 * @param {boolean} hadTrouble
 */
function allClear({ pod, asOf, assessment }, hadTrouble) {
  const [gap] = assessment.gaps;
  if (assessment.unexplainedEnd) {
    return banner("warning", "The evidence does not say why a run ended.", dateAndClock(assessment.unexplainedEnd));
  }
  if (gap) return banner("warning", `No trouble is seen, but ${gapText(gap, asOf)}.`);
  if (!hadTrouble) return banner("healthy", "Nothing wrong was found.");
  return banner("healthy", pod.stage ? "Nothing is wrong now." : "Nothing went wrong at its end.");
}

/**
 * @param {string} uid
 * @param {Finding} finding
 * @param {Finding[]} repeats The other findings of its code, cause and container.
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

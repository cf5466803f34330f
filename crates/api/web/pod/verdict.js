// The answer at the top of a pod's page: what is wrong now or how it ended, what it waits for, and what is over.

import { h } from "../dom.js";
import { banner, findingCard, kindOf, overHeading } from "../finding.js";
import { DAY, MINUTE, age, dateAndClock, instant } from "../format.js";
import { prose } from "../prose.js";
import { blindSpot, byRecency, gapText, isTrouble } from "../recency.js";
import { listLink, podLink, workloadLink } from "../routes.js";
import { note, waitingFor } from "../widgets.js";

/** @import { Child } from "../dom.js" */
/** @import { Finding, FindingOrigin, Timeline, Wait } from "../schema.js" */

/** How many repeats of a finding get a link. */
const LINKED_REPEATS = 3;
/** Kubelet reports a probe that keeps failing at least this often. */
const PROBE_REPORTS = 5 * MINUTE;

/**
 * @param {Timeline} timeline
 * @param {Child} context What other pods tell of this one.
 */
export function verdict(timeline, context) {
  const { pod, waiting, findings, gaps, asOf, assessment, lastWordsWithheld } = timeline;
  const isCurrent = (/** @type {Finding} */ { id }) => assessment.current.includes(id);
  const current = findings.filter(isCurrent).toSorted((a, b) => Number(isTrouble(b)) - Number(isTrouble(a)));
  const over = findings.filter((finding) => !isCurrent(finding)).toSorted(byRecency);
  const isTroubled = current.some(isTrouble);
  const groups = [...Map.groupBy([...current, ...over], kindOf).values()];
  /** @param {boolean} isOver */
  const cards = (isOver) =>
    groups.flatMap(([first, ...repeats], index) => {
      if (!first || isCurrent(first) === isOver) return [];
      const times = repeats.reduce((sum, { count }) => sum + count, first.count);
      const isLongOver = isOver && instant(asOf) - instant(first.end ?? first.time) > DAY;
      const options = { open: index === 0 && !isLongOver, asOf, times, links: links(pod.uid, first, repeats) };
      return findingCard(first, { ...options, target: pod, isOver });
    });
  const waits = waiting && banner("waiting", waitText(waiting, current), h("code", {}, waiting.stage));
  const [past, blindSpots] = [cards(true), [...new Set(gaps.map((gap) => blindSpot(gap)))]];
  return h(
    "section",
    { "aria-label": "Verdict" },
    !isTroubled && (waits || allClear(timeline, over.some(isTrouble))),
    cards(false),
    isTroubled && waits,
    context,
    past.length > 0 && [overHeading(), past],
    lastWordsWithheld &&
      note(
        prose(`This pod's last words are kept, and shown only to those who may get \`pods/log\` in ${pod.namespace}.`),
      ),
    timeline.reduced &&
      note("It ended with no finding, so the hub has since dropped its minor events and thinned its curves."),
    blindSpots.length > 0 && note(`This pod was not fully observed: for a time, ${blindSpots.join(", and ")}.`),
  );
}

/**
 * Beside a finding that lasts, a wait has neither a length nor an error of its own: the finding gives both.
 * @param {Wait} wait
 * @param {Finding[]} current
 */
function waitText(wait, current) {
  const isExplained = current.some((finding) => finding.active && isTrouble(finding));
  return isExplained ? `Waiting for ${wait.on.split(": ")[0]}` : waitingFor(wait);
}

/**
 * The latest failure of a probe, if it is recent and its container has not become ready since.
 * @param {Timeline} timeline
 */
function failingProbe({ events, stages, asOf }) {
  const readySince = new Map(
    stages
      .filter(({ stage, end }) => stage === "ready" && !end)
      .map(({ container, start }) => [container, instant(start)]),
  );
  return events.findLast(
    ({ kind, container, time }) =>
      kind === "probe_failed" &&
      instant(time) > Math.max(readySince.get(container) ?? Infinity, instant(asOf) - PROBE_REPORTS),
  );
}

/**
 * @param {Timeline} timeline
 * @param {boolean} hadTrouble
 */
function allClear(timeline, hadTrouble) {
  const { pod, asOf, assessment } = timeline;
  const [[gap], failure] = [assessment.gaps, failingProbe(timeline)];
  if (failure) {
    const ago = `${age(instant(asOf) - instant(failure.time))} ago`;
    return banner("warning", `${failure.container} is ready, but ${ago} its ${failure.message}.`);
  }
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
  /** @type {(finding: Finding, text: string, key?: string) => HTMLElement} */
  const link = ({ id }, text, key = id) => h("a", { href: podLink(uid, { finding: id }), "data-key": key }, text);
  const latest = repeats.toSorted((a, b) => instant(b.time) - instant(a.time)).slice(0, LINKED_REPEATS);
  return [
    finding.origin && originLinks(finding.origin),
    link(finding, "Show on the timeline", "first"),
    latest.length > 0 && h("span", { class: "note" }, "also at"),
    latest.map((repeat) => link(repeat, dateAndClock(repeat.time))),
  ];
}

/**
 * Where the fault lies, for a finding that follows from a peer's.
 * @param {FindingOrigin} origin
 */
function originLinks({ namespace, service, workload }) {
  return [
    workload &&
      h(
        "a",
        { href: workloadLink(namespace, workload), "data-key": "origin" },
        `Go to ${workload.kind}/${workload.name}`,
      ),
    service && h("a", { href: listLink({ namespace, service }), "data-key": "service" }, `Pods of Service ${service}`),
  ];
}

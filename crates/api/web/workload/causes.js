// What is wrong with a workload's pods now, and then what is over, by cause.

import { h } from "../dom.js";
import { banner, findingCard, overHeading } from "../finding.js";
import { count, dateAndClock, instant } from "../format.js";
import { byRecency, gapText, isTrouble } from "../recency.js";
import { podLink } from "../routes.js";
import { waitingFor } from "../widgets.js";

/** @import { Finding, Incident, PodName, WorkloadReport } from "../schema.js" */

const LINKED_PODS = 6;
const MOST_INCIDENTS = 3;

/** @param {WorkloadReport} report */
export function causesSection(report) {
  const { asOf, pods } = report;
  const live = new Map(pods.filter(({ pod }) => pod.stage).map((summary) => [summary.pod.uid, summary]));
  /** @type {(finding: Finding, pod?: PodName) => boolean} */
  const isNow = ({ active, id }, pod) => active || Boolean(pod && live.get(pod.uid)?.assessment.current.includes(id));
  const causes = [...report.findings.map((finding) => ({ finding, count: finding.count, pods: [] })), ...report.causes];
  const now = causes.filter(({ finding, pods: names }) => isNow(finding, names[0]));
  const over = causes.filter((cause) => !now.includes(cause)).toSorted((a, b) => byRecency(a.finding, b.finding));
  /** @param {Incident} incident */
  const lasts = ({ code, end, pods: names }) =>
    names.some((pod) =>
      live
        .get(pod.uid)
        ?.findings.some((each) => each.code === code && instant(each.time) <= instant(end) && isNow(each, pod)),
    );
  /** @type {(part: typeof causes, isLasting: boolean) => import("../dom.js").Child} */
  const cards = (part, isLasting) => [
    report.incidents
      .filter((incident) => lasts(incident) === isLasting)
      .slice(0, MOST_INCIDENTS)
      .map(({ summary, start }) => banner("critical", summary, dateAndClock(start))),
    part.map(({ finding, count: times, pods: names }) => {
      const open = finding === (now[0] ?? over[0])?.finding;
      return findingCard(finding, { open, asOf, times, links: podLinks(names, finding.id) });
    }),
  ];
  const [isTroubled, hadTrouble] = [now, over].map((part) => part.some(({ finding }) => isTrouble(finding)));
  const waits = pods.flatMap(({ waiting }) => waiting ?? []).toSorted((a, b) => b.seconds - a.seconds);
  // A workload that is gone or finished is answered by how it ended.
  const hasEnded = !live.size && !isTroubled;
  const isWell = !isTroubled && !waits.length && !(hasEnded && hadTrouble);
  const doubt = doubtOf(report);
  const allClear = hadTrouble ? "Nothing is wrong now." : "Nothing wrong was found in its pods.";
  return h(
    "section",
    { "aria-label": "Verdict" },
    isWell && (doubt ? banner("warning", `No trouble is seen, but ${doubt}.`) : banner("healthy", allClear)),
    !isTroubled && waits[0] && banner("waiting", waitingFor(waits[0]), `${count(waits.length, "pod")} waiting`),
    cards(now, true),
    over.length > 0 && !hasEnded && overHeading(),
    cards(over, false),
  );
}

/**
 * Why trouble may have gone unseen, if it may.
 * @param {WorkloadReport} report
 */
function doubtOf({ pods, asOf }) {
  const doubts = pods.flatMap(({ pod, assessment: { gaps, unexplainedEnd } }) => {
    if (unexplainedEnd) return `the evidence does not say why a run of ${pod.name} ended`;
    return gaps[0] ? `for ${pod.name} ${gapText(gaps[0], asOf)}` : [];
  });
  return doubts.length > 1 ? `${doubts[0]}, and ${count(doubts.length - 1, "more pod")} had blind spots` : doubts[0];
}

/**
 * @param {PodName[]} pods
 * @param {string} finding The ID of a finding of the first pod.
 */
function podLinks(pods, finding) {
  const linked = pods.slice(0, LINKED_PODS);
  return [
    linked.map(({ uid, name }, index) => h("a", { href: podLink(uid, index === 0 ? { finding } : {}) }, name)),
    pods.length > linked.length &&
      h("span", { class: "note" }, `and ${count(pods.length - linked.length, "more pod")}`),
  ];
}

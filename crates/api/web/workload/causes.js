// What is wrong with a workload's pods now, and then what is over, by cause.

import { h } from "../dom.js";
import { banner, findingCard, kindOf, overHeading } from "../finding.js";
import { age, count, instant } from "../format.js";
import { byRecency, gapText, isTrouble } from "../recency.js";
import { prose } from "../prose.js";
import { listLink, podLink } from "../routes.js";
import { waitingFor } from "../widgets.js";
import { regressionCard } from "./changes.js";
import { isBatch, titleOf } from "./header.js";
import { keyed, keyedApart } from "./keys.js";

/** @import { Finding, Incident, PodName, WorkloadReport } from "../schema.js" */

const LINKED_PODS = 6;
const MOST_INCIDENTS = 3;

/** @param {WorkloadReport} report */
export function causesSection(report) {
  const { asOf, pods, namespace, workload, regression } = report;
  // The newest pod speaks for the workload even if it has failed for good.
  const failed = pods.find(({ pod }) => regression && pod.name === regression.pod)?.pod.uid;
  const standing = pods.filter(({ pod }) => pod.stage || pod.uid === failed);
  const live = new Map(standing.map((summary) => [summary.pod.uid, summary]));
  /** @type {(finding: Finding, pod?: PodName) => boolean} */
  const isNow = ({ active, id }, pod) => active || Boolean(pod && live.get(pod.uid)?.assessment.current.includes(id));
  const causes = [...report.findings.map((finding) => ({ finding, count: finding.count, pods: [] })), ...report.causes];
  const now = causes.filter(
    ({ finding, pods: names }) =>
      isNow(finding, names[0]) || (finding.code === regression?.code && names.some(({ uid }) => uid === failed)),
  );
  const over = causes.filter((cause) => !now.includes(cause)).toSorted((a, b) => byRecency(a.finding, b.finding));
  /** @param {Incident} incident */
  const lasts = ({ code, end, pods: names }) =>
    names.some((pod) =>
      live
        .get(pod.uid)
        ?.findings.some((each) => each.code === code && instant(each.time) <= instant(end) && isNow(each, pod)),
    );
  const [isTroubled, hadTrouble] = [now, over].map((part) => part.some(({ finding }) => isTrouble(finding)));
  // One whose pods finished is answered by how they ended. One whose pods were deleted may only have been scaled to 0.
  const isEmpty = !live.size && !isTroubled;
  const hasEnded =
    isEmpty && (isBatch(workload) || workload.kind === "Pod" || !pods.some(({ pod }) => pod.deleted ?? pod.removed));
  const lead = now[0] ?? (hasEnded ? over[0] : undefined);

  const keyedCard = keyedApart();
  /** @param {typeof causes} part */
  const cards = (part) =>
    part.map((cause) => {
      const { finding, count: times, pods: names } = cause;
      const links = names.length ? podLinks(report, names, finding) : "Reported by its controller, and not by a pod";
      const [target, isOver] = [{ namespace, workload }, !hasEnded && part === over];
      const card = findingCard(finding, { open: cause === lead, asOf, times, links, target, isOver });
      return keyedCard([kindOf(finding), finding.peer].join("/"), card);
    });
  /** @param {boolean} isLasting */
  const incidents = (isLasting) =>
    report.incidents
      .filter((incident) => lasts(incident) === isLasting)
      .slice(0, MOST_INCIDENTS)
      .map(({ code, summary, start }) => {
        const card = banner(
          isLasting || hasEnded ? "critical" : "over",
          prose(summary),
          `${age(instant(asOf) - instant(start))} ago`,
        );
        return keyedCard(`incident/${code}/${start}`, card);
      });

  const waits = pods.flatMap(({ waiting }) => waiting ?? []).toSorted((a, b) => b.seconds - a.seconds);
  const isWell = !isTroubled && !waits.length && !(hasEnded && hadTrouble);
  return h(
    "section",
    { "aria-label": "Verdict" },
    isWell && keyed("well", allClear(report, { hadTrouble: Boolean(hadTrouble), isGone: isEmpty && !hasEnded })),
    !isTroubled &&
      waits[0] &&
      keyed("waiting", banner("waiting", prose(waitingFor(waits[0])), `${count(waits.length, "pod")} waiting`)),
    cards(now),
    incidents(true),
    regressionCard(report),
    over.length > 0 && !hasEnded && keyed("over", overHeading()),
    cards(over),
    incidents(false),
  );
}

/**
 * @param {WorkloadReport} report
 * @param {{ hadTrouble: boolean, isGone: boolean }} state
 */
function allClear(report, { hadTrouble, isGone }) {
  if (isGone) return banner("info", "It has no pod now, as when it is scaled to 0 or deleted.");
  const doubt = doubtOf(report);
  if (doubt) return banner("warning", `No trouble is seen, but ${doubt}.`);
  if (report.partial)
    return banner("healthy", `Nothing is wrong now in the ${count(report.pods.length, "pod")} that were read.`);
  return banner("healthy", hadTrouble ? "Nothing is wrong now." : "Nothing wrong was found in its pods.");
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
 * @param {WorkloadReport} report
 * @param {PodName[]} pods
 * @param {Finding} finding A finding of the first pod.
 */
function podLinks({ namespace, workload }, pods, { id, code, cause }) {
  const linked = pods.slice(0, LINKED_PODS);
  const href = listLink({ namespace, workload: titleOf(workload), finding: code, cause: cause?.code });
  return [
    linked.map(({ uid, name }, index) =>
      h("a", { href: podLink(uid, index === 0 ? { finding: id } : {}), "data-key": uid }, name),
    ),
    pods.length > linked.length &&
      h("a", { href, "data-key": "more" }, `and ${count(pods.length - linked.length, "more pod")}`),
  ];
}

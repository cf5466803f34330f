// What is or was wrong with a workload's pods, by cause.

import { h } from "../dom.js";
import { banner, findingCard } from "../finding.js";
import { count, dateAndClock } from "../format.js";
import { podLink } from "../routes.js";

/** @import { PodName, WorkloadReport } from "../schema.js" */

const LINKED_PODS = 6;
const MOST_INCIDENTS = 3;

/** @param {WorkloadReport} report */
export function causesSection({ findings, causes, incidents }) {
  return h(
    "section",
    { "aria-label": "Verdict" },
    incidents.slice(0, MOST_INCIDENTS).map(({ summary, start }) => banner("critical", summary, dateAndClock(start))),
    findings.map((finding) => findingCard(finding, { open: true })),
    causes.map(({ finding, count: times, pods }, index) =>
      findingCard(finding, { open: index === 0, times, links: podLinks(pods, finding.id) }),
    ),
    !findings.length && !causes.length && banner("healthy", "Nothing wrong was found in its pods."),
  );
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

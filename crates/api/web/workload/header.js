// Which workload a page is about, and how many of its pods are ready.

import { h } from "../dom.js";
import { dateAndClock } from "../format.js";
import { facts, glyph, heading } from "../widgets.js";

/** @import { Workload, WorkloadReport } from "../schema.js" */

/** @param {Workload} workload */
export const titleOf = ({ kind, name }) => `${kind}/${name}`;

/**
 * Whether its pods run to completion, so that nobody waits for them to be ready.
 * @param {Workload} workload
 */
export const isBatch = ({ kind }) => kind === "Job" || kind === "CronJob";

/** @param {WorkloadReport} report */
export function header(report) {
  const { namespace, workload, revision, rollouts, partial, pods, asOf } = report;
  const number = rollouts.find((rollout) => rollout.revision === revision)?.number;
  return h(
    "header",
    { class: "subject" },
    heading(namespace, titleOf(workload)),
    facts({
      [isBatch(workload) ? "running" : "ready"]: readyCount(report),
      revision: number ? `${number} (${revision})` : revision,
      "pods seen": `${partial ? "more than these " : ""}${pods.length.toLocaleString("en")}`,
      "as of": `${dateAndClock(asOf)} UTC`,
    }),
  );
}

/** @param {WorkloadReport} report */
function readyCount({ workload, pods, partial, ready: counts }) {
  const present = pods.filter(({ pod }) => pod.stage && !pod.deleted);
  // A report that is cut has no ready counts only if it lacks pods that are still there.
  const isCut = partial && !counts.length;
  if (isBatch(workload)) return `${isCut ? "at least " : ""}${present.length}`;
  if (!present.length) return "no pods";
  const ready = present.filter(({ pod }) => pod.stage === "ready").length;
  const tone = ready === present.length ? "healthy" : ready ? "warning" : "critical";
  const text = `${ready.toLocaleString("en")} of ${present.length.toLocaleString("en")}`;
  return h("b", { class: "ready-count" }, glyph(tone), isCut ? `${text} that were read` : text);
}

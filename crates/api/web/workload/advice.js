// Settings for a workload's template, each with the numbers behind it.

import { copyable } from "../copy.js";
import { h } from "../dom.js";
import { evidence, headline } from "../finding.js";
import { canBePatched, patchBlocks, shell } from "../fix.js";
import { count, words } from "../format.js";
import { prose } from "../prose.js";
import { badge, note, section } from "../widgets.js";
import { keyedApart } from "./keys.js";

/** @import { Advice, Change, Verdict, WorkloadReport } from "../schema.js" */

/** @type {Record<Verdict, string>} */
const TONES = { change: "warning", review: "info", not_enough_data: "unknown", keep: "healthy" };

/** @param {WorkloadReport} report */
export function adviceSection(report) {
  const keyed = keyedApart();
  const cards = report.advice.map((advice) => keyed(subjectOf(advice), card(advice, report)));
  return section("Advice", cards.length ? cards : note("There is no advice for this workload."));
}

/**
 * The setting that it is about, whatever its verdict. Only the sentence tells a container's probes apart.
 * @param {Advice} advice
 */
function subjectOf({ topic, container, summary }) {
  const probe = topic === "probe_timeout" ? /\b(?:liveness|readiness|startup)\b/.exec(summary)?.[0] : "";
  return `advice/${topic}/${container}/${probe}`;
}

/**
 * @param {Advice} advice
 * @param {WorkloadReport} report
 */
function card(advice, report) {
  const { topic, verdict, basis, samples, summary, changes, evidence: lines } = advice;
  const tags =
    basis === "spec"
      ? ["from the spec"]
      : [basis === "lower_bound" && words(basis), samples > 0 && count(samples, "sample")];
  const head = headline(badge(TONES[verdict], words(verdict)), summary, tags, topic);
  if (!lines.length && !changes.length) {
    return h("p", { class: "card banner advice", "data-tone": TONES[verdict] }, [...head.childNodes]);
  }
  return h(
    "details",
    { class: "card finding advice", "data-tone": TONES[verdict], open: verdict === "change" },
    head,
    h(
      "div",
      { class: "grounds" },
      evidence(lines),
      changes.length > 0 && h("div", { class: "fix" }, fix(advice, report)),
    ),
  );
}

/**
 * @param {Advice} advice
 * @param {WorkloadReport} report
 */
function fix({ container, changes }, { namespace, workload }) {
  const handlerFrom = changes.find((change) => change.handlerFrom)?.handlerFrom;
  if (!handlerFrom) return patchBlocks(specPatch(container, changes), { namespace, workload });
  // A handler's arguments and headers are never stored, and a probe without them could kill every pod.
  const settings = changes.map(
    ({ field, value }) => `\`${field}: ${JSON.stringify(value, null, 1).replace(/\n\s*/g, " ")}\``,
  );
  const target = shell(["-n", namespace, `${workload.kind.toLowerCase()}/${workload.name}`]);
  const command = `kubectl patch ${target} -p "$(kubectl vitals advise ${target} -o patch)"`;
  return [
    h("p", {}, prose(`Set ${settings.join(" and ")} on ${container}, with the handler of its ${handlerFrom} probe.`)),
    canBePatched(workload) && copyable(command, "Command that applies this and every other change here"),
  ];
}

/**
 * The changes as a strategic merge patch of a pod's spec.
 * @param {string | null} container
 * @param {Change[]} changes
 */
function specPatch(container, changes) {
  /** @typedef {{ [key: string]: unknown }} Fields */
  /** @type {Fields} */
  const fields = {};
  for (const { field, value } of changes) {
    const path = field.split(".");
    const parent = path.slice(0, -1).reduce((outer, key) => /** @type {Fields} */ (outer[key] ??= {}), fields);
    parent[path.at(-1) ?? field] = value;
  }
  if (!container) return fields;
  return { [changes[0]?.inInitContainers ? "initContainers" : "containers"]: [{ name: container, ...fields }] };
}

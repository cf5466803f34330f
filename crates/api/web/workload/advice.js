// Settings for a workload's template, each with the numbers behind it.

import { h } from "../dom.js";
import { evidence, headline } from "../finding.js";
import { count, words } from "../format.js";
import { badge, note, section } from "../widgets.js";

/** @import { Advice, Change, Verdict, WorkloadReport } from "../schema.js" */

/** @type {Record<Verdict, string>} */
const TONES = { change: "warning", review: "info", not_enough_data: "unknown", keep: "healthy" };

/** @param {WorkloadReport} report */
export function adviceSection({ advice, namespace, workload }) {
  const command = `kubectl vitals advise -n ${namespace} ${workload.kind.toLowerCase()}/${workload.name} -o patch`;
  return section(
    "Advice",
    advice.length ? advice.map(card) : note("There is no advice for this workload."),
    advice.some(({ changes }) => changes.length) && note("For the changes as a patch: ", h("code", {}, command)),
  );
}

/** @param {Advice} advice */
function card({ topic, container, verdict, basis, samples, summary, changes, evidence: lines }) {
  const tags =
    basis === "spec" ? ["from the spec"] : [basis === "lower_bound" && words(basis), count(samples, "sample")];
  return h(
    "details",
    { class: "card finding advice", "data-tone": TONES[verdict], open: verdict === "change" },
    headline(badge(TONES[verdict], words(verdict)), summary, tags, topic),
    h(
      "div",
      { class: "grounds" },
      evidence(lines),
      changes.length > 0 &&
        h("div", { class: "fix" }, h("b", {}, container ? `Set on ${container}` : "Set"), changes.map(setting)),
    ),
  );
}

/** @param {Change} change */
function setting({ field, value, handlerFrom }) {
  const handler = handlerFrom && h("small", {}, `with the handler of the ${handlerFrom} probe`);
  return h("div", {}, h("code", {}, `${field}: ${JSON.stringify(value, null, 1).replace(/\n\s*/g, " ")}`), handler);
}

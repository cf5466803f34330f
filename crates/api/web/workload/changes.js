// What changed since a failing workload last worked, and what each rollout changed.

import { copyable } from "../copy.js";
import { h } from "../dom.js";
import { shell } from "../fix.js";
import { percent, seconds, size } from "../format.js";
import { prose } from "../prose.js";
import { glyph, note } from "../widgets.js";

/** @import { PodMeasures, Rollback, Rollout, WorkloadReport } from "../schema.js" */

/** @type {Record<Rollback, string>} */
const TONES = { helps: "healthy", will_not_help: "warning", unknown: "unknown" };

/**
 * What changed since it last worked, and whether a rollback will help.
 * @param {WorkloadReport} report
 */
export function regressionCard({ regression, namespace, workload }) {
  if (!regression?.summary && !regression?.rollbackSummary) return null;
  const { summary, evidence, rollback, rollbackSummary, baseline } = regression;
  const number = rollback === "helps" && baseline?.revision.number;
  const target = `${workload.kind.toLowerCase()}/${workload.name}`;
  const undo = ["kubectl", "rollout", "undo", target, "-n", namespace, `--to-revision=${number}`];
  return h(
    "div",
    { class: "card regression", role: "group", "aria-label": "What changed", "data-key": "regression" },
    h("div", {}, summary && h("p", {}, h("b", {}, "Changed: "), prose(summary)), lines(evidence)),
    rollbackSummary &&
      h(
        "div",
        { class: "fix" },
        h("p", { class: "led" }, glyph(TONES[rollback]), h("b", {}, prose(rollbackSummary))),
        number ? copyable(shell(undo), "Command that rolls back") : null,
      ),
  );
}

/**
 * How a rollout's template differs from the one that it replaced.
 * @param {Rollout} rollout
 */
export function templateChanges({ previous, changes, changesComplete, changeCause }) {
  if (!previous) return null;
  const doubt = changes.length ? "More may have changed" : "No change was seen";
  return h(
    "div",
    { role: "group", "aria-label": "What it changed" },
    h("h3", {}, "What it changed"),
    lines([...changes.map(({ summary }) => summary), ...(changeCause ? [`Change cause: ${changeCause}`] : [])]),
    !changesComplete && note(`${doubt}: not every field, variable and argument could be compared.`),
    changesComplete && !changes.length && note("Nothing in the template."),
  );
}

/** @type {[string, Exclude<keyof PodMeasures, "pods">, (value: number) => string][]} */
const MEASURES = [
  ["ready in", "startSeconds", seconds],
  ["gone in", "stopSeconds", seconds],
  ["peak memory", "memoryPeakBytes", size],
  ["throttled", "throttledShare", percent],
  ["watched for", "watchedSeconds", seconds],
];

/**
 * The usual pod of a rollout's revision, beside that of the one that it replaced.
 * @param {Rollout} rollout
 * @param {Rollout[]} rollouts
 */
export function usualPod(rollout, rollouts) {
  const before = rollouts.find(({ revision }) => revision === rollout.previous);
  const sides = before ? [before, rollout] : [rollout];
  const rows = MEASURES.filter(([, field]) => sides.some(({ perPod }) => perPod[field] != null)).map(
    ([name, field, format]) => {
      const cells = sides.map(({ perPod: { [field]: value } }) =>
        h("td", { class: "number" }, value == null ? "–" : format(value)),
      );
      return h("tr", {}, h("th", { scope: "row" }, name), cells);
    },
  );
  if (!rows.length) return null;
  const titles = (before ? ["before", "this revision"] : ["this revision"]).map((title) =>
    h("th", { scope: "col", class: "number" }, title),
  );
  return h(
    "table",
    { class: "usual-pod", "aria-label": "The median pod" },
    h("thead", {}, h("tr", {}, h("td", {}, h("h3", {}, "The median pod")), titles)),
    h("tbody", {}, rows),
  );
}

/** @param {string[]} texts */
const lines = (texts) =>
  texts.length > 0 &&
  h(
    "ul",
    { class: "changes" },
    texts.map((text) => h("li", {}, text)),
  );

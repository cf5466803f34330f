// One workload: its causes of trouble, a rollout, advice and its pods.

import { getWorkload } from "../api.js";
import { Chart } from "../chart/chart.js";
import { choiceOf, queryOf, whenStill } from "../chart/link.js";
import { h, patch } from "../dom.js";
import { count, dateAndClock } from "../format.js";
import { podTable } from "../list.js";
import { listLink, rewrite, workloadLink } from "../routes.js";
import { facts, heading, note, section, setTitle } from "../widgets.js";
import { adviceSection } from "./advice.js";
import { causesSection } from "./causes.js";
import { modelOf, rolloutSection } from "./rollout.js";

/** @import { Page } from "../routes.js" */
/** @import { Workload, WorkloadReport } from "../schema.js" */

const MOST_PODS = 20;

/**
 * @param {string} namespace
 * @param {Workload} workload
 * @returns {Page}
 */
export function workloadPage(namespace, workload) {
  /** @type {string | null} The start of the rollout to show, since a rollback repeats a revision. Else the latest. */
  let chosen = null;
  const title = `${workload.kind}/${workload.name}`;
  const [top, bottom] = [h("div"), h("div")];
  const chart = new Chart(
    "Old and new pods",
    whenStill(() => rewrite(workloadLink(namespace, workload, { rollout: chosen, ...queryOf(chart.choice) }))),
  );
  chart.element.hidden = true;
  setTitle(title);

  return {
    element: h("div", { class: "workload" }, top, chart.element, bottom),
    navigate(query) {
      chosen = query.get("rollout");
      chart.restore(choiceOf(query));
    },
    async refresh(signal) {
      const report = await getWorkload(namespace, workload, signal);
      const rollout = report.rollouts.find(({ start }) => start === chosen) ?? report.rollouts[0];
      const summary = facts({
        revision: report.revision,
        "pods seen": report.partial ? `more than these ${report.pods.length}` : report.pods.length,
        "as of": `${dateAndClock(report.asOf)} UTC`,
      });
      const header = h("header", { class: "subject" }, heading(namespace, title), summary);
      patch(top, header, causesSection(report), rollout && rolloutSection(report, rollout));
      patch(bottom, adviceSection(report), podsSection(report));
      chart.element.hidden = !rollout;
      if (rollout) chart.show(modelOf(report, rollout));
    },
  };
}

/** @param {WorkloadReport} report */
function podsSection({ namespace, workload, pods, asOf }) {
  const filters = { namespace, workload: `${workload.kind}/${workload.name}` };
  const rest = pods.length - MOST_PODS;
  return section(
    "Pods",
    pods.length ? podTable(pods.slice(0, MOST_PODS), filters, asOf) : note("None has been created."),
    rest > 0 && note(h("a", { href: listLink(filters) }, count(rest, "more pod"))),
  );
}

// One workload: its causes of trouble, what changed, its ready count, a rollout, advice and its pods.

import { getWorkload } from "../api.js";
import { Chart } from "../chart/chart.js";
import { choiceOf, queryOf, whenStill } from "../chart/link.js";
import { h, patch } from "../dom.js";
import { count } from "../format.js";
import { podTable } from "../list.js";
import { listLink, rewrite, workloadLink } from "../routes.js";
import { note, section, setTitle } from "../widgets.js";
import { adviceSection } from "./advice.js";
import { causesSection } from "./causes.js";
import { header, titleOf } from "./header.js";
import { modelOf } from "./lanes.js";
import { readySection } from "./ready.js";
import { findRollout, queryFor, rolloutSection } from "./rollout.js";

/** @import { Page } from "../routes.js" */
/** @import { Rollout, Workload, WorkloadReport } from "../schema.js" */
/** @import { Wanted } from "./rollout.js" */

const MOST_PODS = 20;

/**
 * @param {string} namespace
 * @param {Workload} workload
 * @returns {Page}
 */
export function workloadPage(namespace, workload) {
  /** @type {Wanted} */
  let wanted = { rollout: null, revision: null };
  /** @type {URLSearchParams | undefined} An address that has not been shown yet. */
  let arrived;
  /** @type {Rollout | undefined} */
  let shown;
  const [top, ready, middle, bottom] = [h("div"), h("div"), h("div", { class: "rollout" }), h("div")];
  const writeAddress = whenStill(() =>
    rewrite(workloadLink(namespace, workload, { ...wanted, ...queryOf(chart.choice) })),
  );
  const chart = new Chart("Old and new pods", () => {
    // A view belongs to its rollout, so a later one must not take its place, here or in a copied link.
    if (shown) wanted = queryFor(shown);
    writeAddress();
  });
  chart.element.hidden = true;
  setTitle(titleOf(workload));

  return {
    element: h("div", { class: "workload" }, top, ready, middle, chart.element, bottom),
    navigate(query) {
      wanted = { rollout: query.get("rollout"), revision: query.get("revision") };
      arrived = query;
    },
    async refresh(signal) {
      const report = await getWorkload(namespace, workload, signal);
      const isFirst = !top.hasChildNodes();
      shown = findRollout(report.rollouts, wanted);
      patch(top, header(report), causesSection(report));
      patch(ready, readySection(report));
      patch(middle, (shown ?? wanted.rollout) && rolloutSection(report, shown));
      patch(bottom, adviceSection(report), podsSection(report));
      chart.element.hidden = !shown;
      if (shown) chart.show(modelOf(shown, report.asOf));
      if (arrived) chart.restore(choiceOf(arrived));
      if (isFirst && wanted.rollout) middle.scrollIntoView();
      arrived = undefined;
    },
  };
}

/** @param {WorkloadReport} report */
function podsSection({ namespace, workload, pods, asOf }) {
  const filters = { namespace, workload: titleOf(workload) };
  const rest = pods.length - MOST_PODS;
  return section(
    "Pods",
    pods.length ? podTable(pods.slice(0, MOST_PODS), filters, asOf) : note("None has been created."),
    rest > 0 && note(h("a", { href: listLink(filters) }, count(rest, "more pod"))),
  );
}

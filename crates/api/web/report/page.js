// The front page: whether anything is wrong now, and the workloads ranked by the harm that they came to.

import { getPods, getReport } from "../api.js";
import { h, patch } from "../dom.js";
import { WINDOWS, chips, menus } from "../filters.js";
import { SECOND, count, dateAndClock } from "../format.js";
import { byUrgency, isFailing } from "../list.js";
import { address, listLink, podLink, reportLink } from "../routes.js";
import { isBehind, missingHistory } from "../status.js";
import { glyph, note, podName, setTitle } from "../widgets.js";
import { SORTS, groupsSection, ranking } from "./tables.js";

/** @import { Child } from "../dom.js" */
/** @import { Page, Query } from "../routes.js" */
/** @import { FleetReport, PodPage } from "../schema.js" */

const USUAL_WINDOW = "7d";
const WHOLE_HISTORY = "all";
const { [USUAL_WINDOW]: usual, ...shorter } = WINDOWS;
const WINDOW_CHOICES = { ...shorter, "": usual, [WHOLE_HISTORY]: "All that is stored" };
/** The most workloads that the API gives. */
const MOST_RANKED = 500;
const PODS_IN_TROUBLE = { counted: 10, named: 3 };
/** A report reads a whole window, so it is kept for many times as long as it took, within these bounds. */
const KEPT = { factor: 30, shortest: 30 * SECOND, longest: 300 * SECOND };

/** @type {{ question: string, report: FleetReport, until: number } | undefined} Outlasts the page, for Back. */
let kept;

/** @returns {Page} */
export function reportPage() {
  /** @type {Query} */
  let options = {};
  /** @param {Query} changes */
  const link = (changes) => reportLink({ ...options, ...changes });
  const [controls, results] = [h("div"), h("div", { class: "results" })];
  const choose = menus((changes) => link("sort" in changes ? { ...changes, order: null } : changes));
  const toolbar = h("header", { class: "toolbar" }, h("h1", {}, "Workloads by harm"), choose.element);

  return {
    element: h("div", { class: "report" }, toolbar, controls, results),
    results,
    navigate(query) {
      options = Object.fromEntries(query);
      if (options.since === USUAL_WINDOW) options.since = null;
      setTitle("Workloads");
      const offered = [
        { name: "since", label: "Window", choices: WINDOW_CHOICES },
        { name: "sort", label: "Sort", choices: SORTS },
      ];
      choose.show(offered, options);
      patch(controls, chips(options, ["since", "sort", "order"], link));
    },
    async refresh(signal) {
      const { namespace, workload, labelSelector, until } = options;
      const scope = { namespace, workload, labelSelector, until };
      const since = options.since === WHOLE_HISTORY ? null : options.since || USUAL_WINDOW;
      // The cheap question first, so that no report is begun for a page that will fail.
      const troubled =
        !until && (await getPods({ ...scope, waiting: "true", limit: String(PODS_IN_TROUBLE.counted) }, signal));
      const report = await reportOn({ ...options, since, sort: null, order: null }, signal);
      const hasHarm = report.items.length > 0;
      patch(
        results,
        troubled && troubleNow(troubled, scope),
        summary(report, options, link),
        hasHarm && ranking(report, options, link, { ...scope, since }),
        rest(report, link),
        hasHarm && groupsSection(report, link),
      );
    },
  };
}

/**
 * @param {Query} options
 * @param {AbortSignal} signal
 */
async function reportOn(options, signal) {
  const [question, asked] = [address([], options), performance.now()];
  if (kept?.question === question && asked < kept.until) return kept.report;
  const report = await getReport(options, signal);
  const now = performance.now();
  // An empty one costs little, and is soon out of date on a hub that has just started.
  const lifetime = Math.max(KEPT.factor * (now - asked), report.workloads ? KEPT.shortest : 0);
  kept = { question, report, until: now + Math.min(lifetime, KEPT.longest) };
  return report;
}

/**
 * @param {string} tone
 * @param {Child} sentence
 * @param {Child} [trailer]
 */
const line = (tone, sentence, trailer) =>
  h("p", { class: "card summary", "data-tone": tone }, glyph(tone), h("span", {}, sentence), trailer);

/**
 * Harm adds up over a window, so what began a minute ago may rank low or not at all.
 * @param {PodPage} page
 * @param {Query} scope
 */
function troubleNow({ items, continue: more }, scope) {
  if (!items.length) return undefined;
  const named = items.toSorted(byUrgency).slice(0, PODS_IN_TROUBLE.named);
  const links = named.map(({ pod }, index) => [index > 0 && ", ", h("a", { href: podLink(pod.uid) }, podName(pod))]);
  const pods = `${more ? "At least " : ""}${count(items.length, "pod")} ${items.length === 1 ? "is" : "are"}`;
  return line(
    items.some(isFailing) ? "warning" : "waiting",
    [h("b", {}, `${pods} waiting or failing now: `), links, items.length > named.length && " and others"],
    h("a", { href: listLink({ ...scope, waiting: "true" }) }, "See the list →"),
  );
}

/**
 * @param {FleetReport} report
 * @param {Query} options
 * @param {(changes: Query) => string} link
 */
function summary({ workloads, harmedWorkloads, uncountedPods, since, asOf }, options, link) {
  const period = `${since ? `from ${dateAndClock(since)} to` : "up to"} ${dateAndClock(asOf)} UTC`;
  const all = count(workloads, "workload");
  if (harmedWorkloads) {
    return h("p", { class: "tally" }, h("b", {}, `${harmedWorkloads} of ${all} came to harm`), ` ${period}.`);
  }
  const pods = h("a", { href: listLink({ namespace: options.namespace }) }, "See the pods →");
  if (workloads && (isBehind() || uncountedPods)) return line("waiting", `No harm is seen so far in ${all}.`, pods);
  if (workloads) return line("healthy", [h("b", {}, `No harm was seen in ${all}`), ` ${period}.`], pods);
  // A mistyped namespace must not pass for a healthy one.
  const isNarrowed = options.namespace || options.workload || options.labelSelector;
  return h(
    "div",
    { class: "card empty" },
    note(`No ${isNarrowed ? "pod that matches" : "pod"} was seen ${period}.`),
    since && h("a", { href: link({ since: WHOLE_HISTORY }) }, "Look at all that is stored"),
  );
}

/**
 * What the ranking lacks.
 * @param {FleetReport} report
 * @param {(changes: Query) => string} link
 */
function rest({ items, harmedWorkloads, uncountedPods, since }, link) {
  const more = items.length < MOST_RANKED && h("a", { href: link({ limit: String(MOST_RANKED) }) }, "Show more");
  const history = missingHistory(since);
  return h(
    "div",
    { class: "footnotes" },
    harmedWorkloads > items.length && note(`Only the ${items.length} most harmed are shown and sorted. `, more),
    uncountedPods > 0 && note(`This lacks ${count(uncountedPods, "pod")} from before the upgrade, not yet counted.`),
    history && note(history),
  );
}

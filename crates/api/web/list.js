// The list of pods. Its address holds the API's own filters, and the server does the searching.

import { getPods, getSchemas } from "./api.js";
import { h, patch } from "./dom.js";
import { WINDOWS, chips, menus } from "./filters.js";
import { dateAndClock, words } from "./format.js";
import { prose } from "./prose.js";
import { byRecency, gapText, isTrouble, when } from "./recency.js";
import { listLink, podLink, workloadLink } from "./routes.js";
import { glyph, note, podName, podState, setTitle, table, waitingFor } from "./widgets.js";

/** @import { Codes } from "./api.js" */
/** @import { Menu } from "./filters.js" */
/** @import { Page, Query } from "./routes.js" */
/** @import { Finding, PodPage, PodSummary } from "./schema.js" */

const SEVERITIES = { "": "Any severity", info: "With any finding", warning: "Warning or worse", critical: "Critical" };

/** @type {Awaited<ReturnType<typeof getSchemas>> | undefined} The server's own lists of codes. */
let schemas;

/** @returns {Page} */
export function listPage() {
  /** @type {Query} */
  let filters = {};
  /** @param {Query} changes */
  const link = (changes) => listLink({ ...filters, ...changes, continue: null });
  const [top, controls, results] = [h("div", { class: "title" }), h("div"), h("div", { class: "results" })];
  const choose = menus(link);

  function showControls() {
    const offered = menusOffered();
    const view = (/** @type {string} */ waiting, /** @type {string} */ label) =>
      h("a", { href: link({ waiting }), "aria-current": (filters.waiting ?? "") === waiting && "true" }, label);
    const views = h(
      "nav",
      { class: "views", "aria-label": "Views" },
      view("", "All"),
      view("true", "Waiting or failing now"),
    );
    patch(top, h("h1", {}, "Pods"), views);
    choose.show(offered, filters);
    patch(controls, chips(filters, [...offered.map(({ name }) => name), "search", "waiting", "continue"], link));
  }

  return {
    element: h("div", {}, h("header", { class: "toolbar" }, top, choose.element), controls, results),
    results,
    navigate(query) {
      filters = Object.fromEntries(query);
      setTitle(filters.waiting === "true" ? "Pods waiting or failing now" : "Pods");
      showControls();
    },
    async refresh(signal) {
      const page = await getPods(filters, signal);
      patch(results, pods(page, filters), pager(page, filters));
      if (schemas) return;
      // The pods do not wait for the menus, and the next refresh asks again.
      getSchemas(signal).then(
        (answer) => ((schemas = answer), showControls()),
        () => {},
      );
    },
  };
}

/** @returns {Menu[]} */
function menusOffered() {
  /** @param {Codes} [codes] */
  const choicesOf = (codes) =>
    Object.fromEntries((codes?.oneOf.map((each) => each.const) ?? []).toSorted().map((code) => [code, words(code)]));
  return [
    { name: "cause", label: "Cause", choices: { "": "Any cause", ...choicesOf(schemas?.CauseCode) } },
    { name: "finding", label: "Finding", choices: { "": "Any finding", ...choicesOf(schemas?.Code) } },
    { name: "severity", label: "Severity", choices: SEVERITIES },
    { name: "since", label: "Window", choices: { "": "Any time", ...WINDOWS } },
  ];
}

/**
 * @param {PodPage} page
 * @param {Query} filters
 */
function pods(page, filters) {
  if (!page.items.length) return h("div", { class: "card empty" }, nothing(page, filters));
  return podTable(page.items.toSorted(byUrgency), filters, page.asOf);
}

/** @param {PodSummary} item */
export const isFailing = ({ findings }) => findings.some((each) => each.active && isTrouble(each));

/**
 * Sorts pods that fail now first, and then those that wait.
 * @param {PodSummary} a
 * @param {PodSummary} b
 */
export function byUrgency(a, b) {
  const rank = (/** @type {PodSummary} */ item) => (isFailing(item) ? 0 : item.waiting ? 1 : 2);
  return rank(a) - rank(b);
}

/**
 * Why the list is empty.
 * @param {PodPage} page
 * @param {Query} filters
 */
function nothing(page, filters) {
  const names = Object.keys(filters).join();
  if (page.continue) return note("None of these pods matches, but older ones may.");
  if (!names) return note("No pod has been seen yet.");
  const isWell = names === "waiting" && filters.waiting === "true";
  return [
    note(isWell ? "No pod is seen waiting or failing now." : "No pod matches."),
    h("a", { href: listLink() }, "See all pods"),
  ];
}

/**
 * A finding's code and its cause's, each a link to the pods that have it.
 * @param {Finding[]} findings
 * @param {Query} filters What the links start from.
 */
export function codeLinks(findings, filters) {
  const pairs = findings.flatMap(({ code, cause }) => [[code, "finding"], ...(cause ? [[cause.code, "cause"]] : [])]);
  return Object.entries(Object.fromEntries(pairs)).map(([code, name]) =>
    h(
      "code",
      {},
      h("a", { class: "quiet", href: listLink({ ...filters, [String(name)]: code, continue: null }) }, code),
    ),
  );
}

/**
 * @param {PodSummary[]} items
 * @param {Query} filters What the links that narrow the list start from.
 * @param {string} asOf
 */
export function podTable(items, filters, asOf) {
  /** @type {(name: string, value: string) => HTMLElement} */
  const narrow = (name, value) =>
    h("a", { class: "quiet", href: listLink({ ...filters, [name]: value, continue: null }) }, value);

  /** @param {PodSummary} item */
  const identity = ({ pod }) => {
    const { namespace, workload } = pod;
    const href = workloadLink(namespace, workload);
    const owner = workload.name && [" · ", h("a", { class: "quiet", href }, `${workload.kind}/${workload.name}`)];
    return [
      h("a", { class: "pod", href: podLink(pod.uid) }, podName(pod)),
      namespace && h("small", {}, narrow("namespace", namespace), workload.kind !== "Pod" && owner),
    ];
  };

  /** @param {PodSummary} item */
  const verdict = ({ pod, findings, waiting, assessment }) => {
    const [current, over] = [true, false].map((wanted) =>
      findings.filter(({ id }) => assessment.current.includes(id) === wanted),
    );
    const [past] = (over ?? []).filter(isTrouble).toSorted(byRecency);
    const first = current?.find(isTrouble) ?? (waiting || past ? undefined : current?.[0]);
    const reason = current?.find(({ active, cause }) => active && cause)?.cause?.summary;
    const codes = codeLinks(findings, filters);
    const [gap] = assessment.gaps;
    const state =
      (assessment.unexplainedEnd && "The evidence does not say why a run ended") ||
      (gap && `No trouble is seen, but ${gapText(gap, asOf)}`) ||
      (past && (pod.stage ? "Nothing is wrong now" : "Nothing went wrong at its end")) ||
      "Nothing found";
    const earlier =
      past && past.code !== first?.code && h("small", {}, `Over, ${when(past, asOf)}: `, prose(past.summary));
    const details = [earlier, codes.length > 0 && h("small", { class: "codes" }, codes)];
    /** @type {(tone: string, sentence: string) => HTMLElement} */
    const led = (tone, sentence) =>
      h("div", { class: "led" }, glyph(tone, tone), h("div", {}, prose(sentence), details));
    if (first) return led(first.severity, first.summary);
    return waiting ? led("waiting", waitingFor(waiting) + (reason ? `: ${reason}` : "")) : [note(state), details];
  };

  return table(
    [
      { title: "Pod", cell: identity, style: "identity" },
      { title: "Verdict", cell: verdict, style: "wide" },
      { title: "State", cell: ({ pod }) => podState(pod), style: "detail unbroken" },
      { title: "Restarts", cell: ({ restarts }) => restarts, style: "detail number" },
      { title: "Node", cell: ({ pod }) => pod.node && narrow("node", pod.node), style: "detail" },
      { title: "Updated (UTC)", cell: ({ updated }) => dateAndClock(updated), style: "detail time" },
    ],
    items,
    ({ pod }) => ({ "data-key": pod.uid }),
  );
}

/**
 * @param {PodPage} page
 * @param {Query} filters
 */
function pager(page, filters) {
  return h(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    filters.continue && h("a", { href: listLink({ ...filters, continue: null }) }, "← Latest"),
    page.continue && h("a", { href: listLink({ ...filters, continue: page.continue }) }, "Older →"),
  );
}

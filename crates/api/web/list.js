// The list of pods. Its address holds the API's own filters, and the server does the searching.

import { getPods } from "./api.js";
import { h, patch } from "./dom.js";
import { dateAndClock } from "./format.js";
import { byRecency, gapText, isTrouble, when } from "./recency.js";
import { listLink, podLink, workloadLink } from "./routes.js";
import { glyph, note, podName, podState, setTitle, table, waitingFor } from "./widgets.js";

/** @import { Page, Query } from "./routes.js" */
/** @import { PodPage, PodSummary } from "./schema.js" */

const TYPING_PAUSE = 200;

const CHOICES = {
  severity: { "": "All pods", info: "With any finding", warning: "Warning or worse", critical: "Critical" },
  since: { "": "Any time", "15m": "Last 15 minutes", "1h": "Last hour", "24h": "Last 24 hours" },
};

/** @returns {Page} */
export function listPage() {
  /** @type {Query} */
  let filters = {};
  let typing = 0;
  const search = h("input", {
    id: "search",
    name: "search",
    type: "search",
    placeholder: "Search pods, namespaces, workloads and nodes",
    "aria-label": "Search",
    "aria-keyshortcuts": "/",
    autocomplete: "off",
    spellcheck: "false",
  });
  const menus = Object.entries(CHOICES).map(([name, choices]) => {
    const options = Object.entries(choices).map(([value, label]) => h("option", { value }, label));
    return h("select", { name, "aria-label": name }, options);
  });
  const fields = [search, ...menus];
  const form = h("div", { class: "filters", role: "search" }, fields);
  const results = h("div");
  const element = h("div", {}, h("h1", {}, "Pods"), form, results);

  form.addEventListener("input", () => {
    clearTimeout(typing);
    const chosen = Object.fromEntries(fields.map(({ name, value }) => [name, value.trim()]));
    const link = listLink({ ...filters, ...chosen, continue: null });
    typing = setTimeout(() => element.isConnected && location.replace(link), TYPING_PAUSE);
  });
  element.addEventListener("keydown", (event) => moveFocus(event, [search, ...results.querySelectorAll("a.pod")]));
  setTitle("Pods");

  return {
    element,
    navigate(query) {
      filters = Object.fromEntries(query);
      for (const field of fields) {
        const value = query.get(field.name) ?? "";
        if (field instanceof HTMLSelectElement && ![...field.options].some((option) => option.value === value)) {
          field.append(h("option", { value }, value));
        }
        if (field.value.trim() !== value) field.value = value;
      }
    },
    async refresh(signal) {
      const page = await getPods(filters, signal);
      patch(results, chips(filters), pods(page, filters), pager(page, filters));
    },
  };
}

/**
 * The arrow keys walk from the search box through the pods.
 * @param {KeyboardEvent} event
 * @param {Element[]} stops
 */
function moveFocus(event, stops) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const place = stops.findIndex((stop) => stop === event.target);
  const next = step && place >= 0 && stops[place + step];
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
}

/**
 * The filters that came by a link and have no field, each with a way to drop it.
 * @param {Query} filters
 */
function chips(filters) {
  const names = Object.keys(filters).filter((name) => !(name in CHOICES) && name !== "search" && name !== "continue");
  const chip = (/** @type {string} */ name) => {
    const href = listLink({ ...filters, [name]: null, continue: null });
    return h("a", { class: "chip", href, title: "Remove this filter" }, `${name}: ${filters[name]} ×`);
  };
  return h("p", { class: "chips" }, names.map(chip));
}

/**
 * @param {PodPage} page
 * @param {Query} filters
 */
function pods({ items, asOf }, filters) {
  if (!items.length) return note(Object.keys(filters).length ? "No pod matches." : "No pod has been seen yet.");
  /** @param {PodSummary} item */
  const isInTrouble = ({ waiting, findings }) =>
    Boolean(waiting) || findings.some((each) => each.active && isTrouble(each));
  return podTable(
    items.toSorted((a, b) => Number(isInTrouble(b)) - Number(isInTrouble(a))),
    filters,
    asOf,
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
    const codes = [...new Set(findings.map(({ code }) => code))].map((code) => h("code", {}, narrow("finding", code)));
    const [gap] = assessment.gaps;
    const state =
      (waiting && waitingFor(waiting)) ||
      (assessment.unexplainedEnd && "The evidence does not say why a run ended") ||
      (gap && `No trouble is seen, but ${gapText(gap, asOf)}`) ||
      (past && (pod.stage ? "Nothing is wrong now" : "Nothing went wrong at its end")) ||
      "Nothing found";
    const earlier = past && past.code !== first?.code && h("small", {}, `Over, ${when(past, asOf)}: ${past.summary}`);
    const details = [earlier, codes.length > 0 && h("small", {}, codes)];
    if (!first) return [note(state), details];
    return h("div", { class: "led" }, glyph(first.severity, first.severity), h("div", {}, first.summary, details));
  };

  return table(
    [
      { title: "Pod", cell: identity, style: "identity" },
      { title: "Verdict", cell: verdict, style: "wide" },
      { title: "State", cell: ({ pod }) => podState(pod), style: "minor unbroken" },
      { title: "Restarts", cell: ({ restarts }) => restarts, style: "minor number" },
      { title: "Node", cell: ({ pod }) => pod.node && narrow("node", pod.node), style: "minor" },
      { title: "Updated (UTC)", cell: ({ updated }) => dateAndClock(updated), style: "minor time" },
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

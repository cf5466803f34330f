// The report's tables: its workloads, and their sums by namespace or label.

import { h } from "../dom.js";
import { count, instant, seconds } from "../format.js";
import { codeLinks } from "../list.js";
import { prose } from "../prose.js";
import { when } from "../recency.js";
import { podLink, workloadLink } from "../routes.js";
import { glyph, note, section, table } from "../widgets.js";

/** @import { Query } from "../routes.js" */
/** @import { FleetReport, GroupHarm, Harm, WorkloadHarm } from "../schema.js" */
/** @import { Column } from "../widgets.js" */

const MOST_GROUPS = 10;

/**
 * The parts of harm. `sort` names each in the address.
 * @type {{ sort: string, title: string, field: Exclude<keyof Harm, "estimated">, meaning: string }[]}
 */
// prettier-ignore
const MEASURES = [
  { sort: "",        title: "Harm",          field: "scoreSeconds",       meaning: "The other columns, weighed and added up as one time." },
  { sort: "too-few", title: "Too few ready", field: "tooFewReadySeconds", meaning: "Time with too few ready pods." },
  { sort: "none",    title: "None ready",    field: "noneReadySeconds",   meaning: "The part of that with no ready pod." },
  { sort: "deaths",  title: "Deaths",        field: "deaths",             meaning: "Containers and pods that died with nobody asking." },
  { sort: "forced",  title: "Forced stops",  field: "forcedStops",        meaning: "Stops that ended in SIGKILL." },
  { sort: "starts",  title: "Lost starting", field: "lostStartSeconds",   meaning: "Time that pods lost to slow or failed starts." },
  { sort: "stops",   title: "Lost stopping", field: "lostStopSeconds",    meaning: "Time that pods lost to slow or failed stops." },
];
const BY_NAME = "name";

/** The choices of the menu that stands in for the table's head on a narrow screen. */
export const SORTS = Object.fromEntries(
  [...MEASURES, { sort: BY_NAME, title: "name" }].map(({ sort, title }) => [sort, `By ${title.toLowerCase()}`]),
);

/** @type {(harm: Harm, field: (typeof MEASURES)[number]["field"]) => string} */
function amount(harm, field) {
  const value = Math.round(harm[field]);
  if (!value) return "";
  const mark = field === "scoreSeconds" && harm.estimated ? "≈" : "";
  return mark + (field.endsWith("Seconds") ? seconds(value) : value.toLocaleString("en"));
}

/**
 * @param {(measure: (typeof MEASURES)[number], style: string) => HTMLElement | undefined} headOf
 * @returns {Column<{ harm: Harm }>[]}
 */
const harmColumns = (headOf) =>
  MEASURES.map((measure) => {
    const style = `detail number ${measure.sort ? "part" : "score"}`;
    return {
      title: measure.title,
      style,
      head: headOf(measure, style),
      cell: ({ harm }) => amount(harm, measure.field),
    };
  });

/**
 * @param {FleetReport} report
 * @param {Query} options
 * @param {(changes: Query) => string} link
 * @param {Query} filters What links to the list start from.
 */
export function ranking({ items, asOf, total }, options, link, filters) {
  const measure = MEASURES.find(({ sort }) => sort === options.sort);
  const chosen = options.sort === BY_NAME ? BY_NAME : (measure?.sort ?? "");
  const isReversed = options.order === "reverse";
  const field = measure?.field ?? "scoreSeconds";
  /** @param {WorkloadHarm} item */
  const keyOf = ({ namespace, workload }) => `${workload.name} ${namespace} ${workload.kind}`;
  /** @type {(a: WorkloadHarm, b: WorkloadHarm) => number} */
  const compare = (a, b) => (chosen === BY_NAME ? keyOf(a).localeCompare(keyOf(b)) : b.harm[field] - a.harm[field]);

  /** @type {(column: { sort: string, title: string, meaning?: string }, style?: string) => HTMLElement} */
  const head = ({ sort, title, meaning }, style) => {
    const direction = sort === chosen && (isReversed === (sort === BY_NAME) ? "descending" : "ascending");
    const href = link({ sort, order: sort === chosen && !isReversed ? "reverse" : null });
    return h("th", { scope: "col", class: style, "aria-sort": direction }, h("a", { href, title: meaning }, title));
  };

  /** @param {WorkloadHarm} item */
  const identity = ({ namespace, workload, pods }) => [
    h("a", { class: "ranked", href: workloadLink(namespace, workload) }, `${workload.kind}/${workload.name}`),
    h("small", {}, h("a", { class: "quiet", href: link({ namespace }) }, namespace), ` · ${count(pods, "pod")}`),
  ];

  /** @type {Column<WorkloadHarm>[]} */
  const columns = [
    { title: "Workload", style: "identity", head: head({ sort: BY_NAME, title: "Workload" }), cell: identity },
    { title: "Main cause", style: "wide", cell: (item) => cause(item, asOf, filters) },
    ...harmColumns(head),
  ];
  const sorted = items.toSorted((a, b) => (isReversed ? compare(b, a) : compare(a, b)));
  const meanings = MEASURES.map(({ title, meaning }) => h("li", {}, h("b", {}, `${title}: `), meaning));
  return h(
    "section",
    { class: "ranking", "aria-label": "Ranking" },
    table(columns, sorted, (item) => ({ "data-key": keyOf(item) })),
    h(
      "details",
      { class: "note" },
      h("summary", {}, "What the columns count"),
      h("ul", {}, meanings, total.estimated && h("li", {}, "≈ marks harm that is partly estimated.")),
    ),
  );
}

/**
 * @param {WorkloadHarm} item
 * @param {string} asOf
 * @param {Query} filters
 */
function cause({ finding, pod, harm }, asOf, filters) {
  if (!finding) {
    const wasShort = harm.tooFewReadySeconds > harm.lostStartSeconds;
    return note(`No finding: its pods were ${wasShort ? "replaced or briefly unready" : "slow to start or stop"}.`);
  }
  const { severity, summary, fix, active, id } = finding;
  // The finding may be a later one of its kind, if the window ends in the past.
  const isWithin = instant(finding.end ?? finding.time) <= instant(asOf);
  const tags = [
    isWithin && (active ? h("b", {}, "Happening now") : `Last seen ${when(finding, asOf)}`),
    finding.count > 1 && `${finding.count.toLocaleString("en")} times`,
    [finding.confidence, finding.cause?.confidence].includes("inferred") && "inferred",
    pod && h("a", { href: podLink(pod.uid, { finding: id }) }, "Evidence"),
  ];
  return h(
    "div",
    { class: "led" },
    glyph(severity, severity),
    h(
      "div",
      {},
      prose(summary),
      h(
        "small",
        { class: "codes" },
        tags.map((tag) => tag && h("span", {}, tag)),
        codeLinks([finding], filters),
      ),
      h("details", {}, h("summary", {}, "Fix"), prose(fix)),
    ),
  );
}

/**
 * @param {FleetReport} report
 * @param {(changes: Query) => string} link
 */
export function groupsSection({ groups, groupBy }, link) {
  if (groups.length < 2 && !groupBy) return undefined;
  /** @param {GroupHarm} group */
  const narrow = ({ name }) => {
    const changes = groupBy ? { labelSelector: name ? `${groupBy}=${name}` : `!${groupBy}` } : { namespace: name };
    return h("a", { href: link(changes) }, name ?? "(none)");
  };
  /** @type {Column<GroupHarm>[]} */
  const columns = [
    { title: groupBy ?? "Namespace", style: "wide", cell: narrow },
    { title: "Workloads", style: "detail number", cell: ({ harmedWorkloads }) => harmedWorkloads },
    ...harmColumns(() => undefined),
  ];
  return section(
    `By ${groupBy ?? "namespace"}`,
    table(columns, groups.slice(0, MOST_GROUPS)),
    groups.length > MOST_GROUPS && note(`And ${groups.length - MOST_GROUPS} more with less harm.`),
  );
}

// Small pieces that several pages use.

import { h, printable } from "./dom.js";
import { seconds, words } from "./format.js";
import { listLink } from "./routes.js";

/** @import { Attributes, Child, Children } from "./dom.js" */
/** @import { Pod, Wait } from "./schema.js" */

/** @param {string} subject */
export function setTitle(subject) {
  document.title = `${printable(subject)} · podvitals`;
}

/**
 * A shape that tells a kind of thing apart without its colour.
 * @param {string} tone
 * @param {string} [meaning] For screen readers, where the text beside it does not say the same.
 */
export function glyph(tone, meaning) {
  return h("span", {
    class: "glyph",
    "data-tone": tone,
    role: meaning && "img",
    "aria-label": meaning,
    title: meaning,
  });
}

/** @type {(tone: string, text: string) => HTMLElement} */
export const badge = (tone, text) => h("span", { class: "badge", "data-tone": tone }, glyph(tone), h("span", {}, text));

/**
 * @param {string} namespace
 * @param {string} name
 */
export function heading(namespace, name) {
  return h("h1", {}, namespace && [h("a", { href: listLink({ namespace }) }, namespace), h("i", {}, "/")], name);
}

/** @param {Wait} wait */
export const waitingFor = (wait) => `Waiting ${seconds(wait.seconds)} for ${wait.on}`;

/**
 * A pod's name, or what stands for it while it has none.
 * @param {Pod} pod
 */
export const podName = (pod) => pod.name || (pod.workload.name ? `${pod.workload.kind}/${pod.workload.name}` : pod.uid);

/**
 * The stage that a pod is in, or how it ended.
 * @param {Pod} pod
 */
export const podState = (pod) => words(pod.stage ?? (pod.removed ? "deleted" : pod.phase.toLowerCase()));

/**
 * @param {string} title
 * @param {Children} children
 */
export const section = (title, ...children) => h("section", { "aria-label": title }, h("h2", {}, title), children);

/**
 * Labelled values. Those without a value are left out.
 * @param {Record<string, Child>} entries
 */
export function facts(entries) {
  const known = Object.entries(entries).filter(([, value]) => value || value === 0);
  const pairs = known.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value)));
  return h("dl", { class: "facts" }, pairs);
}

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child} cell
 * @property {string} [style] Classes: `number`, `time`, `wide`, and `minor` for what a narrow screen drops. With a
 *   column of class `detail`, a narrow screen shows each row as a block, and that column's title beside its value.
 * @property {HTMLElement} [head] Its `th`, if that is more than the title.
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {(row: Row) => Attributes} [attributesOf]
 */
export function table(columns, rows, attributesOf) {
  const head = columns.map(({ title, style, head: own }) => own ?? h("th", { scope: "col", class: style }, title));
  const cells = (/** @type {Row} */ row) =>
    columns.map(({ title, cell, style }) => h("td", { class: style, "data-title": title }, cell(row)));
  const body = rows.map((row) => h("tr", attributesOf?.(row), cells(row)));
  return h("div", { class: "card scrolls" }, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)));
}

/** @param {Children} children */
export const note = (...children) => h("p", { class: "note" }, children);

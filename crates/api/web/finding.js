// A finding as a card: one sentence that opens to the cause, the evidence, the last words and the fix.

import { h } from "./dom.js";
import { when } from "./recency.js";
import { badge, glyph } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { Finding } from "./schema.js" */

/**
 * @param {Finding} finding
 * @param {{ open: boolean, asOf: string, times?: number, links?: Child }} options `times` counts it and its repeats.
 */
export function findingCard(finding, { open, asOf, times = finding.count, links }) {
  const { severity, summary, confidence, settled, fix, cause, patch, lastWords } = finding;
  const tags = [
    when(finding, asOf),
    times > 1 && `${times} times`,
    [confidence, cause?.confidence].includes("inferred") && "inferred",
    !settled && "may change",
  ];
  return h(
    "details",
    { class: "card finding", "data-key": kindOf(finding), "data-tone": severity, open },
    headline(badge(severity, severity), summary, tags, codesOf(finding)),
    cause && h("p", { class: "cause" }, h("b", {}, "Cause: "), cause.summary),
    h(
      "div",
      { class: "grounds" },
      h("div", {}, evidence(finding.evidence), lastWords && quoted("last-words", "Last words", lastWords.join("\n"))),
      h(
        "div",
        { class: "fix" },
        h("b", {}, "Fix: "),
        withCode(fix),
        patch != null && quoted("patch", "As a patch of the pod, or of its template", JSON.stringify({ spec: patch })),
      ),
      h("p", { class: "links" }, links),
    ),
  );
}

/**
 * A finding's code, and after a slash its cause's.
 * @param {Finding} finding
 */
const codesOf = ({ code, cause }) => (cause ? `${code}/${cause.code}` : code);

/**
 * What a finding shares with its repeats.
 * @param {Finding} finding
 */
export const kindOf = (finding) => `${codesOf(finding)}/${finding.container}`;

/**
 * Text to read or copy as it is.
 * @type {(style: string, caption: string, text: string) => HTMLElement}
 */
const quoted = (style, caption, text) =>
  h("figure", { class: `quoted ${style}` }, h("figcaption", {}, caption), h("pre", {}, text));

/**
 * Sets what stands between backticks as code.
 * @param {string} text
 */
const withCode = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));

/**
 * What a card shows while it is closed.
 * @param {Child} lead
 * @param {string} sentence
 * @param {Child[]} tags Empty ones are left out.
 * @param {string} code
 */
export function headline(lead, sentence, tags, code) {
  const spans = tags.map((tag) => tag && h("span", {}, tag));
  const trailer = h("span", { class: "tags" }, spans, h("code", {}, code));
  return h("summary", {}, lead, h("span", { class: "sentence" }, sentence), trailer);
}

/**
 * Lines of evidence, with the offsets that some begin with lined up.
 * @param {string[]} lines
 */
export function evidence(lines) {
  const items = lines.map((line) => {
    const [, offset, text = line] = /^\s*([+-]\d\S*) {2}(.*)$/s.exec(line) ?? [];
    return h("li", {}, offset && h("span", { class: "offset" }, offset), h("span", {}, text));
  });
  return h("ul", { class: "evidence", "aria-label": "Evidence" }, items);
}

/**
 * A card of one line.
 * @param {string} tone
 * @param {Child} sentence
 * @param {Child} [trailer]
 */
export function banner(tone, sentence, trailer) {
  const parts = [glyph(tone), h("span", { class: "sentence" }, sentence), h("span", { class: "tags" }, trailer)];
  return h("p", { class: "card banner", "data-tone": tone }, parts);
}

/** The line between what is so now and what is over. */
export const overHeading = () => h("h2", { class: "over" }, "Earlier, and over");

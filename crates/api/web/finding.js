// A finding as a card: one sentence that opens to the evidence and the fix.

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
  const { severity, summary, code, container, confidence, settled, fix } = finding;
  const tags = [
    when(finding, asOf),
    times > 1 && `${times} times`,
    confidence === "inferred" && confidence,
    !settled && "may change",
  ];
  return h(
    "details",
    { class: "card finding", "data-key": `${code}/${container}`, "data-tone": severity, open },
    headline(badge(severity, severity), summary, tags, code),
    h(
      "div",
      { class: "grounds" },
      evidence(finding.evidence),
      h("p", { class: "fix" }, h("b", {}, "Fix: "), withCode(fix)),
      h("p", { class: "links" }, links),
    ),
  );
}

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

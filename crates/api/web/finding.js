// A finding as a card: one sentence that opens to the cause, the evidence, the last words and the fix.

import { h } from "./dom.js";
import { patchBlocks } from "./fix.js";
import { prose } from "./prose.js";
import { when } from "./recency.js";
import { badge, glyph } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { Target } from "./fix.js" */
/** @import { Finding } from "./schema.js" */

const CONFIDENCE = {
  observed: "The kernel or Kubernetes showed it",
  inferred: "It follows from what the kernel and Kubernetes showed",
};

/**
 * @typedef {object} CardOptions
 * @property {boolean} open
 * @property {string} asOf
 * @property {number} [times] Counts it and its repeats.
 * @property {Child} [links]
 * @property {Target} [target] What its patch is for.
 * @property {boolean} [isOver] It no longer says how things are.
 */

/**
 * @param {Finding} finding
 * @param {CardOptions} options
 */
export function findingCard(finding, { open, asOf, times = finding.count, links, target, isOver }) {
  const { severity, summary, settled, fix, cause, patch, lastWords } = finding;
  const confidence = [finding.confidence, cause?.confidence].includes("inferred") ? "inferred" : "observed";
  const tags = [
    [times > 1 && (!finding.active || finding.exitCode != null) && "last ", when(finding, asOf)],
    times > 1 && `${times.toLocaleString("en")} times`,
    isOver && severity !== "info" && `was ${severity}`,
    (cause || confidence === "inferred") && h("abbr", { title: CONFIDENCE[confidence] }, cause && "cause ", confidence),
    !settled && "may change",
  ];
  // The sentence ends with its cause, which is what the reader came for.
  const split =
    cause && summary.toLowerCase().endsWith(cause.summary.toLowerCase()) ? summary.length - cause.summary.length : 0;
  const sentence = split
    ? [
        h("span", { class: "effect" }, prose(summary.slice(0, split))),
        h("span", { class: "because" }, prose(summary.slice(split))),
      ]
    : summary;
  const tone = isOver ? "over" : severity;
  return h(
    "details",
    { class: "card finding", "data-key": kindOf(finding), "data-tone": tone, open },
    headline(badge(tone, tone), sentence, tags, codesOf(finding)),
    cause && !split && h("p", { class: "cause" }, h("b", {}, "Cause: "), prose(cause.summary)),
    h(
      "div",
      { class: "grounds" },
      h(
        "div",
        { class: "shown" },
        evidence(finding.evidence),
        lastWords && quotation(lastWords),
        h("p", { class: "links", "data-key": "links" }, links),
      ),
      h("div", { class: "fix" }, h("b", {}, "Fix: "), prose(fix), patch != null && patchBlocks(patch, target)),
    ),
  );
}

/**
 * A finding's code, and after a slash its cause's.
 * @param {Finding} finding
 */
const codesOf = ({ code, cause }) => (cause ? `${code}/${cause.code}` : code);

/**
 * What a finding shares with its repeats. Another exit code is another failure.
 * @param {Finding} finding
 */
export const kindOf = (finding) => [codesOf(finding), finding.container, finding.exitCode].join("/");

/**
 * The box opens at its end, where the last line is.
 * @param {string[]} lines
 */
function quotation(lines) {
  const text = h("div", { tabindex: 0, role: "group", "aria-label": "Last words" }, h("pre", {}, lines.join("\n")));
  return h("figure", { class: "last-words" }, h("figcaption", {}, "Last words"), text);
}

/** @param {Child} text */
const sentenceOf = (text) => h("span", { class: "sentence" }, typeof text === "string" ? prose(text) : text);

/**
 * What a card shows while it is closed.
 * @param {Child} lead
 * @param {Child} sentence
 * @param {Child[]} tags Empty ones are left out.
 * @param {string} code
 */
export function headline(lead, sentence, tags, code) {
  const spans = tags.map((tag) => tag && h("span", {}, tag));
  const trailer = h("span", { class: "tags" }, spans, h("code", {}, code));
  return h("summary", {}, lead, sentenceOf(sentence), trailer);
}

/**
 * Lines of evidence, with the offsets that some begin with lined up.
 * @param {string[]} lines
 */
export function evidence(lines) {
  const items = lines.map((line) => {
    const [, offset, text = line] = /^\s*([+-]\d\S*) {2}(.*)$/s.exec(line) ?? [];
    return h("li", {}, offset && h("span", { class: "offset" }, offset), h("span", {}, prose(text)));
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
  const parts = [glyph(tone), sentenceOf(sentence), h("span", { class: "tags" }, trailer)];
  return h("p", { class: "card banner", "data-tone": tone }, parts);
}

/** The line between what is so now and what is over. */
export const overHeading = () => h("h2", { class: "over" }, "Earlier, and over");

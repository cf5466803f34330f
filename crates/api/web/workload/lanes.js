// A rollout's old and new pods side by side.

import { flattened, stacked } from "../chart/model.js";
import { h } from "../dom.js";
import { duration, instant, seconds, words } from "../format.js";
import { podLink } from "../routes.js";
import { facts } from "../widgets.js";

/** @import { Item, Lane, Model } from "../chart/model.js" */
/** @import { Rollout, RolloutPod } from "../schema.js" */

export const MOST_LANES = 60;
/** Among this many pods or fewer, the slowest is plain to see. */
const FEW = 4;

/**
 * The seconds that a pod took to be ready or gone, or has taken so far.
 * @param {RolloutPod} pod
 */
export function took({ tookSeconds, steps }) {
  const waits = steps.filter(({ stage }) => stage !== "ready");
  return tookSeconds ?? waits.reduce((sum, { start, end }) => sum + instant(end) - instant(start), 0) / 1000;
}

/** @param {RolloutPod[]} pods */
const slowestFirst = (pods) =>
  pods
    .map((pod) => ({ pod, length: took(pod) }))
    .sort((a, b) => b.length - a.length)
    .map(({ pod }) => pod);

/** @param {Rollout} rollout */
export const slowestOf = ({ pods }) => (pods.length > FEW ? slowestFirst(pods)[0] : undefined);

/**
 * How long it took, as the words that follow its name.
 * @param {RolloutPod} pod
 */
export function outcome(pod) {
  const goal = pod.side === "new" ? "ready" : "gone";
  return pod.tookSeconds === null
    ? `not ${goal} after ${seconds(took(pod))}`
    : `${goal} in ${seconds(pod.tookSeconds)}`;
}

/**
 * @param {Rollout} rollout
 * @param {string} asOf
 * @returns {Model}
 */
export function modelOf(rollout, asOf) {
  const extent = { start: instant(rollout.start), end: instant(rollout.end ?? asOf) };
  const [shown, slowest] = [new Set(slowestFirst(rollout.pods).slice(0, MOST_LANES)), slowestOf(rollout)];
  const others = rollout.pods.filter((pod) => shown.has(pod) && pod !== slowest).map((pod) => lane(pod, false));
  const lanes = slowest ? [lane(slowest, true), ...others] : others;
  return { extent, opening: extent, lanes, overview: flattened(lanes) };
}

/**
 * @param {RolloutPod} pod
 * @param {boolean} isSlowest
 * @returns {Lane}
 */
function lane(pod, isSlowest) {
  const { uid, name, side, steps, tookSeconds } = pod;
  /** @type {Item[]} */
  const items = steps.map((step) => {
    const [start, end] = [instant(step.start), instant(step.end)];
    const label = `${words(step.stage)} ${duration(end - start)}`;
    const details = () => [h("b", {}, label), facts({ pod: name })];
    const key = `${uid}/${step.start}/${step.stage}`;
    return { key, tone: step.stage, start, end, label, brief: words(step.stage), details };
  });
  // The end of the name is what tells siblings apart, so a narrow lane cuts what comes before it.
  const cut = Math.max(name.lastIndexOf("-"), 0);
  const parts = [name.slice(0, cut), name.slice(cut)].map((part) => h("span", {}, part));
  const title = [
    h("a", { class: "pod-name", href: podLink(uid), title: name, "aria-label": name }, parts),
    h("small", {}, side, tookSeconds !== null && `, ${outcome(pod)}`),
    isSlowest && h("mark", {}, "slowest"),
  ];
  return { key: uid, title, rows: stacked(items) };
}

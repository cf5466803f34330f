// Where a rollout's time went, and its old and new pods side by side.

import { flattened, stacked } from "../chart/model.js";
import { h } from "../dom.js";
import { banner } from "../finding.js";
import { dateAndClock, duration, instant, seconds, words } from "../format.js";
import { podLink, workloadLink } from "../routes.js";
import { facts, note, section, waitingFor } from "../widgets.js";

/** @import { Item, Lane, Model } from "../chart/model.js" */
/** @import { Rollout, RolloutPod, WorkloadReport } from "../schema.js" */

/** How many pods get a lane, and how many of those that hold a rollout up are named. */
const MOST = { lanes: 60, holders: 3 };

/**
 * @param {WorkloadReport} report
 * @param {Rollout} rollout
 */
export function rolloutSection({ namespace, workload, rollouts }, rollout) {
  const { state, start, previous, lowestAvailable, lowestAt, mostPods, pods } = rollout;
  const tabs = rollouts.map((each) => {
    const href = workloadLink(namespace, workload, { rollout: each.start });
    const current = each === rollout && "true";
    return h("a", { class: "chip", href, "aria-current": current }, `${each.revision} · ${seconds(each.seconds)}`);
  });
  const holders = pods.filter(({ waiting, finding }) => waiting ?? finding).slice(0, MOST.holders);
  return section(
    "Rollout",
    h("nav", { class: "chips", "aria-label": "Revisions" }, tabs),
    holders.map(({ uid, name, waiting, finding }) => {
      const sentence = finding?.summary ?? (waiting && waitingFor(waiting));
      return banner(finding?.severity ?? "waiting", sentence, h("a", { href: podLink(uid) }, name));
    }),
    h(
      "div",
      { class: "card padded" },
      facts({
        state: words(state),
        replaces: previous,
        started: `${dateAndClock(start)} UTC`,
        [rollout.end ? "took" : "so far"]: seconds(rollout.seconds),
        "fewest available":
          previous &&
          lowestAvailable !== null &&
          `${lowestAvailable}, after ${duration(instant(lowestAt) - instant(start))}`,
        "most pods": mostPods,
      }),
      breakdown(rollout),
    ),
    pods.length > MOST.lanes && note(`The timeline shows the slowest ${MOST.lanes} of ${pods.length} pods.`),
  );
}

/** @param {Rollout} rollout */
function breakdown({ waits, seconds: total }) {
  const parts = waits.map(({ stage, seconds: length }) => {
    const bar = h("span", { class: "bar", "data-tone": stage ?? "idle", style: `width:${(100 * length) / total}%` });
    return h(
      "li",
      {},
      h("span", {}, stage ? words(stage) : "between pods"),
      h("span", { class: "offset" }, seconds(length)),
      bar,
    );
  });
  return h("ul", { class: "breakdown", "aria-label": "Where the time went" }, parts);
}

/**
 * @param {WorkloadReport} report
 * @param {Rollout} rollout
 * @returns {Model}
 */
export function modelOf(report, rollout) {
  const extent = { start: instant(rollout.start), end: instant(rollout.end ?? report.asOf) };
  const took = (/** @type {RolloutPod} */ pod) => pod.tookSeconds ?? rollout.seconds;
  const slowest = new Set(rollout.pods.toSorted((a, b) => took(b) - took(a)).slice(0, MOST.lanes));
  const lanes = rollout.pods.filter((pod) => slowest.has(pod)).map((pod) => lane(pod, report.workload.name));

  return { extent, opening: extent, lanes, overview: flattened(lanes) };
}

/**
 * @param {RolloutPod} pod
 * @param {string} workload
 * @returns {Lane}
 */
function lane({ uid, name, side, steps, tookSeconds }, workload) {
  /** @type {Item[]} */
  const items = steps.map((step) => {
    const [start, end] = [instant(step.start), instant(step.end)];
    const label = `${words(step.stage)} ${duration(end - start)}`;
    const details = () => [h("b", {}, label), facts({ pod: name })];
    const key = `${uid}/${step.start}/${step.stage}`;
    return { key, tone: step.stage, start, end, label, brief: words(step.stage), details };
  });
  // The end of the name is what tells siblings apart.
  const shortName = name.startsWith(`${workload}-`) ? `…${name.slice(workload.length)}` : name;
  const took = tookSeconds != null && `, ${side === "new" ? "ready" : "gone"} in ${seconds(tookSeconds)}`;
  const title = [h("a", { href: podLink(uid), title: name }, shortName), h("small", {}, side, took)];
  return { key: uid, title, rows: stacked(items) };
}

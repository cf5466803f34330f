// One rollout: what it changed, where its time went, and what holds it up.

import { h } from "../dom.js";
import { banner } from "../finding.js";
import { MINUTE, age, dateAndClock, duration, instant, seconds, words } from "../format.js";
import { prose } from "../prose.js";
import { podLink, workloadLink } from "../routes.js";
import { facts, note, section, waitingFor } from "../widgets.js";
import { templateChanges, usualPod } from "./changes.js";
import { keyed } from "./keys.js";
import { MOST_LANES, outcome, slowestOf } from "./lanes.js";

/** @import { Rollout, WorkloadReport } from "../schema.js" */

/**
 * A rollout in an address: its start, since a rollback repeats a revision, and its revision.
 * @typedef {{ rollout: string | null, revision: string | null }} Wanted
 */

/** How many of the pods that hold a rollout up are named. */
const MOST_HOLDERS = 3;

/**
 * @param {Rollout} rollout
 * @returns {Wanted}
 */
export const queryFor = ({ start, revision }) => ({ rollout: start, revision });

/**
 * The rollout that an address names, or the latest if it names none. A start moves when pods are reported late or expire.
 * @param {Rollout[]} rollouts
 * @param {Wanted} wanted
 */
export function findRollout(rollouts, { rollout: start, revision }) {
  if (!start) return rollouts[0];
  const time = instant(start);
  /** @param {Rollout} each */
  const distance = (each) => Math.max(instant(each.start) - time, each.end ? time - instant(each.end) : 0, 0);
  const near = rollouts.filter((each) => each.revision === revision && distance(each) <= MINUTE);
  return rollouts.find((each) => instant(each.start) === time) ?? near.toSorted((a, b) => distance(a) - distance(b))[0];
}

/**
 * @param {WorkloadReport} report
 * @param {Rollout | undefined} rollout Undefined if the address names one that is not on record.
 */
export function rolloutSection(report, rollout) {
  const { namespace, workload, rollouts, asOf } = report;
  const tabs = rollouts.map((each) => {
    const href = workloadLink(namespace, workload, queryFor(each));
    const name = each.number ? `revision ${each.number}` : each.revision;
    const attributes = { class: "chip", href, "data-key": each.start, "aria-current": each === rollout && "true" };
    return h("a", attributes, `${name} · ${age(instant(asOf) - instant(each.start))} ago`);
  });
  const unknown = `The rollout that this link names is not on record${rollouts.length ? ". These are." : "."}`;
  return section(
    "Rollout",
    !rollout && keyed("unknown", banner("warning", unknown)),
    h("nav", { class: "chips", "aria-label": "Revisions" }, tabs),
    rollout && details(rollout, rollouts),
  );
}

/**
 * @param {Rollout} rollout
 * @param {Rollout[]} rollouts
 */
function details(rollout, rollouts) {
  const { state, start, previous, lowestAvailable, lowestAt, mostPods, killedPods, pods } = rollout;
  const holders = pods.filter(({ waiting, finding }) => waiting ?? finding).slice(0, MOST_HOLDERS);
  const slowest = slowestOf(rollout);
  const replaced = rollouts.find(({ revision }) => revision === previous)?.number;
  return [
    holders.map(({ uid, name, waiting, finding }) => {
      const sentence = prose(finding?.summary ?? (waiting ? waitingFor(waiting) : ""));
      return keyed(uid, banner(finding?.severity ?? "waiting", sentence, h("a", { href: podLink(uid) }, name)));
    }),
    h(
      "div",
      { class: "card padded", "data-key": "rollout" },
      facts({
        state: words(state),
        replaces: replaced ? `revision ${replaced}` : previous,
        started: `${dateAndClock(start)} UTC`,
        [rollout.end ? "took" : "so far"]: seconds(rollout.seconds),
        "fewest available":
          previous &&
          lowestAvailable !== null &&
          `${lowestAvailable}, after ${duration(instant(lowestAt) - instant(start))}`,
        "most pods": mostPods,
        "ended by SIGKILL": killedPods || null,
        "slowest pod": slowest && [h("a", { href: podLink(slowest.uid) }, slowest.name), `, ${outcome(slowest)}`],
      }),
      h("div", { class: "rollout-parts" }, templateChanges(rollout), breakdown(rollout), usualPod(rollout, rollouts)),
    ),
    pods.length > MOST_LANES && note(`The timeline shows the slowest ${MOST_LANES} of ${pods.length} pods.`),
  ];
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
  const title = "Where the time went";
  return (
    parts.length > 0 && h("div", {}, h("h3", {}, title), h("ul", { class: "breakdown", "aria-label": title }, parts))
  );
}

// What only other pods can tell of this one: what changed, why it was deleted, whether it died alone, and who its
// peer in another namespace is. The page stands without any of it.

import { getServices, getWorkload } from "../api.js";
import { h } from "../dom.js";
import { banner } from "../finding.js";
import { MINUTE, SECOND, count, dateAndClock, instant } from "../format.js";
import { isTrouble } from "../recency.js";
import { listLink, workloadLink } from "../routes.js";
import { regressionCard } from "../workload/changes.js";
import { keyed } from "../workload/keys.js";

/** @import { Pod, Regression, ServiceSummary, Timeline, WorkloadReport } from "../schema.js" */

/** A workload's answer costs far more than a pod's, so it is asked for this seldom. */
const INTERVAL = MINUTE;
/** The first drawing waits this long for it, so that the page does not jump. */
const HEAD_START = SECOND;
const MOST_PEERS = 3;

export class Context {
  /** @type {WorkloadReport | undefined} */
  #report;
  /** @type {{ peer: string, service: ServiceSummary }[]} */
  #peers = [];
  #asked = { about: "", at: 0 };
  #onAnswer;

  /** @param {() => void} onAnswer */
  constructor(onAnswer) {
    this.#onAnswer = onAnswer;
  }

  /**
   * Asks anew if the pod's trouble has changed, or the last answer is old.
   * @param {Timeline} timeline
   * @param {AbortSignal} signal
   * @param {boolean} isFirst
   */
  async follow(timeline, signal, isFirst) {
    const { pod, findings } = timeline;
    const about = [
      pod.deleted,
      ...new Set(findings.filter(isTrouble).map(({ code }) => code)),
      isFailing(timeline) || "",
    ].join("");
    if (!about || !pod.workload.name) return;
    if (about === this.#asked.about && performance.now() - this.#asked.at < INTERVAL) return;
    this.#asked = { about, at: performance.now() };
    const answer = Promise.allSettled([
      getWorkload(pod.namespace, pod.workload, signal),
      foreignPeers(timeline, signal),
    ]).then(([report, peers]) => {
      if (signal.aborted) this.#asked.about = "";
      if (report.status === "fulfilled") this.#report = report.value;
      if (peers.status === "fulfilled") this.#peers = peers.value;
      this.#onAnswer();
    });
    if (isFirst) await Promise.race([answer, new Promise((resolve) => setTimeout(resolve, HEAD_START))]);
  }

  /** @param {Timeline} timeline */
  cards(timeline) {
    const [{ pod }, report] = [timeline, this.#report];
    const peers = this.#peers.map(({ peer, service: { namespace, name } }) => {
      const link = h("a", { href: listLink({ namespace, service: name }) }, "Its pods");
      const isBare = peer === name;
      const sentence = isBare
        ? `A Service ${name} exists in another namespace. Its name from ${pod.namespace} is ${name}.${namespace}.`
        : `${peer} is the Service ${name} in the namespace ${namespace}.`;
      return keyed(`peer/${peer}/${namespace}`, banner("info", sentence, link));
    });
    if (!report) return peers;
    const { regression } = report;
    const incident = report.incidents.find(({ pods }) => pods.some(({ uid }) => uid === pod.uid));
    return [
      regression && isFailing(timeline) && isAbout(regression, pod) && regressionCard(report),
      incident && banner("info", `Not alone: ${incident.summary}.`, dateAndClock(incident.start)),
      peers,
      deletion(report, pod),
    ];
  }
}

/** @param {Timeline} timeline */
function isFailing({ pod, findings, assessment }) {
  return !pod.deleted && findings.some((finding) => isTrouble(finding) && assessment.current.includes(finding.id));
}

/** @type {(regression: Regression, pod: Pod) => boolean} */
const isAbout = ({ revision, pod: name }, pod) =>
  (revision?.hash ?? null) === pod.revision && (Boolean(pod.stage) || name === pod.name);

/**
 * @param {WorkloadReport} report
 * @param {Pod} pod
 */
function deletion({ deletions, rollouts, namespace, workload }, { uid }) {
  const summary = deletions.find(({ pod }) => pod === uid)?.summary;
  if (!summary) return null;
  const replaced = rollouts.filter(({ pods }) => pods.some((pod) => pod.uid === uid && pod.side === "old"));
  const [rollout] = replaced.toSorted((a, b) => instant(b.start) - instant(a.start));
  const old = rollout?.pods.filter(({ side }) => side === "old").length ?? 0;
  const killed = rollout?.killedPods
    ? ` ${rollout.killedPods} of its ${count(old, "old pod")} had to be stopped by SIGKILL.`
    : "";
  const link =
    rollout && h("a", { href: workloadLink(namespace, workload, { rollout: rollout.start }) }, "That rollout");
  return keyed("deletion", banner("deletion", `Deleted ${summary}.${killed}`, link));
}

/**
 * No finding names a Service of another namespace, so it is looked up with the reader's own rights.
 * @param {Timeline} timeline
 * @param {AbortSignal} signal
 */
async function foreignPeers({ pod, findings }, signal) {
  const peers = new Set(findings.flatMap(({ active, origin, peer }) => (active && !origin && peer) || []));
  const found = [...peers].slice(0, MOST_PEERS).map(async (peer) => {
    const query = serviceQuery(peer);
    const { items } = query ? await getServices(query, signal) : { items: [] };
    return items.some(({ namespace }) => namespace === pod.namespace)
      ? []
      : items.slice(0, MOST_PEERS).map((service) => ({ peer, service }));
  });
  return (await Promise.all(found)).flat();
}

/** @param {string} peer An address with its port, or a DNS name. */
function serviceQuery(peer) {
  const [, v4, v6] = /^(?:([\d.]+)|\[(.+)\]):\d+$/.exec(peer) ?? [];
  if (v4 ?? v6) return { address: v4 ?? v6 };
  const [name, namespace, zone = "svc"] = peer.split(".");
  // `api.stripe.com` is no Service `api`, even if there is a namespace `stripe`.
  return zone === "svc" ? { name, namespace } : undefined;
}

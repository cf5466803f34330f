// Which pod a page is about.

import { h } from "../dom.js";
import { SECOND, dateAndClock, instant, seconds } from "../format.js";
import { listLink, workloadLink } from "../routes.js";
import { facts, heading, podName, podState } from "../widgets.js";

/** @import { Timeline } from "../schema.js" */

/** @param {Timeline} timeline */
export function header(timeline) {
  const { pod, asOf, runs } = timeline;
  const { namespace, workload, node, clockOffsetSeconds: offset } = pod;
  /** @param {string | null | undefined} time */
  const ago = (time) => {
    if (!time) return null;
    const age = Math.max(0, Math.round((instant(asOf) - instant(time)) / SECOND));
    return h("span", { title: time }, `${seconds(age)} ago`);
  };
  const owner = h("a", { href: workloadLink(namespace, workload) }, `${workload.kind}/${workload.name}`);
  const attempts = new Map(runs.map(({ container, attempt }) => [container, attempt]));
  const services = (pod.services ?? []).map((service) => h("a", { href: listLink({ namespace, service }) }, service));
  return h(
    "header",
    { class: "subject" },
    heading(namespace, podName(pod)),
    h("button", { "data-action": "download", title: "For podvitals replay, or a bug report" }, "Download recording"),
    facts({
      state: podState(pod),
      "containers ready": readyCount(timeline),
      restarts: runs.length ? [...attempts.values()].reduce((sum, attempt) => sum + attempt, 0) : null,
      workload: workload.name && owner,
      revision: pod.revision,
      services: services.length > 0 && services.map((link, index) => [index > 0 && ", ", link]),
      node: node && h("a", { href: listLink({ node }) }, node),
      QoS: pod.qos,
      created: ago(pod.created),
      deleted: ago(pod.deleted),
      disruption: pod.disruption,
      "node's clock": offset ? `${seconds(Math.abs(offset))} ${offset > 0 ? "ahead" : "behind"}` : null,
      "as of": `${dateAndClock(asOf)} UTC`,
    }),
  );
}

/**
 * As `kubectl get pods` gives it, while the pod lives.
 * @param {Timeline} timeline
 */
function readyCount({ pod, containers, stages }) {
  const counted = containers.filter(({ kind }) => kind === "app" || kind === "sidecar");
  const ready = counted.filter(({ name }) =>
    stages.some(({ container, stage, end }) => container === name && stage === "ready" && !end),
  );
  return pod.stage && counted.length > 0 && `${ready.length}/${counted.length}`;
}

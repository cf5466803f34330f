// Which pod a page is about.

import { h } from "../dom.js";
import { SECOND, dateAndClock, instant, seconds } from "../format.js";
import { listLink, workloadLink } from "../routes.js";
import { facts, heading, podName, podState } from "../widgets.js";

/** @import { Timeline } from "../schema.js" */

/** @param {Timeline} timeline */
export function header({ pod, asOf }) {
  const { namespace, workload, node, clockOffsetSeconds: offset } = pod;
  /** @param {string | null | undefined} time */
  const ago = (time) => {
    if (!time) return null;
    const age = Math.max(0, Math.round((instant(asOf) - instant(time)) / SECOND));
    return h("span", { title: time }, `${seconds(age)} ago`);
  };
  const owner = h("a", { href: workloadLink(namespace, workload) }, `${workload.kind}/${workload.name}`);
  return h(
    "header",
    { class: "subject" },
    heading(namespace, podName(pod)),
    h("button", { "data-action": "download", title: "For podvitals replay, or a bug report" }, "Download recording"),
    facts({
      state: podState(pod),
      workload: workload.name && owner,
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

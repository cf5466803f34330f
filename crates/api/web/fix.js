// A fix that is a field of the spec: as YAML for the manifest, and as the command that applies it.

import { copyable } from "./copy.js";

/** @import { Workload } from "./schema.js" */

/** @typedef {{ namespace: string, workload: Workload }} Target */

/** A Pod and a Job cannot change, and a custom resource refuses a strategic merge patch. */
const PATCHABLE = ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "CronJob"];

/** @param {Workload} workload */
export const canBePatched = ({ kind }) => PATCHABLE.includes(kind);

/** Strings that YAML reads as they stand: names, paths and quantities, but no word for a boolean or null. */
const PLAIN = /^(?!(?:y|n|yes|no|on|off|true|false|null)$)(?:[a-z/][\w./-]*|\d+(?:[kmgt]i|m))$/i;

/**
 * @param {unknown} spec A strategic merge patch of a pod's spec.
 * @param {Target} [target]
 */
export function patchBlocks(spec, target) {
  const { kind = "", name = "" } = target?.workload ?? {};
  const template = { spec: { template: { spec } } };
  if (kind === "Pod" || kind === "Job") {
    const label = `A ${kind} cannot be patched: put this in its manifest, and create it anew`;
    return copyable(yaml(kind === "Pod" ? { spec } : template), label);
  }
  if (!target || !canBePatched(target.workload)) return copyable(yaml({ spec }), "Put this in the pod's template");
  const whole = kind === "CronJob" ? { spec: { jobTemplate: template } } : template;
  const command = [
    "kubectl",
    "patch",
    `${kind.toLowerCase()}/${name}`,
    "-n",
    target.namespace,
    "-p",
    JSON.stringify(whole),
  ];
  return [
    copyable(yaml(whole), `Patch for the ${kind}'s manifest`),
    copyable(shell(command), "Command that applies it now"),
  ];
}

/**
 * A command line in which no argument means anything to a POSIX shell.
 * @param {string[]} words
 */
export const shell = (words) =>
  words.map((word) => (/^[\w./=-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)).join(" ");

/**
 * @param {unknown} value
 * @returns {string}
 */
function yaml(value) {
  if (!isNested(value)) return typeof value === "string" && PLAIN.test(value) ? value : JSON.stringify(value);
  const indented = (/** @type {unknown} */ inner) => yaml(inner).replaceAll("\n", "\n  ");
  if (Array.isArray(value)) return value.map((item) => `- ${indented(item)}`).join("\n");
  // The API sorts keys, and a reader looks for the name first.
  const fields = Object.entries(value).toSorted(([a], [b]) => Number(b === "name") - Number(a === "name"));
  const lines = fields.map(([key, inner]) => {
    if (!isNested(inner)) return `${yaml(key)}: ${yaml(inner)}`;
    return Array.isArray(inner) ? `${yaml(key)}:\n${yaml(inner)}` : `${yaml(key)}:\n  ${indented(inner)}`;
  });
  return lines.join("\n");
}

/** @type {(value: unknown) => value is object} */
const isNested = (value) => typeof value === "object" && value !== null && Object.keys(value).length > 0;

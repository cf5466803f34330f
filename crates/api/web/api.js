// The HTTP API. Its addresses are relative, so the page also works under a proxy's path.

import { address } from "./routes.js";
import { askForToken, storedToken } from "./token.js";

/** @import { Query } from "./routes.js" */
/** @import { PodPage, Timeline, Workload, WorkloadReport } from "./schema.js" */

/** A server that takes longer is reported, not waited for. */
const TIMEOUT = 30_000;

/** @type {(filters: Query, signal: AbortSignal) => Promise<PodPage>} */
export const getPods = async (filters, signal) =>
  (await get(["pods"], { ...filters, controllers: "true" }, signal)).json();

/** @type {(uid: string, signal: AbortSignal) => Promise<Timeline>} */
export const getTimeline = async (uid, signal) => (await get(["pods", uid], {}, signal)).json();

/** @type {(filters: Query, signal: AbortSignal) => Promise<import("./schema.js").ServiceList>} */
export const getServices = async (filters, signal) => (await get(["services"], filters, signal)).json();

/** @type {(uid: string) => Promise<Blob>} */
export const getRecording = async (uid) => (await get(["pods", uid, "recording"], {})).blob();

/** @type {(namespace: string, workload: Workload, signal: AbortSignal) => Promise<WorkloadReport>} */
export const getWorkload = async (namespace, { kind, name }, signal) =>
  (await get(["workloads", namespace, kind, name], {}, signal)).json();

/**
 * @param {string[]} path
 * @param {Query} query
 * @param {AbortSignal} [signal]
 * @returns {Promise<Response>}
 */
async function get(path, query, signal) {
  const token = storedToken();
  const response = await fetch(`api/v1/${address(path, query)}`, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT), ...(signal ? [signal] : [])]),
  }).catch((cause) => {
    throw new Error("podvitals does not answer. Is the port-forward or the replay still running?", { cause });
  });
  if (response.status === 401) {
    await askForToken();
    return get(path, query, signal);
  }
  if (!response.ok) throw new Error(await reasonOf(response));
  return response;
}

/** @param {Response} response */
async function reasonOf(response) {
  // A proxy on the way does not answer in the API's form.
  const body = await response.json().catch(() => null);
  return typeof body?.error === "string" ? body.error : `The server answered with status ${response.status}.`;
}

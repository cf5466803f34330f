// The HTTP API. Its addresses are relative, so the page also works under a proxy's path.

import { Failure } from "./failure.js";
import { address } from "./routes.js";
import { forgetToken, storedToken } from "./token.js";

/** @import { Query } from "./routes.js" */
/** @import { FleetReport, HubStatus, PodPage, ServiceList, Timeline, Workload, WorkloadReport } from "./schema.js" */

/** Longer than the server gives itself, so that its own reason arrives first. */
const TIMEOUT = 25_000;

const NO_ANSWER = "podvitals does not answer. Is `kubectl vitals ui`, the port-forward or the replay still running?";
const NOT_THE_API = "Something other than podvitals answered, such as a proxy's login page. Reload this page.";

/** @type {(filters: Query, signal: AbortSignal) => Promise<PodPage>} */
export const getPods = (filters, signal) => getJson(["pods"], { ...filters, controllers: "true" }, signal);

/** @type {(uid: string, signal: AbortSignal) => Promise<Timeline>} */
export const getTimeline = (uid, signal) => getJson(["pods", uid], {}, signal);

/** @type {(filters: Query, signal: AbortSignal) => Promise<ServiceList>} */
export const getServices = (filters, signal) => getJson(["services"], filters, signal);

/** @type {(uid: string) => Promise<Blob>} */
export const getRecording = async (uid) => new Blob([await get(["pods", uid, "recording"], {})]);

/** @type {(namespace: string, workload: Workload, signal: AbortSignal) => Promise<WorkloadReport>} */
export const getWorkload = (namespace, { kind, name }, signal) =>
  getJson(["workloads", namespace, kind, name], {}, signal);

/** @type {(options: Query, signal: AbortSignal) => Promise<FleetReport>} */
export const getReport = (options, signal) => getJson(["report"], options, signal);

/** @type {(signal: AbortSignal) => Promise<HubStatus>} */
export const getStatus = (signal) => getJson(["status"], {}, signal);

/** @typedef {{ oneOf: { const: string, description: string }[] }} Codes */

/** @type {(signal: AbortSignal) => Promise<{ Code: Codes, CauseCode: Codes }>} */
export const getSchemas = async (signal) => (await getJson(["openapi.json"], {}, signal)).components.schemas;

/**
 * @param {string[]} path
 * @param {Query} query
 * @param {AbortSignal} signal
 */
async function getJson(path, query, signal) {
  const body = parsed(await get(path, query, signal));
  if (!body) throw new Failure(NOT_THE_API);
  return body;
}

/**
 * The body of an answer. Whatever goes wrong is a `Failure`.
 * @param {string[]} path
 * @param {Query} query
 * @param {AbortSignal} [signal]
 */
async function get(path, query, signal) {
  const token = storedToken();
  const unanswered = () => Promise.reject(new Failure(NO_ANSWER));
  const response = await fetch(`api/v1/${address(path, query)}`, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    // Otherwise a request waits for an earlier one of the same address, which may hang.
    cache: "no-store",
    signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT), ...(signal ? [signal] : [])]),
  }).catch(unanswered);
  const text = await response.text().catch(unanswered);
  if (response.ok) {
    if (response.headers.get("Content-Type")?.includes("html")) throw new Failure(NOT_THE_API);
    return text;
  }
  const { status } = response;
  const reason = parsed(text)?.error;
  // A proxy on the way does not answer in the API's form.
  if (typeof reason !== "string") throw new Failure(`A proxy answered with status ${status} in place of podvitals.`);
  if (status === 401) forgetToken(token);
  throw new Failure(sentence(reason), status);
}

/** @param {string} text */
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * The API's reasons are clauses, and one is in a library's words.
 * @param {string} reason
 */
function sentence(reason) {
  const [, unknown] = /unknown field (`.*?`)/s.exec(reason) ?? [];
  if (unknown) return `There is no filter called ${unknown}.`;
  // One that begins with a parameter keeps its spelling.
  return `${reason.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase())}.`.replace(/([.?])\.$/, "$1");
}

// The page's addresses. All of a view's state is in the fragment, so any view can be linked to.

/** @import { Workload } from "./schema.js" */
/** @typedef {Record<string, string | null | undefined>} Query */

/**
 * What the router shows for one path.
 * @typedef {object} Page
 * @property {HTMLElement} element
 * @property {HTMLElement} [results] The part that answers the address's filters, if it has any.
 * @property {(query: URLSearchParams) => void} navigate Takes up the state that the address holds.
 * @property {(signal: AbortSignal) => Promise<void>} refresh Asks the API and shows its answer.
 */

/**
 * @param {string[]} segments
 * @param {Query} query Empty values are left out.
 */
export function address(segments, query = {}) {
  const search = new URLSearchParams(Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  return segments.map(encodeURIComponent).join("/") + (search.size ? `?${search}` : "");
}

/** @param {Query} [filters] */
export const listLink = (filters) => `#/${address(["pods"], filters)}`;

/** @param {Query} [options] */
export const reportLink = (options) => `#/${address(["report"], options)}`;

/**
 * @param {string} uid
 * @param {Query} [query]
 */
export const podLink = (uid, query) => `#/${address(["pods", uid], query)}`;

/**
 * @param {string} namespace
 * @param {Workload} workload
 * @param {Query} [query]
 */
export function workloadLink(namespace, { kind, name }, query) {
  return `#/${address(["workloads", namespace, kind, name], query)}`;
}

/** The address that the browser is at. `#/` is the report, and with filters the list. */
export function currentRoute() {
  const [, written, search] = /^#?\/?([^?]*)(.*)$/.exec(location.hash) ?? [];
  const query = new URLSearchParams(search);
  const path = written || (query.size ? "pods" : "report");
  try {
    return { path, segments: path.split("/").map(decodeURIComponent), query };
  } catch {
    return { path, segments: [], query };
  }
}

/**
 * Follows a link. The new page is there when this returns, so that no key that was pressed meanwhile goes astray.
 * @param {string} link
 * @param {{ replace?: boolean }} [options] With `replace`, Back passes over the present address.
 */
export function go(link, { replace } = {}) {
  if (link === location.hash) return;
  history[replace ? "replaceState" : "pushState"](null, "", link);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/**
 * Changes the address to match what is shown, without a new history entry and without telling the router.
 * @param {string} link
 */
export function rewrite(link) {
  history.replaceState(history.state, "", link);
}

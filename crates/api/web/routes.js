// The page's addresses. All of a view's state is in the fragment, so any view can be linked to.

/** @import { Workload } from "./schema.js" */
/** @typedef {Record<string, string | null | undefined>} Query */

/**
 * What the router shows for one path.
 * @typedef {object} Page
 * @property {HTMLElement} element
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
export const listLink = (filters) => `#/${address([], filters)}`;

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

/** The address that the browser is at. */
export function currentRoute() {
  const [, path = "", search] = /^#?\/?([^?]*)(.*)$/.exec(location.hash) ?? [];
  return { path, query: new URLSearchParams(search) };
}

/**
 * Changes the address to match what is shown, without a new history entry and without telling the router.
 * @param {string} link
 */
export function rewrite(link) {
  history.replaceState(null, "", link);
}

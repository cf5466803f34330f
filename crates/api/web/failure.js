// Why a page has no answer, in words for the reader, and what to do next.

import { h } from "./dom.js";
import { prose } from "./prose.js";
import { address, currentRoute, listLink, reportLink } from "./routes.js";

/** @import { Children } from "./dom.js" */

const UID = /^[\da-f-]{32,36}$/;

/** A request that came to nothing. */
export class Failure extends Error {
  /**
   * @param {string} message Whole sentences.
   * @param {number} [status] The API's own, if it was the API that answered.
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  /** Whether the fault is the server's or the way's, and not the question's. */
  get isOutage() {
    return this.status === undefined || this.status >= 500;
  }
}

/**
 * Anything but a `Failure` is a fault of the page's own, whose details belong in the console.
 * @param {unknown} error
 */
export function asFailure(error) {
  if (error instanceof Failure) return error;
  reportError(error);
  return new Failure("The page cannot show this answer. Reload it: podvitals may have been upgraded.");
}

/**
 * What stands in place of an answer.
 * @param {Failure} failure
 */
export function failurePanel(failure) {
  const { title, hint, links } = adviceOn(failure);
  const element = h(
    "div",
    { class: "card failure", role: "alert", "data-key": "failure" },
    h("h2", {}, title),
    h("p", {}, prose(failure.message)),
    hint && h("p", { class: "note" }, hint),
    h("p", { class: "links" }, links),
  );
  return { title, element };
}

export const retryButton = () => h("button", { type: "button", "data-action": "retry" }, "Try again");

/**
 * @param {Failure} failure
 * @returns {{ title: string, hint?: string, links: Children }}
 */
function adviceOn({ status, message, isOutage }) {
  const { segments, query } = currentRoute();
  const [section, first, , name] = segments;
  const ways = [h("a", { href: reportLink() }, "See all workloads"), h("a", { href: listLink() }, "See all pods")];
  if (isOutage) return { title: "No answer", hint: "The page keeps trying.", links: [retryButton()] };
  if (status === 404) {
    const search = section === "pods" ? first : section === "workloads" ? name : undefined;
    if (!search) return { title: "Page not found", links: ways };
    return {
      title: section === "pods" ? "Pod not found" : "Workload not found",
      hint:
        "It may be older than the history that is kept, or in a namespace that you may not see. " +
        "An agent knows only the pods of its own node.",
      links: [!UID.test(search) && h("a", { href: listLink({ search }) }, "Search for it by name"), ways],
    };
  }
  const filters = Object.fromEntries(query);
  const named = Object.keys(filters).filter((key) => message.startsWith(`${key}=`) || message.includes(`\`${key}\``));
  const removals = (named.length ? named : Object.keys(filters)).map((key) => {
    const href = `#/${address(segments, { ...filters, [key]: null })}`;
    return h("a", { href }, `Remove the filter ${key}=${filters[key]}`);
  });
  return {
    title: status === 403 ? "No access" : "This address is not valid",
    links: removals.length ? removals : ways,
  };
}

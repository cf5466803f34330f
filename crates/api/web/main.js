// Shows the page that the address names.

import { listPage } from "./list.js";
import { keepFresh, showTrouble } from "./live.js";
import { podPage } from "./pod/page.js";
import { currentRoute, listLink } from "./routes.js";
import { workloadPage } from "./workload/page.js";

/** @import { Page } from "./routes.js" */

/** @type {{ path: string, page: Page } | undefined} */
let shown;
let visit = new AbortController();

/**
 * @param {string} path
 * @returns {Page | undefined}
 */
function pageFor(path) {
  try {
    const [section, first, kind, name] = path.split("/").map(decodeURIComponent);
    if (!section) return listPage();
    if (section === "pods" && first) return podPage(first);
    if (section === "workloads" && first && kind && name) return workloadPage(first, { kind, name });
  } catch (error) {
    if (!(error instanceof URIError)) throw error;
  }
  return undefined;
}

function route() {
  const { path, query } = currentRoute();
  const page = shown?.path === path ? shown.page : pageFor(path);
  visit.abort();
  visit = new AbortController();
  if (page !== shown?.page) {
    const main = document.getElementById("page");
    main?.replaceChildren(page?.element ?? "");
    main?.focus();
    scrollTo(0, 0);
  }
  shown = page && { path, page };
  showTrouble(page ? undefined : "There is no page at this address.");
  if (!page) return;
  page.navigate(query);
  keepFresh(page, visit.signal);
}

addEventListener("hashchange", route);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (shown?.path !== "") {
    history.pushState(null, "", listLink());
    route();
  }
  document.getElementById("search")?.focus();
});
route();

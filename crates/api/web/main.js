// Shows the page that the address names.

import { byId, h } from "./dom.js";
import { Failure } from "./failure.js";
import { listPage } from "./list.js";
import { keepFresh, placeholder } from "./live.js";
import { changeEntry, restorePlace } from "./place.js";
import { podPage } from "./pod/page.js";
import { reportPage } from "./report/page.js";
import { currentRoute } from "./routes.js";
import { followAddress, followAnswer, searchBox } from "./search.js";
import { workloadPage } from "./workload/page.js";

/** @import { Page } from "./routes.js" */

/** @type {{ path: string, page: Page } | undefined} */
let shown;

/**
 * @param {string[]} segments
 * @returns {Page}
 */
function pageFor([section, first, kind, name]) {
  if (section === "report" && !first) return reportPage();
  if (section === "pods") return first ? podPage(first) : listPage();
  if (section === "workloads" && first && kind && name) return workloadPage(first, { kind, name });
  const refresh = () => Promise.reject(new Failure("There is no page at this address.", 404));
  return { element: h("div"), navigate() {}, refresh };
}

function route() {
  const { path, segments, query } = currentRoute();
  changeEntry();
  if (shown?.path !== path) {
    // Until the page knows its own, so that it never stands under the last one's.
    document.title = "podvitals";
    shown = { path, page: pageFor(segments) };
    byId("page").replaceChildren(shown.page.element, placeholder);
    if (!shown.page.results || document.activeElement !== searchBox) byId("page").focus();
    scrollTo(0, 0);
  } else if (shown.page.results) scrollTo(0, 0);
  for (const link of document.querySelectorAll(".masthead nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${path}` ? "page" : null;
  }
  followAddress();
  shown.page.navigate(query);
  keepFresh(shown.page, () => {
    restorePlace();
    followAnswer();
  });
}

addEventListener("hashchange", route);
route();

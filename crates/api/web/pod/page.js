// One pod: the verdict, the timeline, and the same facts as tables.

import { getRecording, getTimeline } from "../api.js";
import { Chart } from "../chart/chart.js";
import { choiceOf, queryOf, whenStill } from "../chart/link.js";
import { padded } from "../chart/range.js";
import { h, patch } from "../dom.js";
import { showTrouble } from "../live.js";
import { currentRoute, podLink, rewrite } from "../routes.js";
import { podName, setTitle } from "../widgets.js";
import { Context } from "./context.js";
import { eventsSection } from "./events.js";
import { header } from "./header.js";
import { modelOf } from "./lanes.js";
import { momentOf } from "./moments.js";
import { runsSection } from "./runs.js";
import { verdict } from "./verdict.js";

/** @import { Page } from "../routes.js" */
/** @import { Timeline } from "../schema.js" */

/**
 * @param {string} uid
 * @returns {Page}
 */
export function podPage(uid) {
  /** @type {Timeline | undefined} */
  let timeline;
  /** @type {URLSearchParams | undefined} The address's, until the view that it asks for is shown. */
  let wanted;
  /** @type {string | undefined} The container whose usage the reader picked. */
  let container;
  const context = new Context(() => showVerdict());
  const [top, events, runs] = [h("div"), h("div"), h("div")];
  const showEvents = () => patch(events, timeline && eventsSection(timeline, chart.view));
  const chart = new Chart(
    "Timeline",
    whenStill(() => {
      rewrite(podLink(uid, queryOf(chart.choice)));
      showEvents();
    }),
  );
  const element = h("div", { class: "pod-page", hidden: true }, top, chart.element, events, runs);

  function showVerdict() {
    if (timeline) patch(top, header(timeline), verdict(timeline, context.cards(timeline)));
  }

  /** @param {boolean} isArrival The reader came from another page, and has not read the verdict yet. */
  function showWanted(isArrival) {
    if (timeline && wanted) {
      const finding = timeline.findings.find(({ id }) => id === wanted?.get("finding"));
      chart.restore(finding ? padded(momentOf(timeline, finding)) : choiceOf(wanted));
      showEvents();
      if (finding ? !isArrival : chart.choice !== "opening") chart.reveal();
      wanted = undefined;
    } else showEvents();
  }

  element.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLElement && timeline)) return;
    if (target.dataset.action === "download") {
      download(uid, `${podName(timeline.pod)}.jsonl`).catch((error) => showTrouble(error.message));
    } else if (target.dataset.container) {
      container = target.dataset.container;
      chart.show(modelOf(timeline, container));
    } else if (target.getAttribute("href") === location.hash) {
      // The browser does nothing for a link to where it is.
      wanted = currentRoute().query;
      showWanted(false);
    }
  });

  return {
    element,
    navigate(query) {
      wanted = query;
      showWanted(false);
    },
    async refresh(signal) {
      const answer = await getTimeline(uid, signal);
      const isFirst = !timeline;
      await context.follow(answer, signal, isFirst);
      if (signal.aborted) return;
      timeline = answer;
      setTitle(podName(timeline.pod));
      element.hidden = false;
      showVerdict();
      patch(runs, runsSection(timeline));
      chart.show(modelOf(timeline, container));
      showWanted(isFirst);
    },
  };
}

/**
 * A plain link would not carry the token.
 * @param {string} uid
 * @param {string} fileName
 */
async function download(uid, fileName) {
  const href = URL.createObjectURL(await getRecording(uid));
  h("a", { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}

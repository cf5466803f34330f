// One pod: the verdict, the timeline, and the same facts as tables.

import { getRecording, getTimeline } from "../api.js";
import { Chart } from "../chart/chart.js";
import { choiceOf, queryOf, whenStill } from "../chart/link.js";
import { padded } from "../chart/range.js";
import { h, patch } from "../dom.js";
import { showTrouble } from "../live.js";
import { podLink, rewrite } from "../routes.js";
import { podName, setTitle } from "../widgets.js";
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
  /** @type {string | null} The finding that the address names, until its moment is in view. */
  let wanted = null;
  const [top, events, runs] = [h("div"), h("div"), h("div")];
  const showEvents = () => patch(events, timeline && eventsSection(timeline, chart.view));
  const chart = new Chart(
    "Timeline",
    whenStill(() => {
      rewrite(podLink(uid, queryOf(chart.choice)));
      showEvents();
    }),
  );
  const element = h("div", { hidden: true }, top, chart.element, events, runs);

  function showWanted() {
    const finding = timeline?.findings.find(({ id }) => id === wanted);
    if (timeline && finding) chart.restore(padded(momentOf(timeline, finding)));
    if (timeline) wanted = null;
    showEvents();
  }

  top.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLElement && target.dataset.action === "download" && timeline) {
      download(uid, `${podName(timeline.pod)}.jsonl`).catch((error) => showTrouble(error.message));
    }
  });

  return {
    element,
    navigate(query) {
      wanted = query.get("finding");
      chart.restore(choiceOf(query));
      showWanted();
      if (timeline) chart.reveal();
    },
    async refresh(signal) {
      timeline = await getTimeline(uid, signal);
      setTitle(podName(timeline.pod));
      element.hidden = false;
      patch(top, header(timeline), verdict(timeline));
      patch(runs, runsSection(timeline));
      chart.show(modelOf(timeline));
      showWanted();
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

// Keeps a page up to date, and says so when it cannot.

import { byId, h, patch } from "./dom.js";
import { Failure, asFailure, failurePanel, retryButton } from "./failure.js";
import { SECOND } from "./format.js";
import { prose } from "./prose.js";
import { INTERVAL, followStatus, pause } from "./status.js";
import { askForToken } from "./token.js";
import { glyph, setTitle } from "./widgets.js";

/** @import { Page } from "./routes.js" */

/** A slow server is asked less often: the pause is at least this many times its last answer's time, up to a bound. */
const BACK_OFF = { factor: 4, longest: 30 * SECOND };
/** An answer is late after this long, or twice as long as the last took. */
const LATE = 7 * SECOND;

/**
 * One address of one page.
 * @typedef {object} Visit
 * @property {Page} page
 * @property {HTMLElement | undefined} blank Where a failure is shown, until there is an answer for this address.
 * @property {Failure} [failure] That of its latest question.
 * @property {(() => void) | undefined} onAnswer Called for the first.
 */

/** Stands below a page that has nothing to show yet. */
export const placeholder = h("div", { class: "placeholder" });

/** @type {Visit | undefined} */
let visit;
let asking = new AbortController();
/** @type {Failure | undefined} Why the server's status cannot be had. */
let outage;
let lastAnswer = 0;

/**
 * Refreshes `page` until another takes its place, but not while the tab is hidden.
 * @param {Page} page
 * @param {() => void} onAnswer Called once it first shows an answer.
 */
export function keepFresh(page, onAnswer) {
  const blank = page.results ?? (page === visit?.page ? visit.blank : placeholder);
  patch(placeholder);
  visit = { page, blank, onAnswer };
  showState();
  askAnew();
}

/** Gives up on a question that may hang, and on any pause. */
async function askAnew() {
  asking.abort();
  const { signal } = (asking = new AbortController());
  for (let took = 0; visit && !signal.aborted;) {
    const started = performance.now();
    const failure = await ask(visit, signal, Math.max(LATE, 2 * took));
    took = performance.now() - started;
    if (failure?.status === 401) await askForToken();
    // With no answer at all, the time says nothing of the server's load.
    else if (failure && !failure.status) await pause(INTERVAL);
    else await pause(Math.max(INTERVAL, Math.min(BACK_OFF.factor * took, BACK_OFF.longest)));
  }
}

/**
 * @param {Visit} asked
 * @param {AbortSignal} signal
 * @param {number} lateAfter
 */
async function ask(asked, signal, lateAfter) {
  const late = setTimeout(() => {
    if (signal.aborted) return;
    asked.failure ??= new Failure("podvitals is slow to answer.");
    showState();
  }, lateAfter);
  const failure = await asked.page.refresh(signal).then(() => undefined, asFailure);
  clearTimeout(late);
  if (signal.aborted) return undefined;
  asked.failure = failure?.status === 401 ? undefined : failure;
  if (failure) {
    showState();
    return failure;
  }
  const { onAnswer } = asked;
  [asked.blank, asked.onAnswer, outage, lastAnswer] = [undefined, undefined, undefined, performance.now()];
  patch(placeholder);
  showState();
  onAnswer?.();
  return undefined;
}

/** A failure takes the place of an answer that never came, and otherwise leaves the last one standing. */
function showState() {
  const [blank, failure] = [visit?.blank, outage ?? visit?.failure];
  byId("page").ariaBusy = String(Boolean(blank) && !failure);
  if (blank && failure) {
    const { title, element } = failurePanel(failure);
    patch(blank, element);
    if (blank === placeholder && !failure.isOutage) setTitle(title);
  }
  showTrouble(!blank && failure ? `${failure.message} What you see is its last answer.` : undefined);
}

/**
 * Shows a message over the page until the next answer, or clears it.
 * @param {string} [message]
 */
export function showTrouble(message) {
  patch(
    byId("trouble"),
    message && [glyph("critical"), h("span", {}, prose(message)), visit?.failure && retryButton()],
  );
}

addEventListener("click", ({ target }) => {
  if (target instanceof HTMLElement && target.dataset.action === "retry") askAnew();
});

followStatus((failure, asked) => {
  // An answer that came meanwhile shows that the server is there.
  if (lastAnswer > asked || !(failure || outage)) return;
  outage = failure;
  if (failure) showState();
  else askAnew();
});

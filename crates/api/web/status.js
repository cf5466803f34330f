// Asks for the hub's status, which is quick however slow a page's own question is. So it tells both whether the server
// is there, and what a hub's answers lack.

import { getStatus } from "./api.js";
import { byId, patch } from "./dom.js";
import { asFailure } from "./failure.js";
import { age, count, instant, SECOND } from "./format.js";
import { askForToken } from "./token.js";

/** @import { Failure } from "./failure.js" */
/** @import { HubStatus } from "./schema.js" */

export const INTERVAL = 2 * SECOND;
/** A server that is silent for this long is said not to answer. */
const SILENCE = 4 * SECOND;
/** A browser keeps six connections, and all may be dead by then. This many questions at once get past the other five. */
const AFTER_SILENCE = 5;

/** @type {HubStatus | undefined} An agent and a replay have none. */
let status;

/**
 * Goes on for as long as the page is open.
 * @param {(outage: Failure | undefined, asked: number) => void} tell Hears how each question went, and when it was put.
 */
export async function followStatus(tell) {
  for (let atOnce = 1; ;) {
    const [asked, limit] = [performance.now(), AbortSignal.timeout(SILENCE)];
    const questions = Array.from({ length: atOnce }, () => getStatus(limit));
    const failure = await Promise.race(questions).then(show).catch(asFailure);
    atOnce = limit.aborted ? AFTER_SILENCE : 1;
    if (failure?.status === 404) show(undefined);
    tell(failure?.isOutage ? failure : undefined, asked);
    if (failure?.status === 401) await askForToken();
    else await pause(failure?.isOutage ? INTERVAL / 2 : INTERVAL);
  }
}

/**
 * Waits this long, and then until the tab is visible.
 * @param {number} length
 */
export async function pause(length) {
  await new Promise((resolve) => setTimeout(resolve, length));
  if (!document.hidden) return;
  await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
}

/** @param {HubStatus | undefined} latest */
function show(latest) {
  const reasons = latest ? lacks(latest).join("; ") : "";
  status = latest;
  patch(byId("notice"), reasons && `The hub is still catching up, so answers may be incomplete: ${reasons}.`);
  return undefined;
}

/** @param {HubStatus} hub */
function lacks({ unwatched, agentsAwaited, agentsResending, lagSeconds }) {
  return [
    unwatched.length > 0 && `it is not watching ${unwatched.join(", ")}`,
    agentsAwaited > 0 && `it has not heard from ${count(agentsAwaited, "node")}`,
    agentsResending > 0 && `it is still receiving what it missed from ${count(agentsResending, "node")}`,
    lagSeconds && `its lists are ${age(lagSeconds * SECOND)} behind`,
  ].filter(Boolean);
}

/** Whether answers about the present may be incomplete. */
export const isBehind = () => status !== undefined && lacks(status).length > 0;

/**
 * Says so if the hub's store is younger than a window.
 * @param {string | null} since The window's start; null for all that the hub would keep.
 */
export function missingHistory(since) {
  if (!status) return undefined;
  const [now, began] = [instant(status.asOf), instant(status.storeSince)];
  if (began <= Math.max(since ? instant(since) : 0, now - status.retentionSeconds * SECOND)) return undefined;
  const cause = status.ephemeralStore ? "The hub has no volume, and started" : "The hub's store was new";
  return `${cause} ${age(now - began)} ago. Of earlier times it has only what the agents still held.`;
}

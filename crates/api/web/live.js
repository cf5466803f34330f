// Keeps a page up to date, and says so when it cannot.

import { patch } from "./dom.js";

/** @import { Page } from "./routes.js" */

const INTERVAL = 2000;
/** A slow server is asked less often: the pause is at least this many times its last answer's time, up to a bound. */
const BACK_OFF = { factor: 4, longest: 30_000 };

/**
 * Refreshes `page` until `signal` is aborted, but not while the tab is hidden.
 * @param {Page} page
 * @param {AbortSignal} signal
 */
export async function keepFresh(page, signal) {
  while (!signal.aborted) {
    const started = performance.now();
    const trouble = await page.refresh(signal).catch((/** @type {Error} */ error) => error);
    if (signal.aborted) return;
    showTrouble(trouble?.message);
    const pause = Math.min(BACK_OFF.factor * (performance.now() - started), BACK_OFF.longest);
    await new Promise((resolve) => setTimeout(resolve, Math.max(INTERVAL, pause)));
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
  }
}

/**
 * Shows a message above the page, or clears it.
 * @param {string} [message]
 */
export function showTrouble(message) {
  const banner = document.getElementById("trouble");
  if (banner) patch(banner, message);
}

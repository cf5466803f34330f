// Text to take elsewhere, such as a patch or a command, with a button that copies it.

import { h, patch } from "./dom.js";

/** How long the button says what it did. */
const CONFIRMATION = 2000;

/** @type {{ text: string, said: string } | undefined} Kept here, so that a live update does not cut it short. */
let latest;

/**
 * @param {string} text
 * @param {string} label What it is, as its caption.
 */
export function copyable(text, label) {
  const said = latest?.text === text ? latest.said : "Copy";
  const button = h("button", { type: "button", "aria-label": `${said}: ${label}` }, said);
  return h("figure", { class: "copyable" }, h("figcaption", {}, h("span", {}, label), button), h("pre", {}, text));
}

addEventListener("click", async ({ target }) => {
  const figure = target instanceof Element && target.matches(".copyable button") && target.closest("figure");
  const [label, block] = figure ? figure.querySelectorAll("figcaption > span, pre") : [];
  if (!figure || !label || !block) return;
  // What is copied is what is shown, with any control characters spelled out.
  const text = block.textContent ?? "";
  const redraw = () => patch(figure, ...copyable(block.textContent ?? "", label.textContent ?? "").children);
  const mine = { text, said: "Copied" };
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // A page that came over plain HTTP from another host has no clipboard.
    getSelection()?.selectAllChildren(block);
    mine.said = "Selected";
  }
  latest = mine;
  redraw();
  setTimeout(() => {
    if (latest === mine) latest = undefined;
    redraw();
  }, CONFIRMATION);
});

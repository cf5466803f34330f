// The menus and chips with which the list and the report are narrowed. Each choice is a step that Back undoes.

import { h, patch } from "./dom.js";
import { go } from "./routes.js";
import { finishTyping } from "./search.js";

/** @import { Query } from "./routes.js" */

/**
 * @typedef {object} Menu
 * @property {string} name The parameter of the address that it sets.
 * @property {string} label
 * @property {Record<string, string>} choices Each value with its words. The empty one is the default.
 */

export const WINDOWS = { "15m": "Last 15 minutes", "1h": "Last hour", "24h": "Last 24 hours", "7d": "Last 7 days" };

/** @param {(changes: Query) => string} link The address with these changes. */
export function menus(link) {
  const element = h("div", { class: "filters" });
  element.addEventListener("change", ({ target }) => {
    if (!(target instanceof HTMLSelectElement)) return;
    const changes = { [target.name]: target.value };
    finishTyping();
    go(link(changes));
  });
  return {
    element,
    /** @type {(offered: Menu[], values: Query) => void} */
    show(offered, values) {
      patch(
        element,
        offered.map((each) => menu(each, values[each.name] ?? "")),
      );
      for (const select of element.querySelectorAll("select")) select.value = values[select.name] ?? "";
    },
  };
}

/**
 * @param {Menu} menu
 * @param {string} chosen A link may bring a value that the menu lacks.
 */
function menu({ name, label, choices }, chosen) {
  const all = Object.hasOwn(choices, chosen) ? choices : { ...choices, [chosen]: chosen };
  const options = Object.entries(all).map(([value, text]) => h("option", { value }, text));
  return h("select", { name, "aria-label": label, class: chosen && "chosen" }, options);
}

/**
 * The filters that came by a link and have no control, each with a way to drop it.
 * @param {Query} filters
 * @param {string[]} controlled
 * @param {(changes: Query) => string} link
 */
export function chips(filters, controlled, link) {
  const chip = (/** @type {string} */ name) =>
    h("a", { class: "chip", href: link({ [name]: null }), title: "Remove this filter" }, `${name}: ${filters[name]} ×`);
  const names = Object.keys(filters).filter((name) => !controlled.includes(name));
  return h("p", { class: "chips" }, names.map(chip));
}

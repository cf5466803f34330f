// The API's sentences, which put code between backticks.

import { h } from "./dom.js";

/** @param {string} text */
export const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", { class: "inline" }, part) : part));

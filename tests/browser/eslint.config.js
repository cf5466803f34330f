// Paths are from the top of the checkout, where `npm run lint` runs.

import js from "@eslint/js";
import globals from "globals";

const MARKUP_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"];

export default [
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "always", { null: "ignore" }], "no-shadow": "error", "prefer-const": "error" } },
  {
    files: ["crates/api/web/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": [
        "error",
        ...MARKUP_SINKS.map((property) => ({ property, message: "Make nodes with dom.js." })),
        { object: "Date", property: "now", message: "Use the answer's asOf, so that recordings read right." },
      ],
    },
  },
  // Tests hand functions to the browser to run.
  { files: ["tests/browser/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];

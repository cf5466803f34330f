// The bearer token that the hub's TLS port wants. It is kept for this tab alone.

import { h } from "./dom.js";

const KEY = "podvitals.token";

/** @type {Promise<void> | undefined} */
let question;
let wasRefused = false;

export const storedToken = () => sessionStorage.getItem(KEY);

/**
 * Drops a token that was refused. A late refusal of an earlier one leaves its successor alone.
 * @param {string | null} token
 */
export function forgetToken(token) {
  if (token === null || token !== storedToken()) return;
  wasRefused = true;
  sessionStorage.removeItem(KEY);
}

/** Resolves once there is a token. Requests that are refused meanwhile share the one question. */
export async function askForToken() {
  if (storedToken() === null) await (question ??= ask().finally(() => (question = undefined)));
}

async function ask() {
  const field = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    // Anything else cannot go in a header.
    pattern: "\\s*[!-~]+\\s*",
    title: "A token is one word of ASCII characters.",
  });
  const form = h(
    "form",
    { method: "dialog" },
    h("h2", { id: "token-title" }, "This hub needs a token"),
    wasRefused && h("p", { class: "refusal" }, "The last token was refused. It may have expired."),
    h("p", {}, "You will see the namespaces in which the token may get pods. To make one:"),
    h("pre", {}, "kubectl create token ACCOUNT --audience podvitals"),
    h("label", {}, "Token", field),
    h("button", { class: "primary" }, "Continue"),
  );
  const dialog = h("dialog", { "aria-labelledby": "token-title" }, form);
  document.body.append(dialog);
  dialog.showModal();
  // Nothing can be shown without a token, so Escape only asks again.
  dialog.addEventListener("close", () => dialog.isConnected && dialog.showModal());
  await new Promise((resolve) => form.addEventListener("submit", resolve));
  sessionStorage.setItem(KEY, field.value.trim());
  // Closing it gives the focus back to where the reader was.
  dialog.close();
  dialog.remove();
}

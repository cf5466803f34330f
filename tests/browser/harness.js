// Starts the real binary on recordings, and Chromium on its page.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";
import { toText } from "./recordings.js";

const BINARY = process.env.PODVITALS ?? join(import.meta.dirname, "../../target/debug/podvitals");
/** Only a failing test waits this long. */
const PATIENCE = 60_000;

const scratch = mkdtempSync(join(tmpdir(), "podvitals-browser-"));
const servers = [];
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim(),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});

after(async () => {
  for (const server of servers) server.kill();
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/** Runs `podvitals replay --ui` on the recordings, joined end to end. */
export async function serve(recordings, port = 0) {
  const file = join(scratch, `${servers.length}.jsonl`);
  writeFileSync(file, recordings.map(toText).join(""));
  const server = spawn(BINARY, ["replay", file, "--ui", "--no-open", "--port", String(port)], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  servers.push(server);
  for await (const line of createInterface(server.stdout)) {
    const [url, bound] = /http:\/\/127\.0\.0\.1:(\d+)/.exec(line) ?? [];
    if (!url) continue;
    const api = async (path) => (await fetch(`${url}/api/v1/${path}`)).json();
    const stop = () => server.kill() && once(server, "exit");
    return { url, port: Number(bound), api, stop };
  }
  throw new Error("podvitals ended without printing its address");
}

/** A blank page. The test fails if it throws, breaks its content security policy, or asks another server. */
export async function newPage(test, server, { expectedFault, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 1000 }, ...options });
  const faults = [];
  context.setDefaultTimeout(PATIENCE);
  context.on("weberror", (error) => faults.push(error.error().stack));
  context.on("request", (request) => request.url().includes(server.url) || faults.push(request.url()));
  context.on("console", (message) => {
    // Refused requests are the tests' own doing.
    if (message.type() === "error" && !message.text().startsWith("Failed to load")) faults.push(message.text());
  });
  test.after(async () => {
    await context.close();
    assert.deepEqual(
      faults.filter((fault) => !expectedFault?.test(fault)),
      [],
    );
  });
  return context.newPage();
}

/** A page at the address after `#/`. */
export async function visit(test, server, address, options) {
  const page = await newPage(test, server, options);
  await page.goto(`${server.url}/#/${address}`);
  return page;
}

/** Repeats assertions until they hold, and returns what `check` does. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Waits until the element's visible text holds a string, or matches a pattern. */
export function shows(locator, expected) {
  return eventually(async () => {
    const text = (await locator.allInnerTexts()).join("\n");
    assert.ok(expected instanceof RegExp ? expected.test(text) : text.includes(expected), `no ${expected} in: ${text}`);
  });
}

export const region = (page, name) => page.getByRole("region", { name, exact: true });

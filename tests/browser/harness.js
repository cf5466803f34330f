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

export const BINARY = process.env.PODVITALS ?? join(import.meta.dirname, "../../target/debug/podvitals");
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

/** A new directory, which goes when the tests end. */
export const directory = () => mkdtempSync(join(scratch, "files-"));

/** Starts podvitals. `found` resolves to the first match of each pattern in its output. */
export function start(words, patterns, options) {
  const child = spawn(BINARY, words, { stdio: ["ignore", "pipe", "inherit"], ...options });
  servers.push(child);
  const lines = createInterface(child.stdout);
  const match = (pattern) =>
    new Promise((resolve, reject) => {
      lines.on("line", (line) => pattern.test(line) && resolve(pattern.exec(line)));
      lines.on("close", () => reject(new Error(`podvitals ${words[0]} ended without printing ${pattern}`)));
    });
  return { child, found: Promise.all(patterns.map(match)), stop: () => child.kill() && once(child, "exit") };
}

/** What the tests need of a server on a port of loopback. */
export function serverAt(port, scheme = "http") {
  const url = `${scheme}://127.0.0.1:${port}`;
  return { url, port: Number(port), api: async (path) => (await fetch(`${url}/api/v1/${path}`)).json() };
}

/** Runs a command that serves the page. */
export async function servePage(words, options) {
  const { found, stop } = start([...words, "--no-open"], [/http:\/\/127\.0\.0\.1:(\d+)/], options);
  const [[, port]] = await found;
  return { ...serverAt(port), stop };
}

/** Runs `podvitals replay --ui` on the recordings, joined end to end. */
export function serve(recordings, port = 0) {
  const file = join(directory(), "recording.jsonl");
  writeFileSync(file, recordings.map(toText).join(""));
  return servePage(["replay", file, "--ui", "--port", String(port)]);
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

/** Waits until the list has just these pods. */
export const listed = (page, expected) =>
  eventually(async () => {
    const links = await page.locator("a.pod").evaluateAll((all) => all.map((link) => link.hash));
    assert.deepEqual(links.sort(), expected.map(({ uid }) => `#/pods/${uid}`).sort());
  });

/** Waits until the element has the keyboard's focus. */
export const focused = (locator) =>
  eventually(async () => assert.ok(await locator.evaluate((element) => element === document.activeElement)));

/** Waits until the page reports no failure. */
export const recovers = (page) =>
  eventually(async () => assert.equal((await page.getByRole("alert").allInnerTexts()).join(""), ""));

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { before, describe, it } from "node:test";
import { eventually, region, serve, shows, visit } from "../harness.js";
import { recording, repeated } from "../recordings.js";

describe("a pod's page", () => {
  const [swallowed, oom, throttled] = ["shell-swallows-term", "oom-at-limit", "throttled"].map((name) =>
    recording(name),
  );
  let server;
  before(async () => (server = await serve([swallowed, oom, throttled])));

  it("has the verdict on top, and draws the stop to scale", async (test) => {
    const page = await visit(test, server, `pods/${swallowed.uid}`);
    const { findings, runs, events, stages } = await server.api(`pods/${swallowed.uid}`);
    await shows(region(page, "Verdict"), findings[0].summary);
    await shows(region(page, "Verdict"), findings[0].fix.replaceAll("`", ""));
    await shows(region(page, "Runs"), "grace expired, exit 137");
    await shows(region(page, "Events in view"), events.find(({ signal }) => signal === "SIGTERM").message);

    const lane = page.locator('.lane[data-key="app"]');
    await shows(lane, "SIGTERM dropped");
    const bar = await lane.locator('[data-tone="stopping"]').boundingBox();
    const stopping = stages.find(({ stage }) => stage === "stopping");
    const xOf = (time) =>
      bar.x + (bar.width * (Date.parse(time) - Date.parse(stopping.start))) / (stopping.seconds * 1000);
    const signal = await lane.locator(".mark", { hasText: "SIGTERM" }).boundingBox();
    const deadline = await lane.locator('[data-tone="grace_deadline"]').boundingBox();
    assert.ok(Math.abs(signal.x + signal.width / 2 - bar.x) < 2, "the signal begins the stage");
    assert.ok(Math.abs(deadline.x - xOf(runs[0].stop.deadline)) < 3, "the line stands at the deadline");
  });

  it("says so when the hub has reduced a pod, and only then", async (test) => {
    const page = await visit(test, server, `pods/${throttled.uid}`);
    const verdict = region(page, "Verdict");
    await shows(verdict, "throttled");
    assert.doesNotMatch(await verdict.innerText(), /dropped its minor events/);
    const json = { ...(await server.api(`pods/${throttled.uid}`)), reduced: true };
    await page.route(`**/api/v1/pods/${throttled.uid}*`, (route) => route.fulfill({ json }));
    await page.reload();
    await shows(verdict, "dropped its minor events");
  });

  it("marks an OOM kill and shades throttling", async (test) => {
    const page = await visit(test, server, `pods/${oom.uid}`);
    const { events } = await server.api(`pods/${oom.uid}`);
    await page.locator('.plot .mark[data-tone="oom_kill"]').first().hover();
    await shows(page.getByRole("status"), events.find(({ kind }) => kind === "oom_kill").message);
    await page.goto(`${server.url}/#/pods/${throttled.uid}`);
    await page.locator('.plot .shade[data-tone="throttled"]').first().waitFor();
  });

  it("reads the same years later and in another time zone", async (test) => {
    const texts = [];
    for (const [timezoneId, now] of [
      ["UTC", swallowed.header.asOf],
      ["Asia/Kathmandu", "2040-01-01"],
    ]) {
      const page = await visit(test, server, "", { timezoneId });
      await page.clock.setFixedTime(now);
      await page.goto(`${server.url}/#/pods/${swallowed.uid}`);
      await shows(region(page, "Timeline"), "stopping");
      texts.push(await page.getByRole("main").innerText());
    }
    assert.match(texts[0], /ago/);
    assert.equal(texts[1], texts[0]);
  });

  it("fits a phone, follows a dark system, and tells tones apart without colour", async (test) => {
    const options = { viewport: { width: 360, height: 740 }, colorScheme: "dark" };
    const page = await visit(test, server, `pods/${swallowed.uid}?view=all`, options);
    await shows(page.getByLabel("Legend"), "stopping");
    const { overflow, background, looks } = await page.evaluate(() => ({
      overflow: document.documentElement.scrollWidth - innerWidth,
      background: getComputedStyle(document.documentElement).backgroundColor,
      looks: [...document.querySelectorAll(".legend :is(.bar, .glyph)")].map((sample) => {
        const { backgroundImage, clipPath } = getComputedStyle(sample);
        return backgroundImage.replace(/(color|rgba?)\(.*?\)/g, "") + clipPath;
      }),
    }));
    assert.equal(overflow, 0);
    assert.ok(
      background.match(/\d+/g).every((channel) => channel < 60),
      background,
    );
    assert.ok(looks.length >= 6);
    assert.equal(new Set(looks).size, looks.length);
  });

  it("downloads the pod's recording", async (test) => {
    const page = await visit(test, server, `pods/${oom.uid}`);
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download recording").click()]);
    const served = await fetch(`${server.url}/api/v1/pods/${oom.uid}/recording`);
    assert.equal(readFileSync(await download.path(), "utf8"), await served.text());
  });

  it("draws 500 runs with no more shapes than fit, and reaches any one", async (test) => {
    const loop = repeated(recording("crash-loop"), 500);
    const looping = await serve([loop]);
    const { runs, events } = await looping.api(`pods/${loop.uid}`);
    assert.ok(runs.length === 500 && events.length >= 1000);
    const page = await visit(test, looping, `pods/${loop.uid}?view=all`);
    await shows(region(page, "Timeline"), "500 runs");
    assert.ok((await page.locator(".plot [data-piece]").count()) < 150);
    assert.ok((await page.locator(".finding").count()) <= 3, "repeats of a finding share a card");

    await page.getByText("earlier runs").click();
    await page.getByRole("link", { name: "app #250", exact: true }).click();
    await eventually(async () => assert.equal(await page.locator(".plot .bracket").count(), 1));
    await shows(region(page, "Timeline"), "attempt 250: exit 3");
  });

  it("accounts for runs that are kept as counts, and for gaps", async (test) => {
    const loop = repeated(recording("crash-loop"), 3);
    const end = loop.observations.find(({ fact }) => fact.exec).time;
    const [start, middle] = [10, 5].map((hours) => new Date(Date.parse(end) - hours * 3_600_000).toISOString());
    const elided = { container: "app", start, end: middle, endings: { exited: 1200, oom_killed: 34 } };
    for (const fact of [{ elided }, { gap: { start: middle, end, reason: "agent_down" } }]) {
      loop.observations.push({ time: end, pod: loop.uid, fact });
    }
    const page = await visit(test, await serve([loop]), `pods/${loop.uid}?view=all`);
    await shows(region(page, "Timeline"), "1,234 more runs, kept as counts");
    await shows(region(page, "Runs"), "1,200 exited, 34 OOM killed");
    await shows(region(page, "Verdict"), "the agent was down");
    await page.locator('.plot [data-tone="gap"]').first().waitFor();
  });
});

import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { eventually, focused, listed, region, serve, shows, visit } from "../harness.js";
import { recording, renamed } from "../recordings.js";

describe("the reader's place", () => {
  const [oom, healthy] = ["oom-at-limit", "tini-stops-cleanly"].map((name) => recording(name));
  const copies = Array.from({ length: 30 }, (_, index) => renamed(healthy, `copy-${index}`));
  let server;
  before(async () => (server = await serve([oom, ...copies, recording("rollout", ".")])));

  const isAt = (page, hash) => eventually(() => assert.equal(new URL(page.url()).hash, hash));

  it("goes back one filter at a time, and over a search as a whole", async (test) => {
    const page = await visit(test, server, "pods");
    const box = page.getByRole("searchbox");
    await page.getByLabel("Severity").selectOption("critical");
    await page.getByLabel("Cause").selectOption("memory_spike");
    for (const text of ["oo", "oom-at"]) {
      await box.fill(text);
      await isAt(page, `#/pods?severity=critical&cause=memory_spike&search=${text}`);
    }
    for (const hash of ["#/pods?severity=critical&cause=memory_spike", "#/pods?severity=critical", "#/pods"]) {
      await page.goBack();
      await isAt(page, hash);
    }
    await shows(page.getByRole("main"), "copy-1");
    const fields = [box, page.getByLabel("Severity"), page.getByLabel("Cause")];
    assert.deepEqual(await Promise.all(fields.map((field) => field.inputValue())), ["", "", ""]);
  });

  it("has its scroll and its row again after Back and a reload, on every page", async (test) => {
    const page = await visit(test, server, "", { viewport: { width: 1280, height: 260 } });
    for (const [address, links] of [
      ["pods", "a.pod"],
      ["report?since=all", "a.ranked"],
      ["workloads/shop/Deployment/checkout", "a.pod"],
      [`pods/${oom.uid}`, '[aria-label="Runs"] a'],
    ]) {
      await page.goto(`${server.url}/#/${address}`);
      await eventually(async () => assert.equal(await page.getByRole("main").getAttribute("aria-busy"), "false"));
      const link = page.locator(links).last();
      await link.focus();
      const scroll = await page.evaluate(() => scrollY);
      assert.ok(scroll > 0, address);
      await page.evaluate(() => (location.hash = "#/pods/copy-7"));
      await shows(page.getByRole("heading", { level: 1 }), "copy-7");
      for (const comeBack of [() => page.goBack(), () => page.reload()]) {
        await comeBack();
        await focused(link);
        assert.equal(await page.evaluate(() => scrollY), scroll, address);
      }
    }
  });

  it("keeps the list's filters when / is pressed on a pod's page", async (test) => {
    const page = await visit(test, server, "pods?severity=critical&search=oom");
    await page.locator("a.pod").click();
    await shows(region(page, "Verdict"), "oom_limit");
    await page.keyboard.press("/");
    await isAt(page, "#/pods?severity=critical&search=oom");
    await listed(page, [oom]);
    await focused(page.getByRole("searchbox"));
  });
});

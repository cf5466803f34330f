import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { eventually, focused, listed, region, serve, shows, visit } from "../harness.js";
import { recording, renamed } from "../recordings.js";

describe("the list", () => {
  const [swallowed, oom, healthy] = ["shell-swallows-term", "oom-at-limit", "tini-stops-cleanly"].map((name) =>
    recording(name),
  );
  let server;
  before(async () => (server = await serve([swallowed, oom, healthy])));

  it("gives each pod its verdict, and narrows by search, severity and link", async (test) => {
    const page = await visit(test, server, "pods");
    await listed(page, [swallowed, oom, healthy]);
    const { findings } = await server.api(`pods/${oom.uid}`);
    await shows(page.locator(`tr[data-key="${oom.uid}"]`), findings[0].summary);

    await page.getByRole("searchbox").fill("OOM_LIMIT");
    await listed(page, [oom]);
    await page.reload();
    await listed(page, [oom]);
    assert.equal(await page.getByRole("searchbox").inputValue(), "OOM_LIMIT");
    await page.getByRole("searchbox").fill("50% & ?nothing#");
    await shows(page.getByRole("main"), "No pod matches.");

    await page.getByRole("searchbox").fill("");
    await page.getByLabel("severity").selectOption("warning");
    await listed(page, [swallowed, oom]);
    await page.getByRole("link", { name: "stop_signal_ignored" }).click();
    await listed(page, [swallowed]);
    await page.getByLabel("Finding").selectOption("Any finding");
    await listed(page, [swallowed, oom]);
    await page
      .locator(`tr[data-key="${oom.uid}"]`)
      .getByRole("link", { name: /^oom-at-limit-/ })
      .click();
    await listed(page, [oom]);
    await page.getByTitle("Remove this filter").click();
    await listed(page, [swallowed, oom]);
  });

  it("leads to a pod and back by keyboard alone", async (test) => {
    const page = await visit(test, server, `pods/${healthy.uid}`);
    await shows(region(page, "Verdict"), "Nothing wrong was found.");
    await page.keyboard.type("/stop_signal");
    await listed(page, [swallowed]);
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    await shows(region(page, "Verdict"), "stop_signal_ignored");
    await page.goBack();
    await listed(page, [swallowed]);
  });

  it("pages through many pods", async (test) => {
    const many = Array.from({ length: 103 }, (_, index) => renamed(healthy, `copy-${index}`));
    const page = await visit(test, await serve(many), "pods");
    const older = page.getByRole("link", { name: "Older" });
    await older.waitFor();
    const first = await page.locator("a.pod").allInnerTexts();
    await older.click();
    await listed(
      page,
      many.filter(({ uid }) => !first.includes(uid)),
    );
    assert.deepEqual([first.length, await older.count()], [100, 0]);
  });

  it("holds Down and Enter until the rows are those of what was typed", async (test) => {
    const page = await visit(test, server, "pods");
    await listed(page, [swallowed, oom, healthy]);
    const top = await page.locator("a.pod").first().getAttribute("href");
    const [wanted, name] = top.includes(oom.uid) ? [healthy, "tini-stops"] : [oom, "oom-at"];
    let answer;
    const held = new Promise((resolve) => (answer = resolve));
    await page.route(/search=/, (route) => held.then(() => route.continue()));
    await page.keyboard.type(`/${name}`);
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    answer();
    await page.waitForURL(`**/#/pods/${wanted.uid}`);
  });

  it("opens the only match on Enter, and goes to the first of several", async (test) => {
    const page = await visit(test, server, "");
    const box = page.getByRole("searchbox");
    await box.fill("node1");
    await box.press("Enter");
    await focused(page.locator("a.pod").first());
    await listed(page, [swallowed, oom, healthy]);
    await box.fill("shell-swallows");
    await box.press("Enter");
    await shows(region(page, "Verdict"), "stop_signal_ignored");
  });

  it("keeps each pod's state, restarts and time on a phone", async (test) => {
    const page = await visit(test, server, "pods", { viewport: { width: 390, height: 800 } });
    for (const title of ["State", "Restarts", "Updated (UTC)"]) {
      const cell = page.locator(`tr[data-key="${oom.uid}"] td[data-title="${title}"]`);
      await cell.waitFor();
      const { x, width } = await cell.boundingBox();
      assert.ok(x + width <= 390, title);
    }
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  });

  it("says in plain words what is wrong with a filter, and drops it", async (test) => {
    const page = await visit(test, server, "?since=yesterday&colour=red&severity=warning");
    await shows(page.getByRole("alert"), "There is no filter called colour.");
    await page.getByRole("link", { name: "Remove the filter" }).click();
    await shows(page.getByRole("alert"), "write a duration such as 15m");
    await page.getByRole("link", { name: "Remove the filter" }).click();
    await listed(page, [swallowed, oom]);
  });

  it("gives what is not known a title of its own and a next step", async (test) => {
    const page = await visit(test, server, `pods/${oom.uid}`);
    await shows(region(page, "Verdict"), "oom_limit");
    for (const [address, title] of [
      ["pods/%E0%A4%A", "Page not found"],
      ["workloads/shop/Deployment/nobody", "Workload not found"],
      ["pods/oom-at-limit", "Pod not found"],
    ]) {
      await page.goto(`${server.url}/#/${address}`);
      await shows(page.getByRole("alert"), title);
      assert.equal(await page.title(), `${title} · podvitals`);
    }
    await page.getByRole("link", { name: "Search for it by name" }).click();
    await listed(page, [oom]);
  });
});

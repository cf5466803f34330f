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

  it("finds pods by kubectl's words, and by a menu of the server's causes", async (test) => {
    const [loop, image, pending] = ["crash-loop", "image-missing", "unschedulable"].map((name) => recording(name));
    const troubled = await serve([swallowed, oom, healthy, loop, image, pending]);
    const page = await visit(test, troubled, "pods");
    for (const [text, pod] of [
      ["OOMKilled", oom],
      ["CrashLoopBackOff", loop],
      ["out of memory", oom],
      ["ImagePullBackOff", image],
      ["SIGTERM", swallowed],
      ["pending", pending],
    ]) {
      await page.getByRole("searchbox").fill(text);
      await eventually(async () => {
        assert.equal(new URLSearchParams(page.url().split("?")[1]).get("search"), text);
        assert.equal(await page.getByRole("main").getAttribute("aria-busy"), "false");
      });
      const found = await page.locator("tbody tr").evaluateAll((rows) => rows.map(({ dataset }) => dataset.key));
      assert.ok(found.includes(pod.uid) && !found.includes(healthy.uid), text);
    }

    await page.getByRole("link", { name: "Pods", exact: true }).click();
    await page.getByLabel("Cause").selectOption("no room");
    await listed(page, [pending]);
    const { CauseCode } = (await troubled.api("openapi.json")).components.schemas;
    assert.equal(await page.getByLabel("Cause").locator("option").count(), CauseCode.oneOf.length + 1);
  });

  it("shows what is stuck now, however long ago it last changed", async (test) => {
    const [pulling, quiet] = ["pulling-for-30m", "workers-then-quiet"].map((name) =>
      renamed(recording(name, "../old-pods"), name),
    );
    const now = Math.max(...[pulling, quiet].map(({ header }) => Date.parse(header.asOf)));
    const old = await serve([pulling, quiet]);
    assert.ok((await old.api("pods")).items.every(({ updated }) => now - Date.parse(updated) > 15 * 60_000));
    const page = await visit(test, old, "");
    await shows(page.getByRole("main"), "1 pod is waiting or failing now: pulling-for-30m");
    await page.getByRole("link", { name: "See the list" }).click();
    await listed(page, [pulling]);
    await page.getByRole("link", { name: "All", exact: true }).click();
    await shows(page.locator("a.pod"), quiet.uid);
    await page.getByLabel("Window").selectOption("Last 15 minutes");
    await listed(page, [pulling]);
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

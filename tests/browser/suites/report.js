import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { eventually, focused, listed, newPage, region, serve, shows, visit } from "../harness.js";
import { recording } from "../recordings.js";

describe("the front page", () => {
  const [loop, oom, healthy] = ["crash-loop", "oom-at-limit", "tini-stops-cleanly"].map((name) => recording(name));
  let server, report;
  before(async () => {
    server = await serve([loop, oom, healthy, recording("rollout", ".")]);
    report = await server.api("report");
  });

  const nameOf = ({ workload }) => `${workload.kind}/${workload.name}`;
  const ranked = (page, names) =>
    eventually(async () => assert.deepEqual(await page.locator("a.ranked").allInnerTexts(), names));

  it("ranks workloads by harm, each with its cause, its fix and a way to the evidence", async (test) => {
    const page = await visit(test, server, "");
    await page.getByLabel("Window").selectOption("All that is stored");
    await ranked(page, ["Pod/crash-loop", "Pod/oom-at-limit", "Deployment/checkout"]);
    await shows(page.getByRole("main"), "3 of 4 workloads came to harm");
    for (const item of report.items) {
      const row = region(page, "Ranking")
        .getByRole("row")
        .filter({ hasText: nameOf(item) });
      await row.getByText("Fix", { exact: true }).click();
      for (const text of [item.finding.summary, item.finding.fix]) await shows(row, text.replaceAll("`", ""));
    }
    assert.deepEqual(await region(page, "Ranking").locator('td[data-title="Deaths"]').allInnerTexts(), ["3", "1", ""]);

    await page.getByRole("link", { name: "Evidence" }).nth(1).click();
    await shows(page.getByRole("heading", { level: 1 }), "oom-at-limit");
    await page.goBack();
    await region(page, "By namespace").getByRole("link", { name: "shop" }).click();
    await ranked(page, ["Deployment/checkout"]);
  });

  it("keeps its sort and window in the address, and asks for one report however it is sorted", async (test) => {
    const page = await newPage(test, server);
    const reports = [];
    page.on("request", (request) => request.url().includes("v1/report") && reports.push(request.url()));
    await page.goto(`${server.url}/#/report?since=all`);
    await region(page, "Ranking").getByRole("link", { name: "Forced stops" }).click();
    await ranked(page, ["Deployment/checkout", "Pod/crash-loop", "Pod/oom-at-limit"]);
    await page.getByRole("link", { name: "Workload", exact: true }).click();
    await shows(page.locator('th[aria-sort="ascending"]'), "Workload");
    await page.getByRole("link", { name: "Workload", exact: true }).click();
    const reversed = ["Pod/oom-at-limit", "Pod/crash-loop", "Deployment/checkout"];
    await ranked(page, reversed);
    // The page's next refresh.
    await page.waitForResponse(/waiting=true/);
    assert.equal(reports.length, 1);

    await page.reload();
    await ranked(page, reversed);
    await page.getByLabel("Window").selectOption("Last 15 minutes");
    await eventually(() => assert.match(reports.at(-1), /report\?since=15m$/));
    assert.equal(new URL(page.url()).hash, "#/report?since=15m&sort=name&order=reverse");
  });

  it("leads to the pods by search, and by a link with filters", async (test) => {
    const page = await visit(test, server, "");
    await page.getByRole("searchbox").pressSequentially("oom-at");
    await listed(page, [oom]);
    await focused(page.getByRole("searchbox"));
    await page.goBack();
    await shows(page.getByRole("heading", { level: 1 }), "Workloads by harm");

    const { namespace } = (await server.api(`pods/${loop.uid}`)).pod;
    await page.goto(`${server.url}/#/?namespace=${namespace}&severity=warning`);
    await listed(page, [loop]);
  });

  it("tells a healthy cluster from one of which nothing is known", async (test) => {
    const page = await visit(test, await serve([healthy]), "");
    await shows(page.locator('[data-tone="healthy"]'), "No harm was seen in 1 workload");
    await page.evaluate(() => (location.hash = "#/report?namespace=mistyped"));
    await shows(page.getByRole("main"), "No pod that matches was seen");
    assert.equal(await page.locator('[data-tone="healthy"]').count(), 0);
  });

  it("fits a phone, where a menu sorts it", async (test) => {
    const page = await visit(test, server, "report?since=all", { viewport: { width: 390, height: 800 } });
    await page.getByLabel("Sort").selectOption("By forced stops");
    await ranked(page, ["Deployment/checkout", "Pod/crash-loop", "Pod/oom-at-limit"]);
    const { x, width } = await page.locator('td[data-title="Forced stops"]').first().boundingBox();
    assert.ok(x + width <= 390);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  });
});

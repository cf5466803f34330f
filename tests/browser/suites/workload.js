import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { eventually, region, serve, shows, visit } from "../harness.js";
import { recording } from "../recordings.js";

describe("a workload's page", () => {
  const ADDRESS = "workloads/shop/Deployment/checkout";
  let server, report;
  before(async () => {
    server = await serve([recording("rollout", ".")]);
    report = await server.api(ADDRESS);
  });

  const lanesAre = (page, rollout) =>
    eventually(async () => {
      const keys = await page
        .locator(".lane[data-key]")
        .evaluateAll((lanes) => lanes.map(({ dataset }) => dataset.key));
      assert.deepEqual(
        keys,
        rollout.pods.map(({ uid }) => uid),
      );
    });

  it("shows where the latest rollout's time went, and an earlier one's", async (test) => {
    const page = await visit(test, server, "");
    await page.getByRole("link", { name: "Deployment/checkout" }).first().click();
    const [latest, earlier] = report.rollouts;
    assert.deepEqual(
      latest.pods.map(({ side }) => side),
      ["old", "old", "new", "new"],
    );
    await lanesAre(page, latest);
    await shows(region(page, "Rollout"), /fewest available\s+2\b/);
    await shows(page.getByLabel("Where the time went"), "starting");
    await shows(region(page, "Old and new pods"), "old, gone in");

    await page.getByLabel("Revisions").getByText(earlier.revision).click();
    await lanesAre(page, earlier);
    await page.reload();
    await lanesAre(page, earlier);
  });

  it("groups its pods by cause, gives its advice, and leads to a pod's finding", async (test) => {
    const page = await visit(test, server, ADDRESS);
    await shows(region(page, "Verdict"), /2 times\s+stop_signal_ignored/);
    assert.ok(report.advice.length > 0);
    for (const { summary } of report.advice) await shows(region(page, "Advice"), summary);

    const [{ pods, finding }] = report.causes;
    await region(page, "Verdict").getByRole("link", { name: pods[0].name }).first().click();
    await shows(page.getByRole("heading", { level: 1 }), pods[0].name);
    await shows(region(page, "Verdict"), finding.summary);
    await shows(region(page, "Timeline"), "SIGTERM dropped");
  });
});

import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { region, serve, shows, visit } from "../harness.js";
import { recording, renamed, replaced } from "../recordings.js";

describe("pods that are a month old", () => {
  const old = (name, workload) => replaced(renamed(recording(name, "../old-pods"), workload), '"web"', `"${workload}"`);
  const [unready, quiet, blind] = [
    old("old-deaths-hide-unready", "unready"),
    old("workers-then-quiet", "quiet"),
    old("workers-then-quiet", "blind"),
  ];
  // Joined recordings are read as of the latest, which was made at 00:20 on 1 December.
  const gap = { start: "2026-11-30T23:30:00Z", end: "2026-11-30T23:40:00Z", reason: "agent_down" };
  blind.observations.push({ time: gap.end, pod: blind.uid, fact: { gap } });
  let server;
  before(async () => (server = await serve([quiet, unready, blind])));

  const verdicts = async (test, name, expected) => {
    for (const address of [`pods/${name}`, `workloads/shop/Deployment/${name}`]) {
      await shows(region(await visit(test, server, address), "Verdict"), expected);
    }
  };

  it("has what is wrong now before what is over, with when", async (test) => {
    await verdicts(
      test,
      "unready",
      /^[^\n]*\s*app has not passed.*since 20m ago.*Fix:.*Earlier, and over.*29d ago.*oom_limit/s,
    );
  });

  it("says first that a pod with old trouble is well now", async (test) => {
    await verdicts(test, "quiet", /^Nothing is wrong now\.\s+Earlier, and over.*30d ago.*worker_crashing/s);
  });

  it("does not call a pod well that was not seen", async (test) => {
    await verdicts(test, "blind", /^No trouble is seen, but .*the agent was down for 10m, 50m ago/);
  });

  it("lists them the same way", async (test) => {
    const page = await visit(test, server, "pods");
    await shows(page.locator('tr[data-key="unready"]'), /app has not passed.*Over, 29d ago: app exited 1/s);
    await shows(page.locator('tr[data-key="quiet"]'), /Nothing is wrong now.*Over, 30d ago/s);
    await shows(page.locator('tr[data-key="blind"]'), "the agent was down");
    assert.equal(await page.locator("a.pod").first().innerText(), "unready");
  });
});

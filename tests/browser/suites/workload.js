import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { eventually, region, serve, shows, visit } from "../harness.js";
import { delayed, recording, renamed, replaced } from "../recordings.js";

const ADDRESS = "workloads/shop/Deployment/checkout";

/** A bare pod's recording as that of a pod of a workload in `shop`. */
function member(source, name, [kind, workload], revision = null) {
  const copy = renamed(source, name);
  for (const { fact } of copy.observations) {
    if (fact.spec) Object.assign(fact.spec, { namespace: "shop", workload: { kind, name: workload }, revision });
  }
  return copy;
}

/** From now on the page's answers pass through `change`. */
const alter = (page, change) =>
  page.route("**/api/v1/workloads/**", async (route) => {
    const json = await (await route.fetch()).json();
    change(json);
    await route.fulfill({ json });
  });

const overflow = (page) => page.locator("html").evaluate((root) => root.scrollWidth - root.clientWidth);

describe("a workload's page", () => {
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
    await shows(region(page, "Verdict"), /2 times[^\n]*\s+(was \w+\s+)?stop_signal_ignored/);
    assert.ok(report.advice.length > 0);
    for (const { summary } of report.advice) await shows(region(page, "Advice"), summary.replaceAll("`", ""));

    const [{ pods, finding }] = report.causes;
    await region(page, "Verdict").locator("summary").first().click();
    await region(page, "Verdict").getByRole("link", { name: pods[0].name }).first().click();
    await shows(page.getByRole("heading", { level: 1 }), pods[0].name);
    await shows(region(page, "Verdict"), finding.summary);
    await shows(region(page, "Timeline"), "SIGTERM dropped");
  });

  it("says how many pods are ready, now and over time, and what is over comes dated and closed", async (test) => {
    const page = await visit(test, server, ADDRESS);
    await shows(page.locator("header.subject"), /ready\s+2 of 2/);
    await shows(region(page, "Ready pods"), /now\s+2\s+lowest\s+2 at 15:01:\d\d.*highest\s+3/s);
    assert.equal(await region(page, "Ready pods").locator(".step").count(), report.ready.length);
    assert.equal(await region(page, "Ready pods").locator(".rollout-start").count(), 1);
    await shows(region(page, "Verdict"), /^Nothing is wrong now\.\s+Earlier, and over.*\d+s ago/s);
    assert.equal(await region(page, "Verdict").locator("details[open], [data-tone=critical]").count(), 0);

    await alter(page, (answer) => Object.assign(answer, { partial: true, ready: [] }));
    await shows(region(page, "Ready pods"), "too many pods to count");
    await shows(page.locator("header.subject"), "2 of 2 that were read");
  });

  it("names an outage as the lowest count although it began before the chart", async (test) => {
    const page = await visit(test, server, ADDRESS);
    const counts = [3, 0, 3, 4, 3];
    const ready = [120, 65, 5, 4, 3].map((minutes, index) => ({
      time: delayed(report.asOf, -60 * minutes),
      ready: counts[index],
    }));
    await alter(page, (answer) => Object.assign(answer, { regression: null, ready }));
    await shows(region(page, "Ready pods"), /lowest\s+0 at [\d:]+, for 1h/);
  });

  it("keeps a link to its rollout, and says when that is not on record", async (test) => {
    const [latest] = report.rollouts;
    const page = await visit(test, server, ADDRESS);
    await lanesAre(page, latest);
    await region(page, "Old and new pods").getByRole("application").press("w");
    await page.waitForURL(/from=/);

    // A later rollout begins, and a late pod moves the start of this one.
    await alter(page, ({ rollouts }) => {
      rollouts.unshift({ ...latest, revision: "later", start: report.asOf, pods: [] });
      rollouts[1].start = delayed(latest.start, 2);
    });
    await page.reload();
    await shows(page.getByLabel("Revisions"), "later");
    await shows(page.getByLabel("Revisions").locator("[aria-current]"), latest.revision);
    await lanesAre(page, latest);

    for (const unknown of ["2020-01-01T00:00:00Z", "nonsense"]) {
      await page.goto(`${server.url}/#/${ADDRESS}?rollout=${unknown}`);
      await page.reload();
      await shows(region(page, "Rollout"), "The rollout that this link names is not on record");
      assert.equal(await region(page, "Old and new pods").isVisible(), false);
    }
  });

  it("leaves a card open and focused when an update adds others before it", async (test) => {
    const page = await visit(test, server, ADDRESS);
    const { summary } = report.advice.findLast(({ evidence, verdict }) => evidence.length && verdict !== "change");
    const head = region(page, "Advice")
      .locator("summary", { hasText: summary.split("`")[0] })
      .last();
    await head.press("Enter");
    await alter(page, ({ advice }) => {
      const fresh = { verdict: "review", summary: "Set `this` anew", evidence: ["Since `that`"], changes: [] };
      advice.unshift({ ...advice[0], ...fresh, topic: "hair_trigger" });
    });
    await shows(region(page, "Advice"), "Set this anew");
    const state = (element) => [element.parentElement.open, element === element.ownerDocument.activeElement];
    assert.deepEqual(await head.evaluate(state), [true, true]);
    assert.deepEqual(await region(page, "Advice").locator("summary").first().evaluate(state), [false, false]);

    assert.doesNotMatch(await region(page, "Advice").textContent(), /`/);
    const bare = report.advice.filter(({ evidence, changes }) => !evidence.length && !changes.length);
    assert.ok(bare.length > 0);
    assert.equal(await region(page, "Advice").locator("details").count(), report.advice.length + 1 - bare.length);
  });
});

describe("a workload in trouble", () => {
  const oom = recording("oom-at-limit");
  let server;
  before(async () => {
    const rollout = recording("rollout", ".");
    const cache = Array.from({ length: 9 }, (_, n) => member(oom, `cache-${n}`, ["StatefulSet", "cache"], "cache-1"));
    const bad = member(delayed(oom, 240), "checkout-bad-1", ["Deployment", "checkout"], "bad");
    const job = member(oom, "import-1", ["Job", "import"]);
    server = await serve([rollout, bad, job, oom, ...cache]);
  });

  it("has the cause first, then what changed and whether a rollback will help", async (test) => {
    const { causes, regression, rollouts } = await server.api(ADDRESS);
    assert.equal(regression.rollback, "helps");
    const page = await visit(test, server, ADDRESS, { viewport: { width: 390, height: 800 } });
    await shows(region(page, "Verdict").locator("> :first-child[open]"), causes[0].finding.code);
    const changed = page.getByRole("group", { name: "What changed" });
    for (const text of [regression.summary, regression.changes[0].summary, regression.rollbackSummary]) {
      await shows(changed, text);
    }
    await shows(page.getByRole("group", { name: "What it changed" }), rollouts[0].changes[0].summary);
    await shows(page.getByRole("table", { name: "The median pod" }), /before\s+this revision.*peak memory/s);

    // Only a hub knows revisions' numbers, and kubectl takes nothing else.
    assert.equal(await changed.getByRole("button").count(), 0);
    await alter(page, (answer) => (answer.regression.baseline.revision.number = 6));
    await shows(changed, "kubectl rollout undo deployment/checkout -n shop --to-revision=6");
    assert.equal(await overflow(page), 0);
  });

  it("links to the rest of a cause's pods, and names a StatefulSet's in full", async (test) => {
    const page = await visit(test, server, "workloads/shop/StatefulSet/cache");
    await eventually(async () =>
      assert.ok((await page.locator(".lane .pod-name").allTextContents()).includes("cache-0")),
    );
    await shows(region(page, "Verdict"), /9 pods of StatefulSet\/cache on node1 were OOM-killed/);
    await page.getByRole("link", { name: "and 3 more pods" }).first().click();
    await page.waitForURL(/workload=StatefulSet%2Fcache.*finding=oom_limit/);
    await eventually(async () => assert.equal(await page.locator("a.pod").count(), 9));
  });

  it("gives advice as a patch to copy, but no command for a Job or a bare pod", async (test) => {
    const page = await visit(test, server, "workloads/shop/StatefulSet/cache", {
      permissions: ["clipboard-read", "clipboard-write"],
    });
    const [{ container, changes }] = (await server.api("workloads/shop/StatefulSet/cache")).advice;
    await region(page, "Advice").getByRole("button", { name: "Command" }).first().click();
    const command = await eventually(async () => {
      const text = await page.evaluate(() => navigator.clipboard.readText());
      assert.match(text, /^kubectl patch statefulset\/cache -n shop -p '/);
      return text;
    });
    const [patched] = JSON.parse(command.split("'")[1]).spec.template.spec.containers;
    const limit = changes.find(({ field }) => field === "resources.limits.memory").value;
    assert.deepEqual([patched.name, patched.resources.limits.memory], [container, limit]);

    const { namespace } = oom.observations.find(({ fact }) => fact.spec).fact.spec;
    for (const [space, kind, name] of [
      ["shop", "Job", "import"],
      [namespace, "Pod", "oom-at-limit"],
    ]) {
      await page.goto(`${server.url}/#/workloads/${space}/${kind}/${name}`);
      await shows(region(page, "Advice"), `A ${kind} cannot be patched`);
      assert.doesNotMatch(await page.locator("main").textContent(), /kubectl patch/);
    }
  });

  it("shows what its controller reports", async (test) => {
    const quota = await serve([replaced(recording("quota-refuses"), /quota-refuses-\w+/g, "shop")]);
    const page = await visit(test, quota, "workloads/shop/Deployment/web");
    await shows(region(page, "Verdict").locator("> :first-child"), /quota_exceeded.*Reported by its controller/s);
  });
});

describe("a rollout of 80 pods", () => {
  it("names its slowest pod, and marks it in the first lane", async (test) => {
    const source = recording("rollout", ".");
    const ofApi = source.observations.filter(({ container, fact }) => !container && !fact.event);
    const copies = Array.from({ length: 20 }, (_, n) => {
      const observations = structuredClone(ofApi);
      for (const observation of observations) {
        observation.pod += `-${n}`;
        if (observation.fact.spec) observation.fact.spec.name += n;
      }
      return observations;
    });
    // One new pod took a minute longer to start.
    const { pod: uid, time, fact } = copies[13].findLast((each) => each.fact.spec?.revision === "79fbc868b4");
    copies[13] = copies[13].map((each) => (each.pod === uid ? delayed(each, 60, Date.parse(time) + 1000) : each));
    const server = await serve([{ header: delayed(source.header, 60), observations: copies.flat() }]);

    const page = await visit(test, server, ADDRESS, { viewport: { width: 390, height: 800 } });
    await shows(region(page, "Rollout"), new RegExp(`slowest pod\\s+${fact.spec.name}, ready in [6-9]\\d`));
    await shows(region(page, "Rollout"), "the slowest 60 of 80 pods");
    const first = page.locator(".lane[data-key]").first();
    await shows(first, "slowest");
    assert.deepEqual([await first.getAttribute("data-key"), await page.locator(".lane mark").count()], [uid, 1]);
    assert.equal(await overflow(page), 0);
  });
});

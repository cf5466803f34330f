import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { before, describe, it } from "node:test";
import { eventually, newPage, region, serve, shows, visit } from "../harness.js";
import { recording, renamed, repeated, replaced } from "../recordings.js";

/** A recorded pod under another name, as one of a workload of that name. */
function ownedBy(kind, source) {
  const name = kind.toLowerCase();
  const pod = renamed(source, name);
  for (const { fact } of pod.observations)
    if (fact.spec) Object.assign(fact.spec, { namespace: "shop", workload: { kind, name } });
  return pod;
}

/** The arguments that a shell makes of a command line. */
const argumentsOf = (line) =>
  execFileSync("sh", ["-c", `printf '%s\\n' ${line}`], { encoding: "utf8" })
    .trimEnd()
    .split("\n");

/** Opens a pod's page on the server's answer after `change`. */
async function visitChanged(test, server, uid, change, routes = {}) {
  const [timeline, page] = await Promise.all([server.api(`pods/${uid}`), newPage(test, server)]);
  change(timeline);
  for (const [path, json] of Object.entries({ ...routes, [`pods/${uid}`]: timeline })) {
    await page.route(`**/api/v1/${path}`, (route) => route.fulfill({ json }));
  }
  await page.goto(`${server.url}/#/pods/${uid}`);
  return { page, timeline };
}

describe("a cause", () => {
  const denied = recording("r-fresh-disk");
  let server;
  before(
    async () =>
      (server = await serve(["Deployment", "CronJob", "Job", "Pod", "Rollout"].map((kind) => ownedBy(kind, denied)))),
  );

  it("leads its card, with its confidence, last words, and a patch and a command to copy", async (test) => {
    const page = await visit(test, server, "pods/deployment", { permissions: ["clipboard-read", "clipboard-write"] });
    const { findings } = await server.api("pods/deployment");
    await shows(page.locator(".because").first(), findings[0].cause.summary);
    await shows(region(page, "Verdict"), findings[0].summary);
    await shows(region(page, "Verdict"), "cause observed");
    await shows(page.getByLabel("Last words"), findings[0].lastWords[0]);
    const copy = async (label) => {
      await page.getByRole("button", { name: `Copy: ${label}` }).click();
      await page.getByRole("button", { name: `Copied: ${label}` }).waitFor();
      return page.evaluate(() => navigator.clipboard.readText());
    };
    assert.equal(await copy("Patch"), "spec:\n  template:\n    spec:\n      securityContext:\n        fsGroup: 1000");
    const patch = JSON.stringify({ spec: { template: { spec: findings[0].patch } } });
    assert.deepEqual(argumentsOf(await copy("Command")), [
      "kubectl",
      "patch",
      "deployment/deployment",
      "-n",
      "shop",
      "-p",
      patch,
    ]);
  });

  it("has a command only for a kind that kubectl can patch", async (test) => {
    const page = await newPage(test, server);
    for (const [uid, text, blocks] of [
      ["cronjob", '{"spec":{"jobTemplate":{"spec":{"template":{"spec":{"securityContext"', 2],
      ["job", /A Job cannot be patched.*spec:\n {2}template:/s, 1],
      ["pod", /A Pod cannot be patched.*spec:\n {2}securityContext:/s, 1],
      ["rollout", "in the pod's template", 1],
    ]) {
      await page.goto(`${server.url}/#/pods/${uid}`);
      await shows(page.locator(".fix"), text);
      assert.equal(await page.locator(".copyable").count(), blocks, uid);
    }
  });

  it("keeps a patch's strings as they are, in YAML and in the shell", async (test) => {
    const patch = {
      containers: [{ args: ["it's $HOME", "no", "8080", "96Mi"], name: "app" }],
      volumes: [{ emptyDir: {} }],
    };
    const { page } = await visitChanged(test, server, "deployment", ({ findings }) => (findings[0].patch = patch));
    const lines = [
      "containers:",
      "- name: app",
      "  args:",
      '  - "it\'s $HOME"',
      '  - "no"',
      '  - "8080"',
      "  - 96Mi",
      "volumes:",
      "- emptyDir: {}",
    ];
    await shows(page.locator(".copyable pre").first(), lines.join("\n      "));
    const command = argumentsOf(await page.locator(".copyable pre").last().innerText());
    assert.deepEqual(JSON.parse(command.at(-1)).spec.template.spec, patch);
  });

  it("says when last words are withheld, shows no backticks, and leads to a peer at fault", async (test) => {
    const { page } = await visitChanged(test, server, "pod", (timeline) => {
      timeline.lastWordsWithheld = true;
      const origin = { namespace: "shop", service: "db", workload: { kind: "Job", name: "job" } };
      Object.assign(timeline.findings[0], {
        lastWords: undefined,
        origin,
        summary: "a `b`",
        evidence: ["c `d`"],
        fix: "`e`",
      });
    });
    await shows(region(page, "Verdict"), "only to those who may get pods/log in shop");
    assert.doesNotMatch(await page.getByRole("main").innerText(), /`|Last words/);
    await page.getByRole("link", { name: "Go to Job/job" }).click();
    await shows(page.getByRole("heading", { level: 1 }), "Job/job");
  });

  it("says what changed, how to go back, and whose address a peer is", async (test) => {
    const report = await server.api("workloads/shop/Deployment/deployment");
    report.regression = {
      pod: "deployment",
      revision: { hash: "new" },
      baseline: { revision: { hash: "old", number: 6 } },
      summary: "revision 7 set runAsUser",
      evidence: ["no pod of revision 6 failed"],
      rollback: "helps",
      rollbackSummary: "A rollback will help.",
    };
    const routes = {
      "workloads/**": report,
      "services?address=10.96.0.7": { items: [{ namespace: "data", name: "db" }] },
    };
    const change = ({ pod, findings }) => {
      pod.revision = "new";
      Object.assign(findings[0], { peer: "10.96.0.7:5432", active: true });
    };
    const { page } = await visitChanged(test, server, "deployment", change, routes);
    await shows(page.getByLabel("What changed"), /Changed: revision 7 set runAsUser.*no pod of revision 6.*will help/s);
    await shows(page.locator(".regression pre"), "kubectl rollout undo deployment/deployment -n shop --to-revision=6");
    await shows(region(page, "Verdict"), "10.96.0.7:5432 is the Service db in the namespace data");
  });

  it("keeps a card open and focused while another arrives above it", async (test) => {
    const { page, timeline } = await visitChanged(test, server, "pod", () => {});
    const card = page.locator('.finding[data-key^="exited_with_error"]');
    await card.getByRole("link", { name: "Show on the timeline" }).focus();
    timeline.findings.unshift({ ...timeline.findings[0], id: "new", code: "not_ready", summary: "news", cause: null });
    timeline.assessment.current.push("new");
    await shows(page.locator(".finding").first(), "news");
    assert.ok(await card.evaluate((element) => element.open && element.contains(document.activeElement)));
  });
});

describe("a pod's verdict", () => {
  const open = async (test, pod) => visit(test, await serve([pod]), `pods/${pod.uid}`);

  it("does not count failures with other exit codes as repeats", async (test) => {
    const loop = repeated(recording("crash-loop"), 4);
    const recode = (observation) => {
      const code = [1, 127][parseInt(observation.container ?? observation.fact.container?.id, 16)];
      return code ? replaced(observation, /("(?:exited|exitCode)":)3\b/g, `$1${code}`) : observation;
    };
    const page = await open(test, { ...loop, observations: loop.observations.map(recode) });
    await eventually(async () => {
      const headlines = await page.locator('.finding[data-key^="exited_with_error"] > summary').allInnerTexts();
      const claims = headlines.map((text) => `${/exited (\d+)/.exec(text)[1]} × ${/(\d+) times/.exec(text)?.[1] ?? 1}`);
      assert.deepEqual(claims.toSorted(), ["1 × 1", "127 × 1", "3 × 2"]);
    });
  });

  it("is not green while a probe fails", async (test) => {
    const page = await open(test, recording("liveness-blips"));
    await shows(region(page, "Verdict"), /^app is ready, but 1s ago its liveness probe failed/);
    assert.equal(await page.locator('.banner[data-tone="healthy"]').count(), 0);
  });

  it("shows a failure that was cured as over, under the ready count", async (test) => {
    const page = await open(test, recording("liveness-kills"));
    await shows(region(page, "Verdict"), /^Nothing is wrong now\..*Over.*\ds ago\s+was critical/s);
    await shows(page.locator(".subject"), /ready\s+1\/1\s+restarts\s+1/);
    assert.equal(await page.locator('.finding[data-tone="critical"]').count(), 0);
  });

  it("gives a wait one length", async (test) => {
    const page = await open(test, recording("r-chart-value-changed"));
    await shows(region(page, "Verdict"), /for 22\.5s.*Waiting for the readiness probe/s);
    await shows(page.locator(".subject"), /ready\s+0\/1/);
  });

  it("says which rollout deleted the pod, and how many it had to kill", async (test) => {
    const server = await serve([recording("rollout", ".")]);
    const { items } = await server.api("pods?finding=stop_signal_ignored");
    const page = await visit(test, server, `pods/${items[0].pod.uid}`);
    await shows(region(page, "Verdict"), /Deleted .*2 of its 2 old pods had to be stopped by SIGKILL/);
  });
});

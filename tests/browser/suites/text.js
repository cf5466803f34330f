import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { newPage, region, serve, shows, visit } from "../harness.js";
import { recording } from "../recordings.js";

describe("text from a pod", () => {
  // A process name has 15 bytes.
  const NAME = { sent: "<u>x</u>\u001b[2J", shown: "<u>x</u>\\u{1b}[2J" };
  const MESSAGE = {
    sent: '<img src=x onerror="document.title=1"> &amp; \u001b]0;title\u0007 \u202egnp.exe',
    shown: '<img src=x onerror="document.title=1"> &amp; \\u{1b}]0;title\\u{7} \\u{202e}gnp.exe',
  };

  it("stays text in the verdict, the tables, the details and the list", async (test) => {
    const pod = recording("oom-at-limit");
    for (const { fact } of pod.observations) if (fact.oom) fact.oom.victim.name = NAME.sent;
    const { time } = pod.observations.find(({ fact }) => fact.oom);
    const event = { kind: "mountFailed", container: null, message: MESSAGE.sent, count: 1, first: time };
    pod.observations.push({ time, pod: pod.uid, fact: { event } });
    const server = await serve([pod]);
    const page = await visit(test, server, `pods/${pod.uid}?view=all`);
    const isPlain = async () => {
      assert.equal(await page.locator("main :is(u, img)").count(), 0);
      assert.doesNotMatch(await page.getByRole("main").textContent(), /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/u);
    };

    await shows(region(page, "Verdict"), NAME.shown);
    await shows(region(page, "Events in view"), NAME.shown);
    await shows(region(page, "Events in view"), MESSAGE.shown);
    await page.locator('.plot .mark[data-tone="oom_kill"]').first().hover();
    await shows(page.getByRole("status"), NAME.shown);
    await isPlain();
    await page.goto(`${server.url}/#/?node=${encodeURIComponent(MESSAGE.sent)}`);
    await shows(page.getByTitle("Remove this filter"), MESSAGE.shown);
    await isPlain();
  });

  it("stays text in last words, a cause and a patch", async (test) => {
    const pod = recording("oom-at-limit");
    const { time, container } = pod.observations.find(({ fact }) => fact.oom);
    const lastWords = { source: "log", lines: ["  indented", MESSAGE.sent] };
    pod.observations.push({ time, pod: pod.uid, container, fact: { lastWords } });
    const server = await serve([pod]);
    const timeline = await server.api(`pods/${pod.uid}`);
    const patch = { containers: [{ name: "<u>x</u>" }] };
    const cause = { code: "missing_file", summary: MESSAGE.sent, confidence: "inferred" };
    Object.assign(timeline.findings[0], { cause, patch });
    const page = await newPage(test, server);
    await page.route(`**/api/v1/pods/${pod.uid}`, (route) => route.fulfill({ json: timeline }));
    await page.goto(`${server.url}/#/pods/${pod.uid}`);

    await shows(page.locator(".cause"), `Cause: ${MESSAGE.shown}`);
    await shows(region(page, "Verdict"), "oom_limit/missing_file");
    await shows(page.locator(".last-words pre"), `  indented\n${MESSAGE.shown}`);
    assert.equal(await page.locator(".copyable pre").innerText(), 'spec:\n  containers:\n  - name: "<u>x</u>"');
    assert.equal(await page.locator("main :is(u, img)").count(), 0);
  });

  it("could not become markup even by a slip in the page's code", async (test) => {
    const server = await serve([recording("oom-at-limit")]);
    const page = await visit(test, server, "", { expectedFault: /TrustedHTML/ });
    await assert.rejects(
      page.evaluate(() => (document.body.innerHTML = "<u>x</u>")),
      /TrustedHTML/,
    );
  });
});

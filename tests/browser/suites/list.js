import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { eventually, region, serve, shows, visit } from "../harness.js";
import { recording, renamed } from "../recordings.js";

describe("the list", () => {
  const [swallowed, oom, healthy] = ["shell-swallows-term", "oom-at-limit", "tini-stops-cleanly"].map((name) =>
    recording(name),
  );
  let server;
  before(async () => (server = await serve([swallowed, oom, healthy])));

  const listed = (page, expected) =>
    eventually(async () => {
      const links = await page.locator("a.pod").evaluateAll((all) => all.map((link) => link.hash));
      assert.deepEqual(links.sort(), expected.map(({ uid }) => `#/pods/${uid}`).sort());
    });

  it("gives each pod its verdict, and narrows by search, severity and link", async (test) => {
    const page = await visit(test, server, "");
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
    const page = await visit(test, await serve(many), "");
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

  it("says what is wrong with an address", async (test) => {
    const page = await visit(test, server, "?since=yesterday");
    await shows(page.getByRole("alert"), "write a duration such as 15m");
    await page.goto(`${server.url}/#/pods/nobody`);
    await shows(page.getByRole("alert"), 'no pod with UID "nobody" is known');
    await page.goto(`${server.url}/#/pods/%E0%A4%A`);
    await shows(page.getByRole("alert"), "There is no page at this address.");
  });
});

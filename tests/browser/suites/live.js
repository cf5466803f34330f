import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { eventually, newPage, recovers, region, serve, shows, visit } from "../harness.js";
import { deletionTime, recording, until } from "../recordings.js";

describe("the connection", () => {
  const pod = recording("shell-swallows-term");

  it("brings news without a reload, keeps the focus, and says when the server is away", async (test) => {
    const early = await serve([until(pod, deletionTime(pod) + 3000)]);
    const page = await visit(test, early, `pods/${pod.uid}`);
    await shows(region(page, "Runs"), "running");
    const link = page.getByRole("link", { name: "app #0" });
    await link.focus();

    await early.stop();
    await shows(page.getByRole("alert"), "podvitals does not answer");
    await shows(region(page, "Runs"), "running");
    await serve([pod], early.port);
    await shows(region(page, "Runs"), "grace expired, exit 137");
    await shows(region(page, "Verdict"), "stop_signal_ignored");
    await shows(region(page, "Timeline"), "SIGKILL");
    await eventually(async () => assert.equal(await page.locator("#trouble").textContent(), ""));
    assert.ok(await link.evaluate((element) => element === document.activeElement));
  });

  it("says in plain words when something else answers, and recovers", async (test) => {
    const server = await serve([pod]);
    const page = await newPage(test, server);
    let reply;
    await page.route("**/api/v1/pods/*", (route) => (reply ? route.fulfill(reply) : route.continue()));
    await page.goto(`${server.url}/#/pods/${pod.uid}`);
    for (const [next, words] of [
      [{ contentType: "text/html", body: "<h1>Log in</h1>" }, "Something other than podvitals answered"],
      [{ status: 504, body: "<h1>Gateway Timeout</h1>" }, "A proxy answered with status 504"],
      [{ contentType: "application/json", body: '{"pod":' }, "Something other than podvitals answered"],
    ]) {
      reply = next;
      await page.reload();
      await shows(page.getByRole("main").getByRole("alert"), words);
    }
    reply = undefined;
    await shows(region(page, "Verdict"), "stop_signal_ignored");
    await recovers(page);
  });

  it("asks for a token on a 401 and keeps it for the tab", async (test) => {
    const server = await serve([pod]);
    const page = await newPage(test, server);
    // A replay wants no token, so this stands in for the hub's check of it.
    await page.context().route("**/api/**", (route) => {
      const isAllowed = route.request().headers().authorization === "Bearer right";
      return isAllowed ? route.continue() : route.fulfill({ status: 401, json: { error: "no valid token" } });
    });
    await page.goto(`${server.url}/#/pods/${pod.uid}`);
    const field = page.getByRole("dialog").getByLabel("Token");
    await field.fill("wrong");
    await field.press("Enter");
    await shows(page.getByRole("dialog"), "The last token was refused.");
    await field.fill(" right ");
    await field.press("Enter");
    await shows(region(page, "Verdict"), "stop_signal_ignored");
    await page.reload();
    await shows(region(page, "Verdict"), "stop_signal_ignored");

    const otherTab = await page.context().newPage();
    await otherTab.goto(server.url);
    await shows(otherTab.getByRole("dialog"), "This hub needs a token");
  });
});

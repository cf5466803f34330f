import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { apiServer, forwarder, startHub } from "../cluster.js";
import { eventually, focused, listed, newPage, recovers, region, serve, servePage, shows, visit } from "../harness.js";
import { recording } from "../recordings.js";

// Most of each test is a wait for the page's next question.
describe("a live hub", { concurrency: true }, () => {
  const [swallowed, segfault] = ["shell-swallows-term", "segfault"].map((name) => recording(name));
  const trouble = (page) => page.locator("#trouble");

  async function hubWithPod(test) {
    const cluster = await apiServer(test);
    const hub = await startHub(test, cluster);
    await hub.import([swallowed]);
    return { cluster, hub };
  }

  it("says that it is empty and catching up, and then ranks what arrives", async (test) => {
    const cluster = await apiServer(test);
    cluster.nodes = ["a", "b"];
    const hub = await startHub(test, cluster);
    const page = await visit(test, await forwarder(test, () => hub.port), "report?since=all");
    await shows(page.getByRole("main"), /No pod was seen.*The hub's store was new/s);
    await shows(page.locator("#notice"), /still catching up.*has not heard from 2 nodes/);
    await hub.import([swallowed]);
    await shows(region(page, "Ranking"), "stop_signal_ignored");

    await hub.stop();
    cluster.nodes = [];
    await hub.start();
    await eventually(async () => assert.equal(await page.locator("#notice").textContent(), ""));
  });

  it("outlasts a dropped port-forward and a restart", async (test) => {
    const { hub } = await hubWithPod(test);
    const way = await forwarder(test, () => hub.port);
    const page = await visit(test, way, "pods?severity=warning");
    const row = page.locator(`a.pod[href$="${swallowed.uid}"]`);
    await row.focus();

    way.drop();
    await shows(trouble(page), /podvitals does not answer.*What you see is its last answer/);
    await listed(page, [swallowed]);
    way.mend();
    await recovers(page);

    await hub.stop();
    await shows(trouble(page), "podvitals does not answer");
    await hub.start();
    await hub.import([segfault]);
    await listed(page, [swallowed, segfault]);
    await recovers(page);
    await focused(row);
  });

  it("notices a hang, and recovers, without waiting for the question that hangs", async (test) => {
    const { hub } = await hubWithPod(test);
    const way = await forwarder(test, () => hub.port);
    const page = await visit(test, way, "pods");
    await listed(page, [swallowed]);
    // Here a long time limit never runs out, so only the check of the status can end a wait.
    await page.evaluate(() => {
      const { timeout } = AbortSignal;
      AbortSignal.timeout = (length) => (length > 5000 ? new AbortController().signal : timeout(length));
    });

    way.stall();
    await shows(trouble(page), "podvitals does not answer");
    await page.locator("a.pod").click();
    await shows(page.getByRole("main"), /No answer.*podvitals does not answer.*Try again/s);
    way.mend();
    await shows(region(page, "Verdict"), "stop_signal_ignored");
    await recovers(page);
  });

  it("tells a slow answer from a server that is away, and asks anew on request", async (test) => {
    const { hub } = await hubWithPod(test);
    const page = await newPage(test, hub);
    await page.route("**/api/v1/pods?*", () => {}, { times: 1 });
    await page.goto(`${hub.url}/#/pods`);
    await shows(page.getByRole("main"), "podvitals is slow to answer.");
    await page.getByRole("button", { name: "Try again" }).click();
    await listed(page, [swallowed]);
  });

  it("asks again when a token expires, and keeps the reader's place", async (test) => {
    const { cluster, hub } = await hubWithPod(test);
    cluster.tokens = ["first"];
    const way = await forwarder(test, () => hub.tlsPort, "https");
    const viewport = { width: 1280, height: 400 };
    const page = await visit(test, way, `pods/${swallowed.uid}?view=all`, { ignoreHTTPSErrors: true, viewport });
    const field = page.getByRole("dialog").getByLabel("Token");
    await field.fill("first");
    await field.press("Enter");
    const link = page.getByRole("link", { name: "app #0" });
    await link.focus();
    const place = () => page.evaluate(() => [location.hash, scrollY]);
    const before = await place();
    assert.ok(before[1] > 0);

    // A hub remembers a token's review for a minute, and a new one has none.
    cluster.tokens = ["second"];
    await hub.stop();
    await hub.start();
    await shows(page.getByRole("dialog"), "The last token was refused. It may have expired.");
    await field.fill("second");
    const answer = page.waitForResponse((response) => response.url().endsWith(swallowed.uid) && response.ok());
    await field.press("Enter");
    assert.equal((await answer).request().headers().authorization, "Bearer second");
    await recovers(page);
    await focused(link);
    assert.deepEqual(await place(), before);
  });

  it("is followed by `ui` past a port-forward that hangs, and to its next pod", async (test) => {
    const { cluster, hub } = await hubWithPod(test);
    cluster.pods = [{ name: "hub-1", component: "hub", port: hub.port }];
    const ui = await servePage(["ui"], { env: cluster.env });
    const page = await visit(test, ui, "pods");
    await listed(page, [swallowed]);

    cluster.pods = [];
    await hub.stop();
    await shows(trouble(page), "Cannot reach the hub: it is not ready.");
    await hub.start();
    cluster.pods = [{ name: "hub-2", component: "hub", port: hub.port }];
    await hub.import([segfault]);
    await listed(page, [swallowed, segfault]);
    await recovers(page);

    await page.close();
    cluster.stallTunnels();
    // There are more of these than connections that were kept, and those that get a new one do not wait for the rest.
    const answers = Array.from({ length: 4 }, () => ui.api("pods"));
    assert.equal((await Promise.any(answers)).items?.length, 2);
    await ui.stop();
  });

  it("is not needed for `ui` to follow an agent to the next pod on its node", async (test) => {
    const cluster = await apiServer(test);
    // A replay has an agent's routes.
    const [first, second] = await Promise.all([serve([swallowed]), serve([swallowed, segfault])]);
    cluster.pods = [{ name: "agent-1", component: "agent", port: first.port }];
    const page = await visit(test, await servePage(["ui"], { env: cluster.env }), "pods");
    await listed(page, [swallowed]);

    cluster.pods = [];
    await first.stop();
    await shows(trouble(page), "no agent is ready on node node1");
    cluster.pods = [{ name: "agent-2", component: "agent", port: second.port }];
    await listed(page, [swallowed, segfault]);
    await recovers(page);
  });

  it("says what to do when it no longer takes the token that `ui` was given", async (test) => {
    const { cluster, hub } = await hubWithPod(test);
    cluster.tokens = ["first"];
    const way = await forwarder(test, () => hub.tlsPort, "https");
    const words = ["ui", "--server", way.url, "--token", "first", "--certificate-authority", hub.certificate];
    const page = await visit(test, await servePage(words, { env: cluster.env }), "pods");
    await listed(page, [swallowed]);

    cluster.tokens = [];
    await hub.stop();
    await hub.start();
    await shows(trouble(page), "The hub no longer takes the --token: run ui again with a new one");
    assert.equal(await page.getByRole("dialog").count(), 0);
  });
});

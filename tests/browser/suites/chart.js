import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { eventually, serve, shows, visit } from "../harness.js";
import { delayed, deletionTime, recording } from "../recordings.js";

describe("the timeline of a stop of seconds after 3 days", () => {
  const brief = recording("shell-swallows-term");
  const pod = delayed(brief, 3 * 86_400, deletionTime(brief));
  let server;
  before(async () => (server = await serve([pod])));

  const stopping = (page) => page.locator('.lane[data-key="app"] .bar[data-tone="stopping"]');
  const near = (actual, expected) => assert.ok(Math.abs(actual - expected) < 3, `${actual} is not near ${expected}`);

  /** Opens the pod, and gives the place of its stopping bar. */
  async function open(test) {
    const page = await visit(test, server, `pods/${pod.uid}`);
    await stopping(page).waitFor();
    return { page, bar: await stopping(page).boundingBox() };
  }

  const barIs = (page, expected) =>
    eventually(async () => {
      const box = await stopping(page).boundingBox();
      for (const [side, value] of Object.entries(expected)) near(box[side], value);
    });

  async function drag(page, from, to, y) {
    await page.mouse.move(from, y);
    await page.mouse.down();
    await page.mouse.move(to, y, { steps: 3 });
    await page.mouse.up();
  }

  it("opens on the stop, and the finding leads back to it", async (test) => {
    const { page, bar } = await open(test);
    assert.ok(bar.width > 300, `the stop is ${bar.width} px wide`);
    await page.getByRole("button", { name: "Show all" }).click();
    await shows(page.locator(".readout"), "All 3d0h");
    await page.getByRole("link", { name: "Show on the timeline" }).first().click();
    await barIs(page, { x: bar.x, width: bar.width });
    await page.reload();
    await barIs(page, { x: bar.x, width: bar.width });
  });

  it("zooms about the pointer, pans by dragging, and keeps the view in its address", async (test) => {
    const { page, bar } = await open(test);
    const [x, y] = [Math.round(bar.x + bar.width / 2), bar.y + 5];
    await page.mouse.move(x, y);
    await page.keyboard.down("Control");
    await page.mouse.wheel(0, 160);
    await page.keyboard.up("Control");
    const halved = { x: x - (x - bar.x) / 2, width: bar.width / 2 };
    await barIs(page, halved);
    await drag(page, x, x + 100, y);
    await barIs(page, { ...halved, x: halved.x + 100 });
    await page.mouse.wheel(50, 0);
    await barIs(page, { ...halved, x: halved.x + 50 });

    const shared = await eventually(async () => {
      assert.match(page.url(), /from=.*&to=/);
      const other = await page.context().newPage();
      await other.goto(page.url());
      near((await stopping(other).boundingBox()).x, halved.x + 50);
      return other;
    });
    await barIs(shared, { width: halved.width });
  });

  it("zooms to a range that is dragged out", async (test) => {
    const { page, bar } = await open(test);
    await page.keyboard.down("Shift");
    await drag(page, bar.x + 10, bar.x + 10 + bar.width / 2, bar.y + 5);
    await page.keyboard.up("Shift");
    const { stages } = await server.api(`pods/${pod.uid}`);
    const half = stages.find(({ stage }) => stage === "stopping").seconds / 2;
    await eventually(async () => near(10 * parseFloat(await page.locator(".readout").innerText()), 10 * half));
    const life = await page.locator('.overview [data-tone="ready"]').boundingBox();
    await drag(page, life.x + 10, life.x + 10 + life.width / 2, life.y);
    await shows(page.locator(".readout"), /^3[56]h\d+m of 3d0h/);
  });

  it("is zoomed, panned and read by keyboard", async (test) => {
    const { page, bar } = await open(test);
    const [plot, tip] = [page.getByRole("application"), page.getByRole("status")];
    await plot.press("s");
    await barIs(page, { width: bar.width / 2 });
    const [{ x }, track] = await Promise.all([
      stopping(page).boundingBox(),
      page.locator(".ruler .track").boundingBox(),
    ]);
    await plot.press("a");
    await barIs(page, { x: x + track.width / 5 });
    await plot.press("d");
    await plot.press("w");
    await barIs(page, { x: bar.x, width: bar.width });

    await plot.press("ArrowRight");
    await plot.press("ArrowDown");
    await eventually(async () => {
      await plot.press("ArrowRight");
      await page.evaluate(() => new Promise(requestAnimationFrame));
      assert.match(await tip.innerText(), /SIGKILL from/);
    });
    const secondsInView = async () => {
      const [, number, unit] = /^([\d.]+)(m?s) of/.exec(await page.locator(".readout").innerText());
      return unit === "ms" ? number / 1000 : Number(number);
    };
    const unfitted = await secondsInView();
    await plot.press("f");
    await eventually(async () => near((100 * (await secondsInView())) / unfitted, 10));
    await plot.press("Escape");
    await eventually(async () => assert.equal(await tip.textContent(), ""));
    await plot.press("r");
    await barIs(page, { x: bar.x, width: bar.width });
  });
});

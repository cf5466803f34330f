import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { eventually, region, serve, shows, visit } from "../harness.js";
import { recording, repeated, replaced } from "../recordings.js";

const PHONE = { viewport: { width: 390, height: 740 } };

const near = (actual, expected) => assert.ok(Math.abs(actual - expected) < 3, `${actual} is not near ${expected}`);
const lane = (page, key) => page.locator(`.lane[data-key="${key}"]`);
const tip = (page) => page.locator(".tip");

async function open(test, pod, query = "", options = {}) {
  const server = await serve([pod]);
  const page = await visit(test, server, `pods/${pod.uid}${query}`, options);
  await lane(page, "(pod)").waitFor();
  return { page, server };
}

/** Where a path's geometry is on the screen, without its stroke. */
const shapeOf = (path) => path.evaluate((element) => element.getBoundingClientRect().toJSON());

describe("the curves", () => {
  it("show a leak up to its limit on the chart's axis, zoom with it, and are read by pointer and keys", async (test) => {
    const { page } = await open(test, recording("memory-leaks"), "?view=all");
    const memory = lane(page, "(memory)");
    await shows(memory, /up to 47Mi.*limit 48Mi/s);
    const [curve, kill] = [
      memory.locator('.trace[data-tone="memory"]'),
      page.locator('.plot [data-tone="oom_kill"].mark'),
    ];
    const endsAtTheKill = async () => {
      const [{ right, top }, limit, mark] = [
        await shapeOf(curve),
        await shapeOf(memory.locator('path[data-tone="limit"]')),
        await kill.boundingBox(),
      ];
      near(right, mark.x + mark.width / 2);
      near(top, limit.top);
    };
    await endsAtTheKill();
    await kill.dblclick();
    await shows(page.locator(".readout"), " of ");
    await endsAtTheKill();

    await page.getByRole("button", { name: "Show all" }).click();
    await shows(page.locator(".readout"), "All");
    await memory.locator(".reading").last().hover();
    await shows(tip(page), /Memory: 45Mi, then 47Mi.*limit 48Mi/s);
    await memory.locator(".reading").last().click();
    for (const [key, readout] of [
      ["ArrowLeft", "Memory: 36Mi, then 45Mi"],
      ["ArrowDown", "CPU: 55m on average"],
      ["ArrowDown", "Waited for a CPU 5%, for memory <1%, for a disk 0% of the time"],
    ]) {
      await page.keyboard.press(key);
      await shows(tip(page), readout);
    }
  });

  it("show when a pod of ten days began to be throttled", async (test) => {
    const { page } = await open(test, recording("calm-then-throttled", "../old-pods"));
    await shows(lane(page, "(cpu)"), /up to 250m.*limit 250m/s);
    await lane(page, "(throttling)").locator(".reading").last().hover();
    await shows(tip(page), "Throttled in 72,000 of 72,000 periods, for 1h48m");
    assert.equal(await lane(page, "(memory)").count(), 0, "it has no sample of memory");
  });

  it("have a hole where no agent watched", async (test) => {
    const pod = recording("r-slow-and-never-killed");
    const last = pod.observations.findLast(({ fact }) => fact.totals);
    const after = (seconds) => new Date(Date.parse(last.time) + seconds * 1000).toISOString();
    pod.observations.push({
      ...last,
      time: after(16),
      fact: { totals: { ...last.fact.totals, since: after(8), cpu: 1 } },
    });
    const { page } = await open(test, pod, "?view=all");
    for (const key of ["memory", "cpu"]) {
      const outline = await lane(page, `(${key})`).locator(`.trace[data-tone="${key}"]`).getAttribute("d");
      assert.equal(outline.match(/M/g).length, 2, key);
    }
    await page.goto(page.url().replace("view=all", `from=${after(1)}&to=${after(7)}`));
    for (const key of ["(memory)", "(cpu)", "(pressure)"]) await shows(lane(page, key), "No sample in view");
  });

  it("claim nothing of the time around a kill that has one sample", async (test) => {
    const { page } = await open(test, recording("oom-of-a-child-v1"), "?view=all");
    await shows(lane(page, "(memory)"), "up to 47Mi");
    assert.doesNotMatch(await lane(page, "(memory)").locator('.trace[data-tone="memory"]').getAttribute("d"), /L/);
  });

  it("are of the container that the reader picks", async (test) => {
    const { page, server } = await open(test, recording("oom-at-pod-limit"), "?view=all");
    const { findings, containers } = await server.api(`pods/${recording("oom-at-pod-limit").uid}`);
    await shows(page.getByRole("button", { pressed: true }), findings[0].container);
    await shows(lane(page, "(memory)"), "pod's limit 80Mi");
    const other = containers.find(({ name }) => name !== findings[0].container).name;
    await page.getByRole("button", { name: other, exact: true }).click();
    await shows(page.getByRole("button", { pressed: true }), other);
    await lane(page, "(cpu)").locator(".reading").last().hover();
    await shows(tip(page), new RegExp(`container\\s+${other}`));
  });
});

describe("reading the chart", () => {
  const swallowed = recording("shell-swallows-term");

  it("draws the grace period from the stop signal to the deadline", async (test) => {
    const { page } = await open(test, swallowed);
    const app = lane(page, "app");
    await shows(app.locator('[data-tone="grace_period"]'), "6s grace period");
    const [period, signal, deadline] = await Promise.all(
      ['[data-tone="grace_period"]', '.mark:has-text("SIGTERM")', '[data-tone="grace_deadline"]'].map((shape) =>
        app.locator(shape).boundingBox(),
      ),
    );
    near(period.x, signal.x + signal.width / 2);
    near(period.x + period.width, deadline.x);
  });

  it("labels short attempts with their exit code", async (test) => {
    const { page } = await open(test, repeated(recording("crash-loop"), 3), "?view=all");
    assert.deepEqual(await lane(page, "app").locator(".bracket").allInnerTexts(), ["exit 3", "exit 3", "exit 3"]);
  });

  it("opens a crash loop of weeks on its last runs", async (test) => {
    const { page } = await open(test, recording("streak-across-elided", "../old-pods"));
    await shows(page.locator(".readout"), /^12m\d+s of 20d/);
  });

  it("scrolls by the wheel, and to the chart for a link as often as it is followed", async (test) => {
    const { page } = await open(test, swallowed, "?view=all", { viewport: { width: 1280, height: 420 } });
    const isInSight = () => eventually(async () => assert.ok((await lane(page, "app").boundingBox()).y < 300));
    await isInSight();
    const [scrolled, { x, y, width }] = [await page.evaluate(() => scrollY), await lane(page, "app").boundingBox()];
    await page.mouse.move(x + width / 2, y + 10);
    await page.mouse.wheel(0, -100);
    await page.waitForFunction((before) => scrollY === before - 100, scrolled);
    await shows(page.locator(".readout"), "All");
    for (let times = 0; times < 2; times++) {
      await page.evaluate(() => scrollTo(0, 0));
      await page.getByRole("link", { name: "Show on the timeline" }).first().click();
      await isInSight();
    }
  });

  it("zooms by a pinch", async (test) => {
    const { page } = await open(test, swallowed, "?view=all", { ...PHONE, hasTouch: true });
    const bar = lane(page, "app").locator('[data-tone="stopping"]');
    const { x, y, width } = await bar.boundingBox();
    const browser = await page.context().newCDPSession(page);
    const touch = (type, ...offsets) =>
      browser.send("Input.dispatchTouchEvent", {
        type,
        touchPoints: offsets.map((offset, id) => ({ x: x + width / 2 + offset, y, id })),
      });
    await touch("touchStart", -30, 30);
    for (const spread of [40, 50, 60]) await touch("touchMove", -spread, spread);
    await touch("touchEnd");
    await eventually(async () => near((await bar.boundingBox()).width, 2 * width));
  });

  for (const name of ["shell-swallows-term", "liveness-kills", "memory-leaks"]) {
    it(`overprints and loses nothing on a phone: ${name}`, async (test) => {
      const long = "a-container-with-a-longer-name";
      const { page } = await open(
        test,
        replaced(recording(name), /(?<!"kind":)"app"/g, `"${long}"`),
        "?view=all",
        PHONE,
      );
      const faults = await page.evaluate(() => {
        const texts = [...document.querySelectorAll(".plot :is(.label, .name b, .mark .glyph)")];
        const boxes = texts.map((element) => ({ text: element.textContent, box: element.getBoundingClientRect() }));
        const meet = (a, b) =>
          Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
          Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
        const overprinted = boxes.flatMap((a, index) =>
          boxes.slice(index + 1).flatMap((b) => (meet(a.box, b.box) ? `${a.text} | ${b.text}` : [])),
        );
        const cut = [...document.querySelectorAll("html, .scrolls, .plot .name")].filter(
          (box) => box.scrollWidth > box.clientWidth,
        );
        return [...overprinted, ...cut.map(({ tagName, className }) => `${tagName}.${className} is cut`)];
      });
      assert.deepEqual(faults, []);
      await shows(region(page, "Runs"), /exit \d+.*\d\d:\d\d:\d\d/s);
      await shows(region(page, "Events in view").locator("td.container"), long);
    });
  }
});

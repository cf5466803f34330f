// Makes docs/timeline.png from the lab's recording of an OOM kill.

import { join } from "node:path";
import { it } from "node:test";
import { region, serve, shows, visit } from "./harness.js";
import { recording } from "./recordings.js";

it("takes the screenshot", async (test) => {
  const pod = recording("memory-spikes");
  const viewport = { width: 1280, height: 1000 };
  const page = await visit(test, await serve([pod]), `pods/${pod.uid}`, { viewport, deviceScaleFactor: 1.5 });
  await shows(region(page, "Timeline"), "limit 48Mi");
  const { y, height } = await region(page, "Timeline").boundingBox();
  const clip = { x: 0, y: 0, width: viewport.width, height: y + height + 12 };
  await page.screenshot({ path: join(import.meta.dirname, "../../docs/timeline.png"), clip, fullPage: true });
});

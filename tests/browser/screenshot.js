// Makes docs/timeline.png from the recording of a rollout.

import { join } from "node:path";
import { it } from "node:test";
import { region, serve, shows, visit } from "./harness.js";
import { recording } from "./recordings.js";

it("takes the screenshot", async (test) => {
  const server = await serve([recording("rollout", ".")]);
  const { items } = await server.api("pods?finding=stop_signal_ignored");
  const viewport = { width: 1180, height: 1000 };
  const page = await visit(test, server, `pods/${items[0].pod.uid}`, { viewport, deviceScaleFactor: 1.5 });
  await shows(region(page, "Timeline"), "SIGTERM dropped");
  const { y, height } = await region(page, "Timeline").boundingBox();
  const clip = { x: 0, y: 0, width: viewport.width, height: y + height + 16 };
  await page.screenshot({ path: join(import.meta.dirname, "../../docs/timeline.png"), clip, fullPage: true });
});

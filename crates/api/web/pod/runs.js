// How each attempt of each container went.

import { h } from "../dom.js";
import { count, dateAndClock, duration, instant, seconds, size, words } from "../format.js";
import { prose } from "../prose.js";
import { podLink } from "../routes.js";
import { note, section, table } from "../widgets.js";

/** @import { Run, Timeline } from "../schema.js" */

/** How many of the latest runs are listed at once. */
const LATEST = 8;

/** @param {Run} run */
export function outcome({ ending, exitCode, signal }) {
  if (!ending) return "running";
  if (ending === "exited" && exitCode != null) return `exit ${exitCode}`;
  const how = ending === "signaled" && signal ? signal : words(ending);
  return exitCode == null ? how : `${how}, exit ${exitCode}`;
}

/** @param {Run} run */
export function runFacts({ container, trigger, triggerConfidence, programs, reported, usage }) {
  return {
    container,
    programs: programs.join(", "),
    "stopped by": trigger !== "none" && words(trigger) + (triggerConfidence === "inferred" ? " (inferred)" : ""),
    "Kubernetes says": reported && `${reported.reason} ${reported.exitCode}`,
    "peak memory": usage?.memoryPeakBytes ? size(usage.memoryPeakBytes) : null,
    throttled: usage?.throttledSeconds ? seconds(usage.throttledSeconds) : null,
  };
}

/** @param {Timeline} timeline */
export function runsSection({ pod, asOf, runs, elided }) {
  if (!runs.length) return null;
  /** @param {Run} run */
  const name = ({ container, attempt, start, end }) =>
    h("a", { href: podLink(pod.uid, { from: start, to: end ?? asOf }) }, `${container} #${attempt}`);
  /** @param {Run} run */
  const reported = (run) =>
    run.reported && [
      runFacts(run)["Kubernetes says"],
      run.reported?.disagreement && h("small", {}, prose(run.reported.disagreement)),
    ];
  /** @type {import("../widgets.js").Column<Run>[]} */
  const columns = [
    { title: "Run", cell: name, style: "container" },
    { title: "Ending", cell: outcome, style: "detail" },
    { title: "Started (UTC)", cell: ({ start }) => dateAndClock(start), style: "time detail" },
    {
      title: "Lasted",
      cell: ({ start, end }) => duration(instant(end ?? asOf) - instant(start)),
      style: "number detail",
    },
    { title: "Stopped by", cell: (run) => runFacts(run)["stopped by"], style: "detail" },
    { title: "Kubernetes says", cell: reported, style: "detail" },
    { title: "Peak memory", cell: (run) => runFacts(run)["peak memory"], style: "number detail" },
    { title: "Throttled", cell: (run) => runFacts(run).throttled, style: "number detail" },
  ];
  const filled = columns.filter(({ cell }) => runs.some((run) => cell(run)));
  const runTable = (/** @type {Run[]} */ rows) =>
    table(filled, rows, ({ container, attempt }) => ({ "data-key": `${container}/${attempt}` }));
  const newestFirst = runs.toReversed();
  const earlier = newestFirst.slice(LATEST);
  return section(
    "Runs",
    runTable(newestFirst.slice(0, LATEST)),
    earlier.length > 0 && h("details", {}, h("summary", {}, count(earlier.length, "earlier run")), runTable(earlier)),
    elided.map(({ container, endings }) => {
      const counts = Object.entries(endings).map(
        ([ending, number]) => `${number.toLocaleString("en")} ${words(ending)}`,
      );
      return note(`Other runs of ${container} are kept as counts: ${counts.join(", ")}.`);
    }),
  );
}

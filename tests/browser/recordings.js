// The lab's recordings, and variations of them that the lab would take days to make.

import { readFileSync } from "node:fs";

const TIME = /\d{4}-\d\d-\d\dT[\d:.]+Z/g;

/** Reads a scenario's recording, or with `directory` another. */
export function recording(name, directory = "../recordings") {
  const text = readFileSync(new URL(`${directory}/${name}.jsonl`, import.meta.url), "utf8");
  const [header, ...observations] = text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return { header, observations, uid: observations[0].pod };
}

export function toText({ header, observations }) {
  const lines = [{ ...header, observations: observations.length }, ...observations];
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}

/** A copy with `pattern` replaced throughout its JSON. */
export const replaced = (value, pattern, replacement) =>
  JSON.parse(JSON.stringify(value).replaceAll(pattern, replacement));

/** A copy with each time from `start` on moved by whole seconds. */
export function delayed(value, seconds, start = 0) {
  return replaced(value, TIME, (time) => {
    if (Date.parse(time) < start) return time;
    return new Date(Date.parse(time) + seconds * 1000).toISOString().slice(0, 19) + time.slice(19);
  });
}

/** What a recording made at `time` would have held. */
export function until(source, time) {
  const observations = source.observations.filter((observation) => Date.parse(observation.time) <= time);
  return { ...source, header: { ...source.header, asOf: new Date(time).toISOString() }, observations };
}

/** When the recording's pod was asked to go, to the second. */
export function deletionTime({ observations }) {
  return Date.parse(observations.find(({ fact }) => fact.status?.deletion).fact.status.deletion.requested);
}

/** The same pod as another, under a name and UID of its own. */
export function renamed(source, name) {
  const copy = replaced(source, source.uid, name);
  for (const { fact } of copy.observations) if (fact.spec) fact.spec.name = name;
  return copy;
}

/** A crash loop's first run, over and over, a minute apart. */
export function repeated(source, runs) {
  const ended = source.observations.find(({ fact }) => fact.container?.state.terminated);
  const { id } = ended.fact.container;
  const ofRun = [...source.observations.filter(({ container }) => container === id), ended];
  const ofPod = source.observations.filter(({ fact }) => fact.spec || fact.status);
  const copies = Array.from({ length: runs }, (_, attempt) => {
    const run = replaced(delayed(ofRun, attempt * 60), id, attempt.toString(16).padStart(16, "0"));
    run.at(-1).fact.container.restarts = attempt;
    return run;
  });
  return { ...source, header: delayed(source.header, (runs - 1) * 60), observations: [...ofPod, ...copies.flat()] };
}

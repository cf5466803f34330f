// Times, lengths and sizes as text. An instant is milliseconds since 1970, and is always shown in UTC.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const DATE = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });

/**
 * Reads an RFC 3339 time, keeping the fraction of a millisecond that orders kernel events.
 * @param {string} time
 */
export function instant(time) {
  const finer = /\.\d{3}(\d+)/.exec(time)?.[1] ?? "0";
  return Date.parse(time) + Number(`0.${finer}`);
}

/** @param {number} time */
export const rfc3339 = (time) => new Date(time).toISOString();

/** @param {number} time */
export const date = (time) => DATE.format(time);

/**
 * The time of day, with the digits that tell apart times `resolution` from each other.
 * @param {number} time
 * @param {number} resolution
 */
export function clock(time, resolution = 1) {
  return rfc3339(time).slice(11, resolution >= MINUTE ? 16 : resolution >= SECOND ? 19 : 23);
}

/** @param {string} time */
export const dateAndClock = (time) => `${date(instant(time))} ${clock(instant(time), SECOND)}`;

/**
 * As the terminal says it: `41ms`, `6s`, `30.1s`, `4m12s`, `2h5m`, `3d4h`.
 * @param {number} length in milliseconds
 * @returns {string}
 */
export function duration(length) {
  if (length < 0) return `-${duration(-length)}`;
  /** @type {(unit: number, within?: number) => number} */
  const whole = (unit, within = Infinity) => Math.floor((length % within) / unit);
  if (length > 0 && length < SECOND) return `${Math.max(whole(1), 1)}ms`;
  if (length < 2 * MINUTE) return `${(length / SECOND).toFixed(length % SECOND ? 1 : 0)}s`;
  if (length < HOUR) return `${whole(MINUTE)}m${whole(SECOND, MINUTE)}s`;
  if (length < 2 * DAY) return `${whole(HOUR)}h${whole(MINUTE, HOUR)}m`;
  return `${whole(DAY)}d${whole(HOUR, DAY)}h`;
}

/**
 * A length in its largest unit, as the terminal gives ages: `4m`, `3d`.
 * @param {number} length in milliseconds
 */
export function age(length) {
  if (length < 2 * MINUTE) return `${Math.floor(Math.max(length, 0) / SECOND)}s`;
  if (length < 2 * HOUR) return `${Math.floor(length / MINUTE)}m`;
  return length < 2 * DAY ? `${Math.floor(length / HOUR)}h` : `${Math.floor(length / DAY)}d`;
}

/** @param {number} length in seconds, as the API gives it */
export const seconds = (length) => duration(length * SECOND);

/**
 * As a finding's sentence says it.
 * @param {number} bytes
 */
export function size(bytes) {
  const [kibi, mebi, gibi] = [2 ** 10, 2 ** 20, 2 ** 30];
  if (bytes < mebi) return `${Math.ceil(bytes / kibi)}Ki`;
  return bytes % gibi === 0 || bytes >= 10 * gibi ? `${Math.floor(bytes / gibi)}Gi` : `${Math.round(bytes / mebi)}Mi`;
}

/** @param {number} amount in millicores */
export const cores = (amount) =>
  amount >= 1000
    ? `${Number((amount / 1000).toFixed(2))} CPU`
    : amount > 0 && amount < 1
      ? "<1m"
      : `${Math.round(amount)}m`;

/** @param {number} share from 0 to 1 */
export const percent = (share) => (share > 0 && share < 0.01 ? "<1%" : `${Math.round(share * 100)}%`);

/**
 * A word of the API, such as `grace_expired`, as plain words.
 * @param {string} word
 */
export const words = (word) => word.replaceAll("_", " ").replace(/^(oom|cpu) /, (short) => short.toUpperCase());

/**
 * @param {number} number
 * @param {string} noun
 */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

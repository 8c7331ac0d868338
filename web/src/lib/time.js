// Times, all in the one zone that the page names.

import { duration } from "./format.js";

/** @param {string} timeZone */
const clockOf = (timeZone) =>
  new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "medium" });

let name = "UTC";
let clock = clockOf(name);

export const zone = () => name;

export const browserZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

/** A zone that this browser does not know gives UTC. @param {string} wanted */
export function setZone(wanted) {
  if (wanted === name) return;
  try {
    clock = clockOf(wanted);
    name = wanted.replace(/^Etc\/UTC$/, "UTC");
  } catch {
    setZone("UTC");
  }
}

/** Of Unix time or RFC 3339. @param {string} text */
export const secondsOf = (text) => (Number.isNaN(Number(text)) ? Date.parse(text) / 1000 : Number(text));

/** "2026-01-05 10:00:01" @param {number} seconds */
export const wallTime = (seconds) => clock.format(Math.round(seconds * 1000));

/** The reverse of that. @param {string} wall Such as "2026-01-05T10:00". */
export function secondsOfWallTime(wall) {
  const asUtc = Date.parse(`${wall}Z`) / 1000;
  /** @param {number} seconds */
  const offsetAt = (seconds) => Date.parse(`${wallTime(seconds).replace(" ", "T")}Z`) / 1000 - seconds;
  return asUtc - offsetAt(asUtc - offsetAt(asUtc));
}

/** @param {string} time */
export const timeText = (time) => `${wallTime(secondsOf(time))} ${name}`;

/** A log without dates has seconds from its own zero. @param {Json} entry @returns {Span | null} */
export function spanOf({ from, to, from_s, to_s }) {
  if (from && to) return [secondsOf(from), secondsOf(to)];
  return typeof from_s === "number" ? [from_s, to_s] : null;
}

/** @param {Span} span @param {boolean} isDated */
export function spanWords([from, to], isDated) {
  if (!isDated) return `+${duration(from)} to +${duration(to)}`;
  const [start, end] = [wallTime(from), wallTime(to)];
  if (start === end) return `${start} ${name}`;
  return `${start} to ${start.slice(0, 10) === end.slice(0, 10) ? end.slice(11) : end} ${name}`;
}

/** Empty if the entry has no time. @param {Json} entry */
export function spanText(entry) {
  const span = spanOf(entry);
  return span ? spanWords(span, Boolean(entry.from)) : "";
}

// Numbers as people read them, spelled as in the terminal. A missing one is always a dash.

export const DASH = "–";

/** @type {Map<string, Intl.NumberFormat>} Making one takes far longer than using it. */
const formats = new Map();

/** @param {number} value @param {Intl.NumberFormatOptions} options */
function spelled(value, options) {
  const key = JSON.stringify(options);
  const format = formats.get(key) ?? new Intl.NumberFormat("en", options);
  formats.set(key, format);
  return format.format(value);
}

/** @param {Figure} value @param {number} [decimals] @param {string} [unit] */
export function fixed(value, decimals = 0, unit = "") {
  if (typeof value !== "number") return DASH;
  return spelled(value, { minimumFractionDigits: decimals, maximumFractionDigits: decimals }) + unit;
}

/** Three digits that count, or all before the point. @param {Figure} value */
export function rounded(value) {
  if (typeof value !== "number" || Math.abs(value) >= 999.5) return fixed(value);
  return spelled(value, { maximumSignificantDigits: 3 });
}

/** @param {Figure} value */
export const whole = (value) => fixed(value);

/** @param {Figure} value */
export const watts = (value) => fixed(value, 0, " W");

/** @param {Figure} value */
export const percent = (value) =>
  typeof value === "number" ? `${value.toFixed(value > 0 && value < 9.95 ? 1 : 0)}%` : DASH;

/** Compute SOL, of which some counters give only a lower bound. @param {Figure} value @param {boolean} isBound */
export const atLeast = (value, isBound) => (isBound && typeof value === "number" ? "≥" : "") + percent(value);

/** @param {Figure} amount @param {string | null} currency */
export function money(amount, currency) {
  if (typeof amount !== "number") return DASH;
  const size = Math.abs(amount);
  const cents = size < 0.1 ? 4 : 2;
  const decimals = size >= 100 || size === 0 ? 0 : cents;
  return spelled(amount, {
    style: "currency",
    currency: currency ?? "USD",
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
  });
}

/** @param {Figure} value @param {number} base @param {string[]} units From the smallest up. */
function inUnits(value, base, units) {
  if (typeof value !== "number") return DASH;
  if (value === 0) return "0";
  let power = 0;
  while (power < units.length - 1 && Math.abs(value) >= 999.5 * base ** power) power += 1;
  return `${rounded(value / base ** power)} ${units[power]}`;
}

/** @param {Figure} bytes */
export const memory = (bytes) => inUnits(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

/** @param {Figure} bytes */
export const data = (bytes) => inUnits(bytes, 1000, ["B", "kB", "MB", "GB", "TB"]);

/** @param {Figure} bytes In a second. */
export const rate = (bytes) => inUnits(bytes, 1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]);

/** @param {Figure} flops In a second. */
export const flopRate = (flops) => inUnits(flops && flops / 1e9, 1000, ["GFLOP/s", "TFLOP/s"]);

/** @param {Figure} us */
export const microseconds = (us) => inUnits(us, 1000, ["µs", "ms", "s"]);

/** "9.7 ms", "45 s", "7 min 19 s", "3 h" or "29 d 3 h". @param {Figure} seconds */
export function duration(seconds) {
  if (typeof seconds !== "number") return DASH;
  if (seconds < 59.5) return microseconds(seconds * 1e6);
  const whole = Math.round(seconds);
  const parts = [
    [Math.floor(whole / 86_400), "d"],
    [Math.floor(whole / 3600) % 24, "h"],
    [Math.floor(whole / 60) % 60, "min"],
    [whole % 60, "s"],
  ];
  const first = parts.findIndex(([count]) => count);
  return parts
    .slice(first, first + 2)
    .filter(([count]) => count)
    .flat()
    .join(" ");
}

/** "1 GPU" or "3 GPUs". @param {number} count @param {string} noun */
export const counted = (count, noun) => `${rounded(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** The order of names in which gpu2 comes before gpu10. */
export const byName = new Intl.Collator("en", { numeric: true }).compare;

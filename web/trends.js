// Draws a span of the history, with its report.

import { drawCharts } from "./charts.js";
import {
  byId,
  element,
  faultCards,
  findingCards,
  gpuName,
  localTime,
  scaled,
  waterfallBar,
  waterfallKey,
} from "./dom.js";

/** @typedef {import("./dom.js").Json} Json */
/** @typedef {import("./charts.js").Values} Values */

/** @type {Record<string, string>} */
const RANGES = { hour: "-1h", day: "-1d", week: "-7d", month: "-30d", year: "-365d" };
const MAX_LINES = 16;
const GIB = 2 ** -30;

/** Subject, key, title, unit, and the factor to that unit. @type {[string, string, string, string, number][]} */
const CHARTS = [
  ["gpu", "sol.compute_pct", "Compute SOL", "%", 1],
  ["gpu", "sol.memory_pct", "Memory SOL", "%", 1],
  ["gpu", "busy_pct", "Busy", "%", 1],
  ["gpu", "memory.used_bytes", "GPU memory", "GiB", GIB],
  ["gpu", "power_w", "Power", "W", 1],
  ["server", "output_tokens_per_s", "Output tokens", "/s", 1],
  ["server", "time_to_first_token_s", "Time to first token", "s", 1],
  ["server", "time_per_token_s", "Time per token", "ms", 1e3],
  ["host", "cpu.used_cores", "Host CPU", "cores", 1],
  ["host", "memory.used_bytes", "Host memory", "GiB", GIB],
];

/** The band is over all series, also those without a line. @param {Json} history @param {typeof CHARTS[0]} chart */
function chartOf(history, [subject, key, title, unit, factor]) {
  /** @type {Json[]} */
  const series = history.series.filter(
    (/** @type {Json} */ entry) => entry.subject === subject && entry.metrics[key],
  );
  series.sort((a, b) => (a.label ?? "").localeCompare(b.label ?? "", "en", { numeric: true }));
  /** @param {Json} entry @param {string} name @returns {Values} */
  const column = (entry, name) =>
    Array.from({ length: history.points }, (_, at) =>
      scaled(entry.metrics[key][name][at - entry.first_point], factor),
    );
  /** @param {string} name @param {(...values: number[]) => number} pick */
  const edge = (name, pick) =>
    series
      .map((entry) => column(entry, name))
      .reduce((all, one) =>
        all.map((value, at) => (value === null ? one[at] : pick(value, one[at] ?? value))),
      );
  if (series.length === 0) return [];
  const lines = series
    .slice(0, MAX_LINES)
    .map((entry) => ({ label: entry.label ?? subject, values: column(entry, "mean") }));
  return [{ title, unit, low: edge("min", Math.min), high: edge("max", Math.max), lines }];
}

/** @param {number} from @param {number} to In seconds. */
const spanLink = (from, to) =>
  `#view=trends&from=${Math.floor(from)}&to=${Math.ceil(Math.max(to, from + 10))}`;

/** @param {string | null} range @param {number} from @param {number} to */
function showRanges(range, from, to) {
  const quarter = (to - from) / 4;
  const links = [
    ...Object.keys(RANGES).map((name) => [
      name[0].toUpperCase() + name.slice(1),
      `#view=trends&range=${name}`,
    ]),
    ["← Earlier", spanLink(from - 2 * quarter, to - 2 * quarter)],
    ["Later →", spanLink(from + 2 * quarter, to + 2 * quarter)],
    ["Zoom in", spanLink(from + quarter, to - quarter)],
    ["Zoom out", spanLink(from - 2 * quarter, to + 2 * quarter)],
  ];
  const row = byId("ranges");
  // The links stay the same elements, so that the keyboard keeps its place.
  links.forEach(([text, target], at) => {
    const link = row.children[at] ?? row.appendChild(element("a", text));
    link.setAttribute("href", target);
    link.ariaCurrent = text.toLowerCase() === range ? "true" : null;
  });
}

/** @param {Json} report */
function reportParts({ gpus, health, findings, notes }) {
  const bars = gpus.map((/** @type {Json} */ gpu) =>
    element("div.fall", element("span", `GPU ${gpuName(gpus, gpu.id)}`), waterfallBar(gpu.waterfall)),
  );
  return [
    ...faultCards(health, gpus),
    ...findingCards(findings, gpus),
    ...(bars.length > 0 ? [element("h2", "Where the peak went"), ...bars, waterfallKey()] : []),
    ...notes.map((/** @type {Json} */ note) => element("p.dim", note.message)),
  ];
}

/**
 * @param {URLSearchParams} place The page's address after the "#".
 * @param {(path: string) => Promise<Json>} ask It fails once the place has changed.
 */
export async function showTrends(place, ask) {
  const range = place.has("from") ? null : (place.get("range") ?? "hour");
  const span = new URLSearchParams({
    from: place.get("from") ?? RANGES[range ?? ""] ?? "-1h",
    to: place.get("to") ?? "now",
  });
  const metrics = CHARTS.map(([subject, key]) => `${subject}.${key}`).join(",");
  if (byId("ranges").children.length === 0) showRanges(range, Date.now() / 1000 - 3600, Date.now() / 1000);
  const history = await ask(`history?${span}&metrics=${metrics}`);
  const from = Date.parse(history.from) / 1000;
  const to = from + history.points * history.step_s;
  const charts = CHARTS.flatMap((chart) => chartOf(history, chart));
  const step = history.step_s < 60 ? `${history.step_s} s` : `${history.step_s / 60} min`;
  showRanges(range, from, to);
  byId("span").textContent =
    `${localTime(from * 1000)} to ${localTime(to * 1000)}. A line is the mean of each ${step}, and the band spans the lowest and highest reading. Drag to zoom.${history.complete ? "" : " There are too many series, and some are left out."}`;
  const scrolled = scrollY;
  drawCharts({ dated: true, from, to, phases: [], findings: [], charts }, (start, end) => {
    location.hash = spanLink(start, end);
  });
  scrollTo(0, scrolled);
  const report = charts.length > 0 ? await ask(`report?${span}`) : null;
  byId("summary").textContent = report
    ? (report.verdict ?? "No GPU was read.")
    : "The history has nothing for this time.";
  byId("report").replaceChildren(...(report ? reportParts(report) : []));
}

// Draws the timelines of the report and of the agent's page. All charts share one time axis and one cursor.

/** @typedef {import("uplot")} Plot */
/** @typedef {(number | null)[]} Values */
/** @typedef {{label: string, kind: string, spans: [number, number][]}} Band */
/** @typedef {{title: string, unit: string, low: Values, high: Values, lines: {label: string, values: Values}[]}} Chart */
/** @typedef {{dated: boolean, from: number, to: number, phases: Band[], findings: Band[], charts: Chart[]}} Data */

// Okabe and Ito's colours, which colour-blind readers can tell apart. Past eight, dashes differ too.
const LINE_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999", "#b5a800"];
const AXIS_WIDTH = 64;
const ROW_HEIGHT = 22;
// For ticks at least so many seconds apart: their format, and what a new year, month or day adds.
const DATE = "\n{YYYY}-{MM}-{DD}";
const TIME_TICKS = [
  [86400, "{MM}-{DD}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", DATE, DATE, DATE, null, null, null, 1],
  [1, "{HH}:{mm}:{ss}", DATE, DATE, DATE, null, null, null, 1],
  [0.001, "{mm}:{ss}.{fff}", DATE, DATE, DATE, null, null, null, 1],
];

const container = document.getElementById("charts") ?? document.body;
/** @type {Data} */
let data;
/** @type {((from: number, to: number) => void) | undefined} */
let onZoom;
/** @type {Plot[]} */
const plots = [];

/** A canvas cannot resolve light-dark(), and a property can. @param {string} name */
function colour(name) {
  container.style.outlineColor = `var(--${name})`;
  return getComputedStyle(container).outlineColor;
}

/** @param {number} count */
function times(count) {
  return Array.from(
    { length: count },
    (_, index) => data.from + ((index + 0.5) * (data.to - data.from)) / count,
  );
}

/**
 * Fills a band's spans between two heights, and returns the widest one that shows.
 * @param {Plot} plot @param {Band} band @param {number} top @param {number} height
 */
function fillSpans(plot, band, top, height) {
  const { left, width } = plot.bbox;
  const place = (/** @type {number} */ time) =>
    Math.min(Math.max(plot.valToPos(time, "x", true), left), left + width);
  let widest = { x: left, width: 0 };
  for (const [from, to] of band.spans) {
    const span = { x: place(from), width: place(to) - place(from) };
    if (span.width > 0) plot.ctx.fillRect(span.x, top, Math.max(span.width, 1), height);
    if (span.width > widest.width) widest = span;
  }
  return widest;
}

/** @param {Plot} plot */
function shadeSidePhases(plot) {
  plot.ctx.fillStyle = colour("shade");
  for (const phase of data.phases) {
    if (phase.kind !== "main") fillSpans(plot, phase, plot.bbox.top, plot.bbox.height);
  }
}

/** One row holds the phases, and each finding has its own. @param {Plot} plot */
function drawRows(plot) {
  const { ctx } = plot;
  const row = ROW_HEIGHT * devicePixelRatio;
  const mainFirst = [...data.phases].sort((a, b) => Number(b.kind === "main") - Number(a.kind === "main"));
  const rows = [mainFirst, ...data.findings.map((finding) => [finding])].filter((bands) => bands.length > 0);
  ctx.save();
  ctx.font = `${12 * devicePixelRatio}px system-ui, sans-serif`;
  ctx.textAlign = "left";
  ctx.textBaseline = "middle";
  rows.forEach((bands, index) => {
    const top = plot.bbox.top + index * row;
    for (const band of bands) {
      ctx.fillStyle = colour(`${band.kind}-band`);
      const span = fillSpans(plot, band, top, row - 3);
      ctx.fillStyle = colour("text");
      const fits = ctx.measureText(band.label).width + 8 < span.width;
      if (fits || (bands.length === 1 && span.width > 0))
        ctx.fillText(band.label, span.x + 4, top + row / 2 - 1);
    }
  });
  ctx.restore();
}

/** @param {Plot} source @param {string} scale */
function shareZoom(source, scale) {
  const { min, max } = source.scales.x;
  if (scale !== "x" || min === undefined || max === undefined) return;
  for (const plot of plots) {
    if (plot.scales.x.min !== min || plot.scales.x.max !== max) plot.setScale("x", { min, max });
  }
}

/** @param {Plot} plot */
function reportZoom(plot) {
  const { left, width } = plot.select;
  if (width > 0) onZoom?.(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
}

/** @param {number} height @returns {import("uplot").Options} */
function sharedOptions(height) {
  const axis = {
    stroke: () => colour("dim"),
    grid: { stroke: () => colour("rule"), width: 1 },
    ticks: { show: false },
  };
  return {
    width: container.clientWidth,
    height,
    padding: [8, 24, 0, 0],
    cursor: { sync: { key: "charts" }, y: false, points: { show: false } },
    scales: { x: { time: data.dated } },
    axes: [
      { ...axis, size: data.dated ? 40 : 26, ...(data.dated && { space: 80, values: TIME_TICKS }) },
      { ...axis, size: AXIS_WIDTH },
    ],
    series: [data.dated ? { label: "Time", value: "{YYYY}-{MM}-{DD} {HH}:{mm}:{ss}" } : { label: "Seconds" }],
    hooks: { setScale: [shareZoom], setSelect: [reportZoom] },
  };
}

/** @param {string} title @param {import("uplot").Options} options @param {Values[]} columns */
function addPlot(title, options, columns) {
  const figure = container.appendChild(document.createElement("figure"));
  figure.appendChild(document.createElement("figcaption")).textContent = title;
  plots.push(new uPlot(options, [times(columns[0].length), ...columns], figure));
}

/** @param {Chart} chart */
function addChart(chart) {
  const options = sharedOptions(170);
  const edge = { width: 0, points: { show: false } };
  options.series.push(
    { ...edge, label: "highest" },
    { ...edge, label: "lowest" },
    ...chart.lines.map((line, index) => ({
      label: line.label,
      stroke: LINE_COLOURS[index % LINE_COLOURS.length],
      dash: [[], [6, 3], [2, 2]][Math.floor(index / LINE_COLOURS.length)],
      width: Number(getComputedStyle(container).getPropertyValue("--line-width")),
      // A point between two gaps has no line.
      points: {
        show: false,
        size: 4,
        filter: () =>
          line.values.flatMap((value, at) =>
            value !== null && (line.values[at - 1] ?? line.values[at + 1] ?? null) === null ? [at] : [],
          ),
      },
    })),
  );
  options.bands = [{ series: [1, 2], fill: () => colour("range") }];
  options.scales = {
    ...options.scales,
    y: { range: (_plot, _min, max) => [0, chart.unit === "%" ? 100 : max * 1.05 || 1] },
  };
  options.hooks = { ...options.hooks, drawClear: [shadeSidePhases] };
  addPlot(`${chart.title}, ${chart.unit}`, options, [
    chart.high,
    chart.low,
    ...chart.lines.map((line) => line.values),
  ]);
}

function addRows() {
  const rows = data.findings.length + Math.min(data.phases.length, 1);
  if (rows === 0 || data.charts.length === 0) return;
  const options = sharedOptions(rows * ROW_HEIGHT + 8);
  options.axes = [
    { show: false },
    { size: AXIS_WIDTH, values: () => [], grid: { show: false }, ticks: { show: false } },
  ];
  options.series.push({});
  options.scales = { ...options.scales, y: { range: [0, 1] } };
  options.legend = { show: false };
  options.hooks = { ...options.hooks, draw: [drawRows] };
  addPlot("Phases and findings", options, [data.charts[0].high.map(() => 0)]);
}

/** Replaces the charts. @param {Data} shown @param {typeof onZoom} [zoomed] Told when the user drags over a span. */
export function drawCharts(shown, zoomed) {
  for (const plot of plots.splice(0)) plot.destroy();
  container.replaceChildren();
  data = shown;
  onZoom = zoomed;
  addRows();
  data.charts.forEach(addChart);
}

export function redrawCharts() {
  if (data) drawCharts(data, onZoom);
}

addEventListener("resize", () => {
  for (const plot of plots) plot.setSize({ width: container.clientWidth, height: plot.height });
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redrawCharts);

// The report has its figures inside.
const builtIn = document.getElementById("data");
if (builtIn) drawCharts(JSON.parse(builtIn.textContent ?? ""));

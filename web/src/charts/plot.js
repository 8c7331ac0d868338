// Draws one chart on a canvas, with uPlot.

import uPlot from "uplot";
import { duration, memory, percent } from "../lib/format.js";
import { colour } from "../lib/theme.js";
import { wallTime, zone } from "../lib/time.js";

/** @typedef {import("./catalogue.js").ChartData} ChartData */
/** @typedef {import("./catalogue.js").Values} Values */
/** @typedef {{colour: string, spans: Span[]}} Mark A shade behind the lines. */

// styles/charts.css has these too, to keep the lanes above the charts in line with them.
const AXIS_WIDTH = 62;
const RIGHT_PADDING = 24;
const HEIGHT = 150;
const COLOURS = 8;
// With fewer points than this, each is drawn as a step that is as wide as its period.
const MAX_STEPPED_POINTS = 100;
const FONT = "11px system-ui, sans-serif";
const BINARY_TICKS = Array.from({ length: 50 }, (_, power) => 2 ** power);
const SECOND_TICKS = [
  0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 43_200, 86_400, 604_800,
];

/** @param {number} slot */
export const colourName = (slot) => `line-${slot % COLOURS}`;

/** Past eight lines, the dashes differ too. @param {number} slot */
export const dashesOf = (slot) => [[], [6, 3], [2, 2], [8, 2, 2, 2]][Math.floor(slot / COLOURS) % 4];

/** The date stands under the first tick of each day. @param {number[]} ticks @param {number} step */
function timeTicks(ticks, step) {
  const texts = ticks.map(wallTime);
  return texts.map((text, at) => {
    if (step >= 86_400) return text.slice(0, 10);
    const tenths = step < 1 ? (ticks[at] % 1).toFixed(1).slice(1) : "";
    const time = text.slice(11, step < 60 ? 19 : 16) + tenths;
    return text.slice(0, 10) === texts[at - 1]?.slice(0, 10) ? time : `${time}\n${text.slice(0, 10)}`;
  });
}

/** @param {uPlot} plot @param {Mark[]} marks */
function drawMarks(plot, marks) {
  const { left, top, width, height } = plot.bbox;
  /** @param {number} time */
  const place = (time) => Math.min(Math.max(plot.valToPos(time, "x", true), left), left + width);
  for (const mark of marks) {
    plot.ctx.fillStyle = colour(mark.colour);
    for (const [from, to] of mark.spans) {
      // A shade over all of the chart would mark nothing.
      const wide = place(to) - place(from);
      if (wide > 0 && wide < 0.95 * width) plot.ctx.fillRect(place(from), top, Math.max(wide, 1), height);
    }
  }
}

/** @param {ChartData} chart @returns {uPlot.AlignedData} */
function columnsOf({ from, step, high, low, lines }) {
  const columns = [high, low, ...lines.map((line) => line.mean)];
  if (high.length > MAX_STEPPED_POINTS) return [high.map((_, at) => from + (at + 0.5) * step), ...columns];
  const times = high.flatMap((_, at) => [from + at * step, from + (at + 0.999) * step]);
  return [times, ...columns.map((values) => values.flatMap((value) => [value, value]))];
}

/** A point between two gaps has no line, and gets a dot. @param {uPlot} plot @param {number} series */
const lonePoints = (plot, series) =>
  /** @type {Values} */ (plot.data[series]).flatMap((value, at, values) =>
    value !== null && (values[at - 1] ?? values[at + 1] ?? null) === null ? [at] : [],
  );

/** @param {ChartData} chart @param {boolean} isDated @returns {uPlot.Axis[]} */
function axesOf({ format }, isDated) {
  const axis = {
    font: FONT,
    stroke: () => colour("dim"),
    grid: { stroke: () => colour("grid"), width: 1 },
    ticks: { show: false },
  };
  return [
    {
      ...axis,
      size: isDated ? 36 : 24,
      space: 70,
      gap: 7,
      lineGap: 1.2,
      ...(!isDated && { incrs: SECOND_TICKS }),
      values: (_plot, ticks, _axis, _space, step) => (isDated ? timeTicks(ticks, step) : ticks.map(duration)),
    },
    {
      ...axis,
      size: AXIS_WIDTH,
      space: 28,
      ...(format === memory && { incrs: BINARY_TICKS }),
      values: (_plot, ticks) => ticks.map(format),
    },
  ];
}

/**
 * @param {HTMLElement} parent @param {ChartData} chart
 * @param {{isDated: boolean, marks: Mark[], onCursor: (plot: uPlot) => void}} options
 */
export function makePlot(parent, chart, { isDated, marks, onCursor }) {
  const edge = { width: 0, points: { show: false } };
  const width = Number(getComputedStyle(parent).getPropertyValue("--line-width"));
  /** @type {uPlot.Options} */
  const options = {
    width: parent.clientWidth,
    height: HEIGHT,
    padding: [8, RIGHT_PADDING, 0, 0],
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), zone()),
    legend: { show: false },
    cursor: {
      sync: { key: "charts" },
      y: false,
      points: { show: false },
      drag: { x: false },
      bind: { dblclick: () => null },
    },
    scales: {
      x: { time: isDated },
      y: { range: (_plot, _min, max) => [0, chart.format === percent ? 100 : max * 1.08 || 1] },
    },
    axes: axesOf(chart, isDated),
    series: [
      {},
      edge,
      edge,
      ...chart.lines.map(({ slot }) => ({
        stroke: () => colour(colourName(slot)),
        dash: dashesOf(slot),
        width,
        points: { show: false, size: 4, filter: lonePoints },
      })),
    ],
    bands: [{ series: [1, 2], fill: () => colour("range") }],
    hooks: { drawClear: [(plot) => drawMarks(plot, marks)], setCursor: [onCursor] },
  };
  return new uPlot(options, columnsOf(chart), parent);
}

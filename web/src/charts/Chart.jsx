// One chart, with the figures under the cursor. The arrow keys move the cursor too.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { fixed } from "../lib/format.js";
import { themeChanges } from "../lib/theme.js";
import { spanWords, zone } from "../lib/time.js";
import { addZoomGestures } from "./gestures.js";
import { colourName, dashesOf, makePlot } from "./plot.js";

/** @typedef {import("./catalogue.js").ChartData} ChartData */

const MAX_READOUT_LINES = 10;

/** A piece of a line, as it is drawn. @param {{slot: number}} props */
export const Swatch = ({ slot }) => (
  <svg class="swatch" viewBox="0 0 16 4" aria-hidden="true">
    <path
      d="M0 2H16"
      style={{ stroke: `var(--${colourName(slot)})` }}
      stroke-dasharray={dashesOf(slot).join(" ") || undefined}
    />
  </svg>
);

/** @param {{chart: ChartData, at: number, isDated: boolean, side: string}} props */
function Readout({ chart: { from, step, lines, format, low, high }, at, isDated, side }) {
  const highestFirst = lines
    .filter((line) => line.mean[at] !== null)
    .sort((a, b) => Number(b.mean[at]) - Number(a.mean[at]));
  return (
    <output class={`tip readout ${side}`}>
      <b>{spanWords([from + at * step, from + (at + 1) * step], isDated)}</b>
      {highestFirst.slice(0, MAX_READOUT_LINES).map(({ id, slot, label, mean }) => (
        <div key={id}>
          <Swatch slot={slot} /> <span>{label}</span> <b>{format(mean[at])}</b>
        </div>
      ))}
      <div class="dim">
        Lowest {format(low[at])}, highest {format(high[at])}
      </div>
    </output>
  );
}

/**
 * @param {{chart: ChartData, span: Span, isDated: boolean, marks: import("./plot.js").Mark[],
 *   onZoom: (span: Span | null) => void}} props `onZoom` gets null for a double click.
 */
export function Chart({ chart, span: [min, max], isDated, marks, onZoom }) {
  const holder = useRef(/** @type {HTMLDivElement | null} */ (null));
  const plot = useRef(/** @type {import("uplot") | null} */ (null));
  const zoom = useRef(onZoom);
  zoom.current = onZoom;
  const [cursor, setCursor] = useState(/** @type {number | null} */ (null));
  const [themeCount, setThemeCount] = useState(0);
  const timeZone = zone();

  useEffect(() => {
    const redraw = () => setThemeCount((count) => count + 1);
    themeChanges.addEventListener("change", redraw);
    return () => themeChanges.removeEventListener("change", redraw);
  }, []);

  useLayoutEffect(() => {
    const parent = /** @type {HTMLElement} */ (holder.current);
    const made = makePlot(parent, chart, {
      isDated,
      marks,
      onCursor: (own) => {
        const { left = -1 } = own.cursor;
        setCursor(left >= 0 && parent.matches(":hover, :focus-visible") ? own.posToVal(left, "x") : null);
      },
    });
    addZoomGestures(made, (span) => zoom.current(span));
    plot.current = made;
    const sizes = new ResizeObserver(() => {
      if (parent.clientWidth !== made.width) made.setSize({ width: parent.clientWidth, height: made.height });
    });
    sizes.observe(parent);
    return () => {
      sizes.disconnect();
      made.destroy();
    };
  }, [chart, isDated, marks, timeZone, themeCount]);

  useLayoutEffect(() => plot.current?.setScale("x", { min, max }));

  /** @param {KeyboardEvent} event */
  function moveCursor(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction || !plot.current || event.altKey) return;
    event.preventDefault();
    const step = Math.max(chart.step, (max - min) / (event.shiftKey ? 10 : 100));
    const time = cursor === null ? (min + max) / 2 : Math.min(Math.max(cursor + direction * step, min), max);
    plot.current.setCursor({ left: plot.current.valToPos(time, "x"), top: 10 });
  }

  const at = cursor === null ? -1 : Math.floor((cursor - chart.from) / chart.step);
  return (
    <figure class={`chart of-${chart.subject}`}>
      <figcaption>
        <b>{chart.title}</b>
        {chart.subject !== "gpu" &&
          chart.lines.length <= 8 &&
          chart.lines.map(({ id, slot, label }) => (
            <span key={id}>
              <Swatch slot={slot} /> {label}
            </span>
          ))}
        {chart.count > chart.lines.length && (
          <span>
            Lines for {chart.lines.length} of {fixed(chart.count)}, and the band for all
          </span>
        )}
      </figcaption>
      <div
        class="plot"
        ref={holder}
        role="slider"
        tabIndex={0}
        aria-label={chart.title}
        aria-valuemin={min}
        aria-valuemax={max}
        aria-valuenow={cursor ?? min}
        onKeyDown={moveCursor}
        onBlur={() => setCursor(null)}
        onDblClick={() => onZoom(null)}
      />
      {at >= 0 && at < chart.high.length && (
        <Readout
          chart={chart}
          at={at}
          isDated={isDated}
          side={Number(cursor) > (min + max) / 2 ? "left" : "right"}
        />
      )}
    </figure>
  );
}

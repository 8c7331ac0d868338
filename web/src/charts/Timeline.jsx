// All charts of a view on one time axis, under its findings.

import { useMemo } from "preact/hooks";
import { address, adjust } from "../lib/address.js";
import { capitalized, counted, duration } from "../lib/format.js";
import { findingLink, placeName, placeOf } from "../lib/places.js";
import { spanOf, spanWords } from "../lib/time.js";
import { Chart, Swatch } from "./Chart.jsx";
import { chartsOf, named } from "./catalogue.js";
import { Lanes } from "./Lanes.jsx";

/** @typedef {import("../lib/places.js").Places} Places */

const MAX_CHOICES = 64;
const MAX_SHADED_FINDINGS = 3;

/** @param {Json} entry @returns {Span[]} */
const spansOf = (entry) => (entry.spans?.length ? entry.spans : [entry]).map(spanOf).filter(Boolean);

/** @param {Json[]} phases @param {Json[]} findings @param {Places} places @returns {import("./Lanes.jsx").Lane[]} */
function lanesOf(phases, findings, places) {
  const stretches = phases
    .toSorted((a, b) => b.main - a.main)
    .flatMap((phase) =>
      spansOf(phase).map((span) => ({ tone: phase.main ? "main" : "side", label: phase.name, span })),
    );
  const ofFindings = findings.map((finding) => {
    const { gpus, owner, severity } = finding;
    const where =
      gpus.length > 3
        ? counted(gpus.length, "GPU")
        : gpus.map((/** @type {string} */ id) => placeName(places, id)).join(", ");
    return {
      label: capitalized(finding.title),
      detail: [where, owner].filter(Boolean).join(" · "),
      link: findingLink(finding, places),
      stretches: spansOf(finding).map((span) => ({ tone: severity, span })),
    };
  });
  return [...(phases.length > 1 ? [{ label: "Phases", stretches }] : []), ...ofFindings];
}

/** @param {Json[]} phases @param {Json[]} findings @returns {import("./plot.js").Mark[]} */
const marksOf = (phases, findings) => [
  { colour: "shade", spans: phases.filter((phase) => !phase.main).flatMap(spansOf) },
  {
    colour: "finding-shade",
    spans: findings
      .filter((finding) => finding.severity !== "info")
      .slice(0, MAX_SHADED_FINDINGS)
      .flatMap(spansOf),
  },
];

/** The GPUs' colours. Choosing some hides the others. @param {{gpus: Json[], chosen: string[]}} props */
function GpuChoices({ gpus, chosen }) {
  /** @param {string} key */
  const toggle = (key) =>
    adjust({
      show:
        (chosen.includes(key) ? chosen.filter((other) => other !== key) : [...chosen, key]).join(",") || null,
    });
  return (
    <fieldset class="choices" aria-label="Lines to show">
      {gpus.slice(0, MAX_CHOICES).map(({ key, slot, label }) => (
        <button
          key={key}
          type="button"
          aria-pressed={chosen.includes(key)}
          disabled={gpus.length < 2}
          onClick={() => toggle(key)}
        >
          <Swatch slot={slot} /> {label}
        </button>
      ))}
    </fieldset>
  );
}

/**
 * @param {{history: Json, keeps?: (series: Json) => boolean, findings: Json[], places: Places, span: Span,
 *   onZoom: (span: Span | null) => void}} props `keeps` must stay the same function while it chooses alike.
 */
export function Timeline({ history, keeps, findings, places, span, onZoom }) {
  const isDated = Boolean(history.from);
  const series = useMemo(() => {
    /** @type {Json[]} */
    const all = history.series;
    if (keeps) return named(all.filter((one) => !one.pooled && keeps(one)));
    const pooled = new Set(all.filter((one) => one.pooled).map((one) => one.subject));
    return named(all.filter((one) => one.pooled || !pooled.has(one.subject)));
  }, [history, keeps]);
  const gpus = series.filter((one) => one.subject === "gpu");
  const chosen = (address().show ?? "")
    .split(",")
    .filter((key) => key && gpus.some((gpu) => gpu.key === key));
  const chosenText = chosen.join();
  const charts = useMemo(
    () =>
      chartsOf(
        history,
        series.filter((one) => one.subject !== "gpu" || !chosenText || chosen.includes(one.key)),
      ),
    [history, series, chosenText],
  );
  const marked = useMemo(() => {
    /** @param {string} id */
    const isChosen = (id) => chosen.includes(id) || chosen.includes(placeOf(places, id).card);
    return chosenText ? findings.filter((finding) => finding.gpus.some(isChosen)) : findings;
  }, [findings, places, chosenText]);
  const marks = useMemo(() => marksOf(history.phases ?? [], marked), [history, marked]);
  if (charts.length === 0) return null;
  return (
    <div class="timeline">
      <p class="dim resolution">
        {spanWords(span, isDated)}. Lines: the mean of each {duration(charts[0].step)}. Band: the lowest to
        the highest reading. Drag or pinch to zoom.
      </p>
      <GpuChoices gpus={gpus} chosen={chosen} />
      <Lanes lanes={lanesOf(history.phases ?? [], marked, places)} span={span} isDated={isDated} />
      {charts.map((chart) => (
        <Chart
          key={chart.subject + chart.key}
          chart={chart}
          span={span}
          isDated={isDated}
          marks={marks}
          onZoom={onZoom}
        />
      ))}
    </div>
  );
}

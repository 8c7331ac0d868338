// A span of the history: its charts, and the report on it.

import { useEffect, useMemo } from "preact/hooks";
import { historySpan, KINDS } from "../charts/catalogue.js";
import { Timeline } from "../charts/Timeline.jsx";
import { spanQuery, ZoomLinks } from "../charts/ZoomLinks.jsx";
import { Callout, Notes, Section } from "../components/basics.jsx";
import { Faults, Findings } from "../components/findings.jsx";
import { address, go } from "../lib/address.js";
import { cardsOf, findingsMeant, placeOf, placesOf } from "../lib/places.js";
import { secondsOf } from "../lib/time.js";
import { GpuTable, JobTable } from "../views/reportTables.jsx";
import { useDocument } from "./api.js";
import { Loading } from "./Loading.jsx";
import { chosenSpan, SpanPicker } from "./span.jsx";

const REFRESH_S = 30;
const SERVER_KEYS = [
  "output_tokens_per_s",
  "waiting_requests",
  "kv_cache_pct",
  "time_to_first_token_s",
  "time_per_token_s",
];
const HOST_KEYS = ["cpu.used_cores", "memory.used_bytes"];
/** @type {Json[]} */
const NONE = [];

/** @param {Query} scope */
function metricsFor({ gpu, workload }) {
  const keys = { server: SERVER_KEYS, ...(!gpu && { [workload ? "workload" : "host"]: HOST_KEYS }) };
  return KINDS.filter(
    ({ subject, key }) => subject === "gpu" || keys[/** @type {"server"} */ (subject)]?.includes(key),
  )
    .map(({ subject, key }) => `${subject}.${key}`)
    .join();
}

/** @param {{about: Json, scope: Query, onTitle: (title: string) => void}} props `onTitle` gets that of the first finding. */
export function Past({ about, scope, onTitle }) {
  const { range, query, isMoving } = chosenSpan(about, "hour");
  const refreshS = isMoving ? REFRESH_S : undefined;
  const charts = useDocument("history", { ...scope, ...query, metrics: metricsFor(scope) }, refreshS);
  const judged = useDocument("report", { ...scope, ...query }, refreshS);
  const report = judged.document;
  const places = useMemo(() => placesOf(report ? [report] : []), [report]);
  const isOfFinding = address().view === "finding";
  const findings = useMemo(() => {
    const all = report?.findings ?? NONE;
    return isOfFinding ? findingsMeant(all, places, address()) : all;
  }, [report, places, isOfFinding]);
  const keeps = useMemo(() => {
    const own = isOfFinding ? cardsOf(findings, places) : new Set();
    if (own.size === 0) return undefined;
    return (/** @type {Json} */ series) =>
      series.subject !== "gpu" || own.has(placeOf(places, series.id).card);
  }, [findings, places, isOfFinding]);

  const title = findings[0]?.title;
  useEffect(() => void (title && onTitle(title)), [title]);
  const cards = (
    <Findings
      title="Findings in this span"
      findings={findings}
      places={places}
      otherwise={report?.all_clear}
    />
  );

  const span = charts.document && historySpan(charts.document);
  /** @type {Span} */
  const bounds = [0, Math.max(secondsOf(about.now), span?.[1] ?? 0)];
  /** @param {Span | null} next */
  const zoom = (next) => go(next ? spanQuery(next, bounds) : { from: null, to: null });
  return (
    <>
      {" "}
      {isOfFinding && cards}{" "}
      <Section
        title="Over time"
        aside={
          <div class="controls">
            <SpanPicker
              about={about}
              chosen={range}
              ranges={["hour", "day", "week", "month", "year"]}
              shown={charts.document}
            />
            {span && <ZoomLinks span={span} bounds={bounds} />}
          </div>
        }
      >
        <Loading loaded={charts}>
          {(history) => (
            <>
              <Callout
                text={history.notes.map((/** @type {Json} */ note) => note.message).join(" ")}
                tone="info"
              />
              {history.complete === false && (
                <Callout text="There are too many series, and some are left out." />
              )}
              <p class="summary">
                {!judged.isLoading && report?.verdict ? (
                  <>
                    <span class="badge unsure">in this span</span> {report.verdict}
                  </>
                ) : null}
              </p>
              <Timeline
                history={history}
                keeps={keeps}
                findings={findings}
                places={places}
                span={historySpan(history)}
                onZoom={zoom}
              />
            </>
          )}
        </Loading>
      </Section>
      {judged.status !== 404 && !charts.problem && (
        <Loading loaded={judged}>
          {(own) => (
            <>
              <Faults title="Hardware health in this span" faults={own.health_groups} places={places} />
              {!isOfFinding && cards}
              <GpuTable report={own} gpus={own.gpus} places={places} />
              <JobTable jobs={own.jobs} places={places} />
              <Notes of={own} />
            </>
          )}
        </Loading>
      )}
    </>
  );
}

// A saved report, and within it the views of its nodes, GPUs, workloads and findings.

import { useMemo } from "preact/hooks";
import { historySpan } from "../charts/catalogue.js";
import { Timeline } from "../charts/Timeline.jsx";
import { spanQuery, ZoomLinks } from "../charts/ZoomLinks.jsx";
import { Facts, Heading, Notes, Section, Stats } from "../components/basics.jsx";
import { Faults, Findings } from "../components/findings.jsx";
import { Crumbs } from "../components/Shell.jsx";
import { address, changedLink, go, viewLink } from "../lib/address.js";
import { capitalized, money, rounded } from "../lib/format.js";
import { cardsOf, findingsMeant, isOnAny, nodeLink, placeName, placeOf, placesOf } from "../lib/places.js";
import { secondsOf, spanText } from "../lib/time.js";
import { Capture } from "./Capture.jsx";
import { GpuTable, JobTable, PhaseTable } from "./reportTables.jsx";

/** @typedef {import("../lib/places.js").Places} Places */

// A shorter run is better told in its seconds.
const MIN_COUNTED_HOURS = 0.25;

/** The title and the GPUs of the address's view. Null for the whole report. @param {Json} report @param {Places} places */
function subjectOf(report, places) {
  const { view, node = null, gpu, workload } = address();
  if (view === "finding") {
    const findings = findingsMeant(report.findings, places, address());
    return {
      title: capitalized(findings[0]?.title ?? "No such finding"),
      cards: cardsOf(findings, places),
      findings,
    };
  }
  if (gpu) return { title: placeName(places, gpu), cards: new Set([gpu]) };
  if (workload) {
    const jobs = (report.jobs ?? []).filter((/** @type {Json} */ job) => job.job === workload);
    const findings = report.findings.filter((/** @type {Json} */ finding) =>
      finding.jobs?.includes(workload),
    );
    return { title: jobs[0]?.owner ?? workload, cards: cardsOf(jobs, places), findings };
  }
  if (view !== "node") return null;
  const own = report.gpus.filter((/** @type {Json} */ one) => one.node === node);
  return { title: node ?? "The node", cards: new Set(own.map((/** @type {Json} */ one) => one.id)) };
}

/** What of the report is about that view. @param {Json} report @param {Places} places */
function partOf(report, places) {
  const subject = subjectOf(report, places);
  if (!subject) return null;
  const { cards } = subject;
  const isOnIt = isOnAny(cards, places);
  const gpus = report.gpus.filter((/** @type {Json} */ gpu) => cards.has(gpu.id));
  const nodes = new Set(gpus.map((/** @type {Json} */ gpu) => gpu.node));
  const servers = report.servers.filter(isOnIt);
  const workloads = report.workloads.filter(isOnIt);
  /** @param {Json} series */
  const keeps = ({ subject: kind, id, node }) => {
    if (kind === "gpu") return cards.has(placeOf(places, id).card);
    const own = { server: servers, workload: workloads }[/** @type {"server"} */ (kind)];
    return nodes.has(node) && (!own || own.some((/** @type {Json} */ one) => one.id === id));
  };
  return {
    title: subject.title,
    keeps,
    gpus,
    servers,
    findings: subject.findings ?? report.findings.filter(isOnIt),
    jobs: report.jobs?.filter(isOnIt),
    health_groups: report.health_groups.filter(
      (/** @type {Json} */ fault) => isOnIt(fault) || (fault.gpus.length === 0 && nodes.has(fault.node)),
    ),
  };
}

/** @param {Json} report */
function statsOf({ usage, cost, currency }) {
  /** @param {string} label @param {Figure} hours @param {Figure} amount @param {string} [tone] */
  const stat = (label, hours, amount, tone) => ({
    label,
    value: rounded(hours),
    detail: currency && typeof amount === "number" ? money(amount, currency) : "",
    tone: hours ? tone : undefined,
  });
  return [
    stat("GPU-hours", cost.gpu_hours, cost.total),
    stat("Busy GPU-hours", usage.busy_gpu_hours, usage.cost?.busy),
    stat("Idle GPU-hours", usage.idle_gpu_hours, usage.cost?.idle),
    stat("Lost to findings, estimated", cost.lost_gpu_hours, cost.lost, "warning"),
  ];
}

/** @param {{report: Json}} props */
const Summary = ({ report }) => (
  <>
    <Heading
      title={report.verdict ?? "No GPU was read."}
      tab={report.coverage}
      above={[report.coverage, spanText(report)].filter(Boolean).join(" · ")}
    >
      {report.job?.command && (
        <p>
          <code>{report.job.command.slice(0, 300)}</code> <span class="dim">{report.job.ending}</span>
        </p>
      )}
    </Heading>
    {report.cost.gpu_hours >= MIN_COUNTED_HOURS && report.usage.busy_pct !== null && (
      <Stats stats={statsOf(report)} />
    )}
    <Facts facts={report.facts} />
  </>
);

/** @param {{history: Json, shown: Json, places: Places}} props */
function OverTime({ history, shown, places }) {
  if (history.series.length === 0) return null;
  const whole = historySpan(history);
  const asked = [address().from, address().to].map((time) => secondsOf(time ?? "none"));
  /** @type {Span} */
  const span = asked[0] < asked[1] ? [asked[0], asked[1]] : whole;
  const reset = { from: null, to: null };
  return (
    <Section
      title="Over time"
      aside={
        <div class="controls">
          <a class="button" href={changedLink(reset)} aria-current={span === whole || undefined}>
            All
          </a>
          <ZoomLinks span={span} bounds={whole} />
        </div>
      }
    >
      <Timeline
        history={history}
        keeps={shown.keeps}
        findings={shown.findings}
        places={places}
        span={span}
        onZoom={(next) => go(next ? spanQuery(next, whole) : reset)}
      />
    </Section>
  );
}

/** The page makes this anew for each view. @param {{document: Json}} props */
export function ReportView({ document: report }) {
  const places = useMemo(() => placesOf([report]), [report]);
  const part = useMemo(() => partOf(report, places), [report, places]);
  /** @type {Json} */
  const shown = part ?? report;
  const { node, view } = address();
  return (
    <>
      {part ? (
        <Heading
          title={part.title}
          above={
            <Crumbs
              steps={[
                ["Report", viewLink(null)],
                Boolean(node) && view !== "node" && [node ?? "", nodeLink(node ?? null)],
              ]}
            />
          }
        />
      ) : (
        <Summary report={report} />
      )}
      <Faults faults={shown.health_groups} places={places} />
      <Findings title="Findings" findings={shown.findings} places={places} otherwise={shown.all_clear} />
      {shown.capture && <Capture capture={shown.capture} />}
      {shown.servers.length > 0 && (
        <Section title="Inference servers">
          {shown.servers.map((/** @type {Json} */ server) => (
            <Facts facts={server.facts} />
          ))}
        </Section>
      )}
      <GpuTable report={report} gpus={shown.gpus} places={places} />
      <OverTime history={report.history} shown={shown} places={places} />
      <PhaseTable phases={shown.phases ?? []} />
      <JobTable jobs={shown.jobs} places={places} />
      <Notes of={report} />
    </>
  );
}

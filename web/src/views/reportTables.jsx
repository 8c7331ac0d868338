// A report's GPUs, jobs and phases.

import { useMemo } from "preact/hooks";
import { Waterfall, WaterfallKey } from "../components/bars.jsx";
import { Section, Select } from "../components/basics.jsx";
import { GpuLinks } from "../components/findings.jsx";
import { GpuMap } from "../components/GpuMap.jsx";
import { barColumn, figureColumn, Table, textColumn, wideColumn } from "../components/Table.jsx";
import { address, adjust } from "../lib/address.js";
import { atLeast, duration, memory, percent, watts, whole } from "../lib/format.js";
import { gpuLink, gpuName, modelName, nodeLink, placeOf, workloadLink } from "../lib/places.js";
import { spanOf, spanText } from "../lib/time.js";

/** @typedef {import("../lib/places.js").Places} Places */

const MAX_UNMAPPED_GPUS = 32;
const SHADES = [
  ["sol.compute_pct", "Compute SOL"],
  ["sol.memory_pct", "Memory SOL"],
  ["busy_pct", "Busy"],
];

/** @param {Json} gpu @param {string} key @returns {Figure} */
export const meanOf = (gpu, key) => gpu.metrics[key]?.mean;

/** @param {{gpus: Json[]}} props */
function MeansMap({ gpus }) {
  const known = SHADES.filter(([key]) => gpus.some((gpu) => typeof meanOf(gpu, key) === "number"));
  const [key, title] = known.find(([own]) => own === address().colour) ?? known[0] ?? SHADES[2];
  const nodes = useMemo(() => {
    const byNode = new Map();
    for (const gpu of gpus) {
      if (!byNode.has(gpu.node)) byNode.set(gpu.node, { node: gpu.node, gpus: [] });
      byNode.get(gpu.node).gpus.push(gpu);
    }
    return [...byNode.values()];
  }, [gpus]);
  /** @type {import("../components/GpuMap.jsx").Look} */
  const look = useMemo(
    () => ({
      classOf: (gpu) => {
        const value = meanOf(gpu, key);
        return typeof value === "number" ? `shade-${Math.min(Math.floor(value / 20), 4)}` : "level-unknown";
      },
      textOf: (gpu) => percent(meanOf(gpu, key)),
      nameOf: (gpu) => `${title} ${percent(meanOf(gpu, key))}`,
      detailsOf: (gpu) => SHADES.map(([own, name]) => `${name} ${percent(meanOf(gpu, own))}`),
    }),
    [key, title],
  );
  return (
    <Section
      title="Every GPU"
      aside={
        <Select label="Colour by" value={key} options={known} onChange={(colour) => adjust({ colour })} />
      }
    >
      <ul class="key">
        {[0, 1, 2, 3, 4].map((shade) => (
          <li key={shade}>
            <i class={`shade-${shade}`} /> {shade * 20} to {shade * 20 + 20}%
          </li>
        ))}
      </ul>
      <GpuMap nodes={nodes} look={look} />
    </Section>
  );
}

/** @param {{report: Json, gpus: Json[], places: Places}} props `gpus` are those of the report that are shown. */
export function GpuTable({ report, gpus, places }) {
  if (gpus.length === 0) return null;
  const rows = gpus.flatMap((gpu) => [
    gpu,
    ...(gpu.slices ?? []).map((/** @type {Json} */ slice) => ({ ...slice, node: gpu.node, card: gpu })),
  ]);
  const isWhole = gpus.length > 1 && gpus.length === report.gpus.length;
  const columns = [
    textColumn(
      "GPU",
      (row) => (row.card ? placeOf(places, row.id).name : gpuName(row)),
      (name, row) => <a href={gpuLink(row.node, (row.card ?? row).id)}>{name}</a>,
    ),
    places.hasSeveralNodes &&
      textColumn(
        "Node",
        (row) => row.node,
        (node) => <a href={nodeLink(node)}>{node}</a>,
      ),
    textColumn("Model", (row) => modelName(row) || null),
    figureColumn("Busy", (row) => meanOf(row, "busy_pct"), percent),
    figureColumn(
      "Compute SOL",
      (row) => meanOf(row, "sol.compute_pct"),
      (value, row) => atLeast(value, row.sol.compute_lower_bound),
    ),
    figureColumn("Memory SOL", (row) => meanOf(row, "sol.memory_pct"), percent),
    figureColumn("Peak memory", (row) => row.metrics["memory.used_bytes"]?.max, memory),
    figureColumn("Power", (row) => meanOf(row, "power_w"), watts),
    barColumn(
      "Share of the peak",
      (row) =>
        row.waterfall.unknown_pct === 100 && row.waterfall.idle_pct === null
          ? null
          : (row.waterfall.delivered_pct ?? -row.waterfall.idle_pct),
      (_, row) => <Waterfall steps={row.waterfall} />,
    ),
  ];
  return (
    <>
      {gpus.length > MAX_UNMAPPED_GPUS && <MeansMap gpus={gpus} />}
      <Section title="Where the peak went">
        {isWhole && <Waterfall steps={report.waterfall} />}
        <WaterfallKey waterfalls={rows.map((row) => row.waterfall)} />
        <Table
          name="GPUs"
          columns={columns}
          rows={rows}
          usualCount={gpus.length > MAX_UNMAPPED_GPUS ? 16 : rows.length}
        />
      </Section>
    </>
  );
}

/** Who held the GPUs. @param {{jobs: Json[] | undefined, places: Places}} props */
export function JobTable({ jobs = [], places }) {
  if (jobs.length === 0) return null;
  const columns = [
    textColumn(
      "Job",
      (job) => job.job,
      (job) => <a href={workloadLink(job)}>{job}</a>,
    ),
    textColumn("User", (job) => job.user),
    textColumn("Namespace", (job) => job.namespace),
    wideColumn(
      "GPUs",
      (job) => job.gpus.length,
      (_, job) => (
        <span class="meta">
          <GpuLinks ids={job.gpus} places={places} />
        </span>
      ),
    ),
    wideColumn(
      "When",
      (job) => spanOf(job)?.[0],
      (_, job) => spanText(job),
    ),
  ];
  return (
    <Section title="Who held the GPUs">
      <Table name="Jobs" columns={columns} rows={jobs} usualCount={10} />
    </Section>
  );
}

/** @param {{phases: Json[]}} props */
export function PhaseTable({ phases }) {
  if (phases.length < 2) return null;
  const columns = [
    textColumn("Phase", (phase) => phase.name),
    figureColumn("Time", (phase) => phase.duration_s, duration),
    figureColumn("Share", (phase) => phase.share_pct, percent),
    figureColumn("Times", (phase) => phase.count, whole),
    figureColumn("Busy", (phase) => phase.busy_pct, percent),
    figureColumn("Compute SOL", (phase) => phase.compute_sol_pct, percent),
    figureColumn("Memory SOL", (phase) => phase.memory_sol_pct, percent),
  ];
  return (
    <Section title="Phases">
      <Table name="Phases" columns={columns} rows={phases} />
    </Section>
  );
}

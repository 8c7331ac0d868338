// A node's latest frame: its GPUs, findings, servers, processes and host.

import { Meter, Waterfall, WaterfallKey } from "../components/bars.jsx";
import { Callout, Facts, Section } from "../components/basics.jsx";
import { Faults, Findings, toneOf } from "../components/findings.jsx";
import { figureColumn, Table, textColumn, wideColumn } from "../components/Table.jsx";
import { address } from "../lib/address.js";
import { atLeast, capitalized, fixed, memory, percent, rate, watts } from "../lib/format.js";
import {
  cardsOf,
  findingLink,
  findingsMeant,
  gpuLink,
  gpuName,
  isOnAny,
  modelName,
  nodeLink,
  placeOf,
  placesOf,
  workloadLink,
} from "../lib/places.js";
import { useDocument } from "./api.js";
import { Freshness, Loading } from "./Loading.jsx";

/** @typedef {import("../lib/places.js").Places} Places */

/** @param {Json} workload */
const workloadName = ({ id, name, namespace }) => {
  if (!name) return id;
  return namespace ? `${namespace}/${name}` : `${id} (${name})`;
};

/** @param {{gpu: Json, frame: Json, places: Places}} props */
function GpuCard({ gpu, frame: { node, assessment, workloads }, places }) {
  const isOnIt = isOnAny(new Set([gpu.id]), places);
  const finding = assessment.findings.find(isOnIt);
  const fault = assessment.health.find((/** @type {Json} */ entry) => entry.gpu === gpu.id);
  const ceilings = assessment.ceilings.filter(isOnIt);
  const attainable = ceilings.length === 1 ? ceilings[0].at_concurrency?.attainable : undefined;
  const steps = assessment.waterfalls.find((/** @type {Json} */ entry) => entry.gpu === gpu.id);
  const { sol, missing } = gpu;
  const state = [
    [gpu.memory.used_bytes, ...(gpu.memory.total_bytes ? [gpu.memory.total_bytes] : [])]
      .map(memory)
      .join(" of "),
    gpu.power_w !== null && watts(gpu.power_w),
    gpu.temperature_c !== null && fixed(gpu.temperature_c, 0, " °C"),
    ...(gpu.throttle ?? []),
  ];
  return (
    <article class={`card gpu ${fault ? toneOf(fault) : (finding?.severity ?? "info")}`}>
      <h3>
        <a href={gpuLink(node, gpu.id)}>{gpuName(gpu)}</a> <small>{modelName(gpu)}</small>
      </h3>
      <p class="holders">
        {workloads.filter(isOnIt).map((/** @type {Json} */ workload) => (
          <a key={workload.id} class="owner" href={workloadLink(workload.id, node)}>
            {[workload.user, workloadName(workload)].filter(Boolean).join(", ")}
          </a>
        ))}
      </p>
      <Meter
        label="Compute SOL"
        tone="compute"
        value={sol.compute_pct}
        text={atLeast(sol.compute_pct, sol.compute_lower_bound)}
        attainable={attainable?.compute_sol_pct}
      />
      <Meter
        label="Memory SOL"
        tone="memory"
        value={sol.memory_pct}
        attainable={attainable?.memory_sol_pct}
      />
      <Meter label="Busy" tone="busy" value={gpu.busy_pct} />
      {steps && <Waterfall steps={steps} isThin />}
      {missing["sol.compute_pct"] && <p class="dim">No SOL: {missing["sol.compute_pct"]}</p>}
      <p class="dim">{state.filter(Boolean).join(" · ")}</p>
      {gpu.slices.map((/** @type {Json} */ slice) => (
        <p key={slice.id} class="dim">
          Slice {slice.instance_id}: compute {percent(slice.sol.compute_pct)}, memory{" "}
          {percent(slice.sol.memory_pct)}
        </p>
      ))}
      <p class="verdict">
        {gpu.state !== "ok" && <span class="badge critical">{gpu.state}</span>}
        {fault && <span class="badge">{fault.id}</span>}
        {finding && <a href={findingLink(finding, places)}>{capitalized(finding.title)}</a>}
      </p>
    </article>
  );
}

/** @param {{frame: Json, cards: Set<string>, places: Places}} props */
function Processes({ frame: { node, processes, workloads }, cards, places }) {
  const rows = processes.flatMap((/** @type {Json} */ process) =>
    process.gpus
      .filter((/** @type {Json} */ use) => cards.has(placeOf(places, use.id).card))
      .map((/** @type {Json} */ use) => ({ ...process, use })),
  );
  if (rows.length === 0) return null;
  /** @param {string} id */
  const nameOf = (id) => workloadName(workloads.find((/** @type {Json} */ one) => one.id === id) ?? { id });
  const columns = [
    figureColumn("PID", (row) => row.pid, String),
    textColumn("User", (row) => row.user),
    textColumn(
      "Workload",
      (row) => row.workload,
      (id) => <a href={workloadLink(id, node)}>{nameOf(id)}</a>,
    ),
    textColumn(
      "GPU",
      (row) => placeOf(places, row.use.id).name,
      (name, row) => <a href={gpuLink(node, placeOf(places, row.use.id).card)}>{name}</a>,
    ),
    figureColumn("Busy", (row) => row.use.busy_pct, percent),
    figureColumn("GPU memory", (row) => row.use.memory_bytes, memory),
    figureColumn(
      "Cores",
      (row) => row.cpu_cores,
      (cores) => fixed(cores, 1),
    ),
    figureColumn("Host memory", (row) => row.rss_bytes, memory),
    wideColumn(
      "Command",
      (row) => row.command,
      (command) => <code>{command.slice(0, 300)}</code>,
    ),
  ];
  return (
    <Section title="Processes">
      <Table name="Processes" columns={columns} rows={rows} />
    </Section>
  );
}

/** @param {Json} host */
const hostFacts = ({ cpu, memory: own, network, storage }) => [
  { title: "CPU", text: `${fixed(cpu.used_cores, 1)} of ${fixed(cpu.total_cores)} cores` },
  { title: "Memory", text: `${memory(own.used_bytes)} of ${memory(own.total_bytes)}` },
  { title: "Network", text: `${rate(network.rx_bytes_per_s)} in, ${rate(network.tx_bytes_per_s)} out` },
  {
    title: "Storage",
    text: `${rate(storage.read_bytes_per_s)} read, ${rate(storage.write_bytes_per_s)} written`,
  },
];

/** @param {{frame: Json, namesNode: boolean}} props */
function Frame({ frame, namesNode }) {
  const { assessment, host, node } = frame;
  const places = placesOf([frame]);
  const isOfFinding = address().view === "finding";
  const findings = isOfFinding ? findingsMeant(assessment.findings, places, address()) : assessment.findings;
  const own = isOfFinding ? cardsOf(findings, places) : new Set();
  const gpus = frame.gpus.filter((/** @type {Json} */ gpu) => own.size === 0 || own.has(gpu.id));
  const current = <Findings title="Findings now" findings={findings} places={places} />;
  return (
    <>
      <div class="lead">
        <p>
          {namesNode && <a href={nodeLink(node)}>{node}</a>} {assessment.verdict}
        </p>
        <Freshness time={frame.time} />
      </div>
      {frame.sources.map((/** @type {Json} */ source) => (
        <Callout
          key={source.name}
          text={!source.ok && !source.replaced ? `${capitalized(source.detail ?? source.name)}.` : null}
        />
      ))}
      {frame.sources.some((/** @type {Json} */ source) => source.name === "simulated") && (
        <p class="dim">Simulated: this is not real hardware.</p>
      )}
      {isOfFinding && current}
      <div class="gpus">
        {gpus.map((/** @type {Json} */ gpu) => (
          <GpuCard key={gpu.id} gpu={gpu} frame={frame} places={places} />
        ))}
      </div>
      <WaterfallKey waterfalls={assessment.waterfalls} />
      <Faults faults={assessment.health_groups} places={places} />
      {!isOfFinding && current}
      {assessment.servers.length > 0 && (
        <Section title="Inference servers">
          {assessment.servers.map((/** @type {Json} */ server) => (
            <Facts facts={server.facts} />
          ))}
        </Section>
      )}
      <Processes
        frame={frame}
        cards={new Set(gpus.map((/** @type {Json} */ gpu) => gpu.id))}
        places={places}
      />
      {!isOfFinding &&
        !address().gpu &&
        !address().workload &&
        typeof host?.memory.used_bytes === "number" && (
          <Section title="Host">
            <Facts facts={hostFacts(host)} />
          </Section>
        )}
    </>
  );
}

/** @param {{about: Json, scope: Query, namesNode?: boolean}} props */
export function NodeNow({ about, scope, namesNode = false }) {
  const loaded = useDocument("frame", scope, about.mode === "agent" ? 1 : about.refresh_s);
  return <Loading loaded={loaded}>{(frame) => <Frame frame={frame} namesNode={namesNode} />}</Loading>;
}

// Draws one frame.

import {
  byId,
  element,
  facts,
  faultCards,
  figure,
  findingCards,
  gibibytes,
  gpuName,
  localTime,
  percent,
  scaled,
  toneOf,
  waterfallBar,
  waterfallKey,
} from "./dom.js";

/** @typedef {import("./dom.js").Json} Json */
/** @typedef {import("./dom.js").Figure} Figure */

/** @param {Figure} bytes */
const rate = (bytes) => figure(scaled(bytes, 1e-6), 1, " MB/s");

/** @param {string} name @param {string} tone @param {Figure} value @param {{sign?: string, mark?: Figure}} [more] */
function meter(name, tone, value, { sign = "", mark } = {}) {
  const bar = element("span.bar");
  const fill = bar.appendChild(element("i"));
  fill.style.width = `${value ?? 0}%`;
  fill.style.background = `var(--${tone})`;
  if (typeof mark === "number") {
    const tick = bar.appendChild(element("u"));
    tick.style.left = `${mark}%`;
    tick.title = `About ${percent(mark)} is attainable`;
  }
  return element("div.meter", name, bar, element("b", sign + percent(value)));
}

/** @param {Json} device @param {Json | undefined} attainable */
function meters({ sol, busy_pct, missing }, attainable) {
  const reason = missing["sol.compute_pct"];
  return [
    meter("Compute SOL", "compute", sol.compute_pct, {
      sign: sol.compute_lower_bound ? "≥" : "",
      mark: attainable?.compute_sol_pct,
    }),
    meter("Memory SOL", "memory", sol.memory_pct, { mark: attainable?.memory_sol_pct }),
    meter("Busy", "busy", busy_pct),
    reason ? element("p.dim", `No SOL: ${reason}`) : "",
  ];
}

/** @param {Json} gpu @param {Json} assessment */
function gpuCard(gpu, assessment) {
  const isOnIt = (/** @type {Json} */ entry) =>
    entry.gpus.some((/** @type {string} */ id) => id === gpu.id || id.startsWith(`${gpu.id}/`));
  const finding = assessment.findings.find(isOnIt);
  const fault = assessment.health.find((/** @type {Json} */ entry) => entry.gpu === gpu.id);
  const ceilings = assessment.ceilings.filter(isOnIt);
  const state = [
    `${gibibytes(gpu.memory.used_bytes)}/${gibibytes(gpu.memory.total_bytes)} GiB`,
    figure(gpu.power_w, 0, " W"),
    figure(gpu.temperature_c, 0, " °C"),
    ...(gpu.throttle ?? []),
  ];
  const steps = assessment.waterfalls.find((/** @type {Json} */ entry) => entry.gpu === gpu.id);
  const sliceLines = gpu.slices.map((/** @type {Json} */ slice) =>
    element(
      "p.dim",
      `Slice ${slice.instance_id}: compute ${percent(slice.sol.compute_pct)}, memory ${percent(slice.sol.memory_pct)}`,
    ),
  );
  return element(
    `div.card.${fault ? toneOf(fault) : (finding?.severity ?? "info")}`,
    element("h2", `GPU ${gpu.index ?? gpu.id} `, element("small", gpu.name?.replace("NVIDIA ", "") ?? "")),
    ...meters(gpu, ceilings.length === 1 ? ceilings[0].at_concurrency?.attainable : undefined),
    element("div.fall", waterfallBar(steps)),
    element("p.dim", state.join(" · ")),
    ...sliceLines,
    element("b.badge", gpu.state === "ok" ? (fault?.id ?? finding?.title ?? "") : gpu.state),
  );
}

/** @param {Json} server @param {Json[]} ceilings */
function serverFacts(server, ceilings) {
  const ceiling = ceilings.find((entry) => entry.server === server.id);
  const load = [
    figure(server.output_tokens_per_s, 0, " tokens/s"),
    `${figure(server.running_requests)} running`,
    `${figure(server.waiting_requests)} waiting`,
    `KV cache ${percent(server.kv_cache_pct)}`,
    `${figure(server.time_to_first_token_s, 2, " s")} to the first token`,
    `${figure(scaled(server.time_per_token_s, 1e3), 1, " ms")} a token`,
  ];
  const reach = ceiling?.at_concurrency
    ? `${percent(ceiling.attained_pct)} of the attainable ${figure(ceiling.at_concurrency.attainable.output_tokens_per_s)} tokens/s, at MFU ${percent(ceiling.mfu_pct)} and MBU ${percent(ceiling.mbu_pct)}`
    : (ceiling?.problem ?? "it has no requests");
  return facts([
    ["Server", [server.engine, server.id, server.model].filter(Boolean).join(", ")],
    ["Load", server.problem ?? load.join(", ")],
    ["Ceiling", reach],
  ]);
}

/** @param {Json} frame */
function processTable({ processes, gpus, workloads }) {
  if (processes.length === 0) return element("p.dim", "None is on a GPU.");
  const heads = ["PID", "User", "GPU", "Busy", "GPU GiB", "Cores", "RAM GiB", "Workload", "Command"];
  const rows = processes.flatMap((/** @type {Json} */ process) => {
    const owner = workloads.find((/** @type {Json} */ workload) => workload.id === process.workload);
    return process.gpus.map((/** @type {Json} */ use) => [
      String(process.pid),
      process.user,
      gpuName(gpus, use.id),
      percent(use.busy_pct),
      gibibytes(use.memory_bytes),
      figure(process.cpu_cores, 1),
      gibibytes(process.rss_bytes),
      owner?.namespace ? `${owner.namespace}/${owner.name}` : process.workload,
      process.command?.slice(0, 120),
    ]);
  });
  /** @param {string} tag @param {string[]} cells */
  const row = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell ?? "–")));
  return element("table", row("th", heads), ...rows.map((/** @type {string[]} */ cells) => row("td", cells)));
}

/** @param {Json} host */
const hostFacts = ({ cpu, memory, network, storage }) =>
  facts([
    ["CPU", `${figure(cpu.used_cores, 1)} of ${figure(cpu.total_cores)} cores`],
    ["Memory", `${gibibytes(memory.used_bytes)} of ${gibibytes(memory.total_bytes)} GiB`],
    ["Network", `${rate(network.rx_bytes_per_s)} in, ${rate(network.tx_bytes_per_s)} out`],
    ["Storage", `${rate(storage.read_bytes_per_s)} read, ${rate(storage.write_bytes_per_s)} written`],
  ]);

/** @param {Json} frame */
export function showFrame(frame) {
  const { gpus, assessment, servers } = frame;
  const faults = frame.sources.filter((/** @type {Json} */ source) => !source.ok && !source.replaced);
  byId("verdict").textContent = assessment.verdict;
  byId("time").textContent = localTime(frame.time);
  byId("faults").replaceChildren(
    ...faults.map((/** @type {Json} */ source) => element("p", `! ${source.detail}.`)),
  );
  byId("gpus").replaceChildren(...gpus.map((/** @type {Json} */ gpu) => gpuCard(gpu, assessment)));
  byId("key").replaceChildren(gpus.length > 0 ? waterfallKey() : "");
  byId("findings").replaceChildren(
    ...faultCards(assessment.health, gpus),
    ...findingCards(assessment.findings, gpus),
  );
  byId("servers").replaceChildren(
    servers.length > 0 ? element("h2", "Inference servers") : "",
    ...servers.map((/** @type {Json} */ server) => serverFacts(server, assessment.ceilings)),
  );
  byId("processes").replaceChildren(processTable(frame));
  byId("host").replaceChildren(hostFacts(frame.host));
}

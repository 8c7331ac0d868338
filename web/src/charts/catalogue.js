// What is charted, and how a history's series become lines.

import { byName, duration, memory, percent, rate, rounded, watts } from "../lib/format.js";
import { spanOf } from "../lib/time.js";

/** @typedef {(number | null)[]} Values */
/** @typedef {{id: string, label: string, slot: number, mean: Values}} Line Its slot gives its colour and dashes. */
/** @typedef {{subject: string, key: string, title: string, format: (value: Figure) => string}} Kind */
/** @typedef {Kind & {from: number, step: number, lines: Line[], count: number, low: Values, high: Values}} ChartData */

const MAX_LINES = 64;

/** @param {string} subject @param {[string, string, Kind["format"]][]} rows @returns {Kind[]} */
const kinds = (subject, rows) => rows.map(([key, title, format]) => ({ subject, key, title, format }));

/** @param {string} subject @param {string} name */
const hostKinds = (subject, name) =>
  kinds(subject, [
    ["cpu.used_cores", `${name} CPU cores`, rounded],
    ["memory.used_bytes", `${name} memory`, memory],
    ["storage.read_bytes_per_s", `${name} storage read`, rate],
    ["storage.write_bytes_per_s", `${name} storage written`, rate],
    ["network.rx_bytes_per_s", `${name} network in`, rate],
    ["network.tx_bytes_per_s", `${name} network out`, rate],
  ]);

export const KINDS = [
  ...kinds("gpu", [
    ["sol.compute_pct", "Compute SOL", percent],
    ["sol.memory_pct", "Memory SOL", percent],
    ["busy_pct", "Busy", percent],
    ["memory.used_bytes", "GPU memory", memory],
    ["power_w", "Power", watts],
  ]),
  ...kinds("job", [
    ["step_time_s", "Step time", duration],
    ["tokens_per_s", "Tokens a second", rounded],
    ["samples_per_s", "Samples a second", rounded],
    ["latency_s", "Latency", duration],
    ["torch_allocated_bytes", "PyTorch tensors", memory],
    ["torch_reserved_bytes", "PyTorch with cache", memory],
  ]),
  ...kinds("server", [
    ["output_tokens_per_s", "Output tokens a second", rounded],
    ["prompt_tokens_per_s", "Prompt tokens a second", rounded],
    ["running_requests", "Running requests", rounded],
    ["waiting_requests", "Waiting requests", rounded],
    ["kv_cache_pct", "KV cache", percent],
    ["time_to_first_token_s", "Time to first token", duration],
    ["time_per_token_s", "Time per token", duration],
    ["preemptions_per_s", "Preemptions a second", rounded],
  ]),
  ...hostKinds("workload", "Workload"),
  ...hostKinds("host", "Host"),
];

/**
 * Gives each series a name, and a slot that does not depend on which metrics it has. On one node a GPU's slot is
 * its index, so it has the same colour in every view. @param {Json[]} series @returns {Json[]}
 */
export function named(series) {
  const hasSeveralNodes = new Set(series.filter((one) => !one.pooled).map((one) => one.node)).size > 1;
  /** @type {Json[]} */
  const labelled = series.map((one) => {
    const own = one.label ?? one.subject;
    const label = hasSeveralNodes && one.node && !own.includes(one.node) ? `${one.node} ${own}` : own;
    return {
      ...one,
      label,
      key: one.subject === "gpu" ? (one.id ?? "") : `${one.node}/${one.id}`,
    };
  });
  /** @type {Record<string, number>} */
  const next = {};
  return labelled
    .sort(
      (a, b) => Number(a.label.includes("/gi")) - Number(b.label.includes("/gi")) || byName(a.label, b.label),
    )
    .map((one) => {
      const index = hasSeveralNodes ? undefined : /^GPU (\d+)$/.exec(one.label)?.[1];
      const slot = index === undefined ? (next[one.subject] ?? 0) : Number(index);
      next[one.subject] = slot + 1;
      return { ...one, slot: one.pooled ? 0 : slot };
    });
}

/** The time that a history covers. @param {Json} history @returns {Span} */
export function historySpan(history) {
  if (!history.points) return spanOf(history) ?? [0, 1];
  const from = Date.parse(history.from) / 1000;
  return [from, from + history.points * history.step_s];
}

/** A chart for each kind that has figures. Its band is over all series, also those without a line.
 * @param {Json} history @param {Json[]} series @returns {ChartData[]} */
export function chartsOf(history, series) {
  return KINDS.flatMap((kind) => {
    const own = series.filter((one) => one.subject === kind.subject && one.metrics[kind.key]);
    if (own.length === 0) return [];
    const length = own[0].points ?? history.points;
    /** @param {Json} one @param {string} name @returns {Values} */
    const column = (one, name) => {
      const values = one.metrics[kind.key][name] ?? one.metrics[kind.key].mean;
      return Array.from({ length }, (_, at) => values[at - (one.first_point ?? 0)] ?? null);
    };
    /** @param {string} name @param {(a: number, b: number) => number} pick */
    const edge = (name, pick) =>
      own
        .map((one) => column(one, name))
        .reduce((all, values) =>
          all.map((value, at) => (value === null ? values[at] : pick(value, values[at] ?? value))),
        );
    const high = edge("max", Math.max);
    if (kind.format !== percent && !high.some(Boolean)) return [];
    const lines = own
      .slice(0, MAX_LINES)
      .map((one) => ({ id: one.key, label: one.label, slot: one.slot, mean: column(one, "mean") }));
    const [from] = historySpan(history);
    return [
      {
        ...kind,
        from,
        step: own[0].step_s ?? history.step_s,
        lines,
        count: own.length,
        low: edge("min", Math.min),
        high,
      },
    ];
  });
}

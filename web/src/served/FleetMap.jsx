// The map of a fleet's document, with its legend.

import { useMemo } from "preact/hooks";
import { Section } from "../components/basics.jsx";
import { GpuMap } from "../components/GpuMap.jsx";
import { atLeast, fixed, percent } from "../lib/format.js";

/** @param {Json} fleet @returns {import("../components/GpuMap.jsx").Look} */
function lookOf({ legend, filters }) {
  const levels = new Map(legend.map((/** @type {Json} */ entry) => [entry.level, entry.label]));
  const titles = new Map(filters.finding.map((/** @type {Json} */ entry) => [entry.value, entry.label]));
  /** @param {Json} gpu */
  const nameOf = (gpu) => (gpu.state === "ok" ? levels.get(gpu.level) : gpu.state);
  return {
    nameOf,
    classOf: ({ level, matches, health }) =>
      `level-${level}${matches ? "" : " faded"}${health === "fail" || health === "warn" ? " faulty" : ""}`,
    textOf: (gpu) =>
      ["free", "idle", "unknown"].includes(gpu.level) ? "" : percent(gpu.delivered_pct ?? gpu.busy_pct),
    detailsOf: (gpu, node) => [
      nameOf(gpu),
      gpu.busy_pct === null
        ? node.problem
        : `Compute ${atLeast(gpu.compute_pct, gpu.compute_lower_bound)}, memory ${percent(gpu.memory_pct)}, busy ${percent(gpu.busy_pct)}`,
      [gpu.user, gpu.namespace, gpu.job, ...gpu.shared_with].filter(Boolean).join(", "),
      gpu.findings.map((/** @type {string} */ id) => titles.get(id) ?? id).join(", "),
      gpu.health && gpu.health !== "pass" ? `Health: ${gpu.health}` : null,
    ],
  };
}

/** @param {{fleet: Json}} props */
export function FleetMap({ fleet }) {
  const look = useMemo(() => lookOf(fleet), [fleet]);
  return (
    <Section title="What each GPU delivers">
      <ul class="key">
        {fleet.legend.map(
          (/** @type {Json} */ { level, label, gpus }) =>
            gpus > 0 && (
              <li key={level}>
                <i class={`level-${level}`} />
                {label}: <b>{fixed(gpus)}</b>
              </li>
            ),
        )}
      </ul>
      <GpuMap nodes={fleet.nodes} look={look} />
    </Section>
  );
}

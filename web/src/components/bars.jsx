// Bars: a meter for one share, and a stack for the parts of a whole.

import { percent, rounded } from "../lib/format.js";

/** @typedef {{name: string, label: string, size: number, text: string}} Part Its name gives its colour. */

/** @param {{parts: Part[], whole: number, isThin?: boolean}} props `whole` is the size that fills the bar. */
export function Stack({ parts, whole, isThin }) {
  const shown = parts.filter((part) => part.size > 0);
  return (
    <div
      class={isThin ? "stack thin" : "stack"}
      role="img"
      aria-label={shown.map(({ label, text }) => `${label} ${text}`).join(", ")}
    >
      {shown.map(({ name, label, size, text }) => (
        <i
          key={name}
          class={`part-${name}`}
          style={{ width: `${(100 * size) / whole}%` }}
          title={`${label}: ${text}`}
        >
          <span>{isThin ? "" : text}</span>
        </i>
      ))}
    </div>
  );
}

/** @param {{entries: {name: string, label: string, meaning?: string}[]}} props */
export const Key = ({ entries }) => (
  <ul class="key">
    {entries.map(({ name, label, meaning }) => (
      <li key={name}>
        <i class={`part-${name}`} />
        <b>{label}</b> {meaning}
      </li>
    ))}
  </ul>
);

/** @param {{label: string, tone: string, value: Figure, text?: string, attainable?: Figure}} props */
export const Meter = ({ label, tone, value, text = percent(value), attainable }) => (
  <div class="meter">
    {label}
    <span class="track">
      <i style={{ width: `${value ?? 0}%`, background: `var(--${tone})` }} />
      {typeof attainable === "number" && (
        <u style={{ left: `${attainable}%` }} title={`Attainable: ${percent(attainable)}`} />
      )}
    </span>
    <b>{text}</b>
  </div>
);

const WATERFALL_STEPS = Object.entries({
  delivered: "arithmetic done",
  clock: "lost to a lowered clock",
  waiting: "SMs held work but waited",
  unfilled: "kernels ran on only some SMs",
  unknown: "no counter says",
  idle: "no kernel was running",
}).map(([name, meaning]) => ({ name, label: name, meaning }));

/** Where the peak went. @param {{steps: Json, isThin?: boolean}} props */
export const Waterfall = ({ steps, isThin }) => (
  <Stack
    whole={100}
    isThin={isThin}
    parts={WATERFALL_STEPS.map((step) => ({
      ...step,
      size: steps[`${step.name}_pct`],
      text: percent(steps[`${step.name}_pct`]),
    }))}
  />
);

/** @param {{waterfalls: Json[]}} props */
export function WaterfallKey({ waterfalls }) {
  const lacksClocks = waterfalls.every((steps) => steps.clock_pct === null);
  const entries = WATERFALL_STEPS.filter(({ name }) =>
    waterfalls.some((steps) => steps[`${name}_pct`] >= 0.05),
  ).map((step) =>
    step.name === "delivered" && lacksClocks
      ? { ...step, meaning: "arithmetic done, at most (no clocks)" }
      : step,
  );
  return <Key entries={entries} />;
}

export const HOUR_PARTS = [
  { name: "busy", label: "Busy", meaning: "a kernel was running" },
  { name: "held-idle", label: "Idle", meaning: "held, with no kernel running" },
  { name: "unmeasured", label: "Unmeasured", meaning: "held, and not read" },
  { name: "unallocated", label: "Unallocated", meaning: "held by nobody" },
];

/** What became of some GPU-hours. @param {{hours: Json, whole: number, isThin?: boolean}} props */
export function HoursBar({ hours, whole, isThin }) {
  const parts = HOUR_PARTS.map((part) => {
    const size = hours[`${part.label.toLowerCase()}_gpu_hours`];
    return { ...part, size, text: `${rounded(size)} h` };
  });
  return <Stack parts={parts} whole={whole} isThin={isThin} />;
}

// One workload's part of the plan: its resources, its path and its week.

import { useLayoutEffect, useRef } from "preact/hooks";
import { Facts, Prose, Section } from "../components/basics.jsx";
import { figureColumn, Table, textColumn } from "../components/Table.jsx";
import { rounded } from "../lib/format.js";
import { zone } from "../lib/time.js";

const RESOURCES = {
  gpu: "GPUs",
  gpu_memory: "GPU memory",
  cpu: "CPU",
  memory: "Memory",
  network: "Network",
  storage: "Storage I/O",
};
/** @type {Record<string, [string, string]>} A label and a tone. */
const VERDICTS = {
  over: ["too large", "warning"],
  right: ["right", "good"],
  under: ["too small", "critical"],
};
const DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

/** @param {{verdict: string}} props */
export function Verdict({ verdict }) {
  const [label, tone] = VERDICTS[verdict] ?? ["too little data", "unsure"];
  return <span class={`badge ${tone}`}>{label}</span>;
}

const RESOURCE_COLUMNS = [
  textColumn("Resource", (row) => row.title),
  textColumn(
    "Verdict",
    (row) => row.verdict,
    (verdict) => <Verdict verdict={verdict} />,
  ),
  figureColumn("Allocated", (row) => row.allocated, rounded),
  figureColumn("Mean", (row) => row.used.mean, rounded),
  figureColumn("p95", (row) => row.used.p95, rounded),
  figureColumn("Max", (row) => row.used.max, rounded),
  figureColumn("Target", (row) => row.target, rounded),
];

/** @param {{own: Json}} props */
function Week({ own }) {
  const top = own.resources.gpu.allocated;
  /** @type {Figure[]} */
  const loads = own.load_by_hour_of_week;
  if (own.finished || !(top > 0) || own.covered_s < 86_400 || loads.every((load) => load === null))
    return null;
  return (
    <table class="week">
      <caption>
        Mean load by hour of the week, in {zone()}. Full colour: {rounded(top)} {top === 1 ? "GPU" : "GPUs"}.
      </caption>
      <thead>
        <tr>
          <td />
          {[0, 3, 6, 9, 12, 15, 18, 21].map((hour) => (
            <th key={hour} colSpan={3}>
              {hour}:00
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {DAYS.map((name, day) => (
          <tr key={name}>
            <th>{name}</th>
            {loads.slice(day * 24, (day + 1) * 24).map((load, hour) => (
              <td
                class={typeof load === "number" ? "load" : undefined}
                style={{ "--share": `${Math.min(100, (100 * (load ?? 0)) / top)}%` }}
                title={`${name} ${hour}:00: ${rounded(load)}`}
              />
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** @param {{own: Json, link?: string | null}} props */
export function WorkloadPlan({ own, link }) {
  const holder = useRef(/** @type {HTMLDivElement | null} */ (null));
  const shownName = useRef(own.name);
  useLayoutEffect(() => {
    // The table above may be long, and a choice in it must show.
    if (shownName.current !== own.name && document.activeElement?.closest("table"))
      holder.current?.scrollIntoView({ block: "nearest" });
    shownName.current = own.name;
  }, [own.name]);
  const rows = Object.entries(RESOURCES).flatMap(([key, name]) => {
    const resource = own.resources[key];
    if (resource.used.mean === null) return [];
    const title = resource.unit.startsWith("%") ? "KV cache, %" : `${name}, ${resource.unit}`;
    return [{ ...resource, name, title: resource.unit === name ? name : title }];
  });
  const remarks = rows
    .filter((row) => row.remark)
    .map((row) => ({ title: row.name, text: `${row.remark}.` }));
  return (
    <div ref={holder}>
      <Section title={own.name} aside={link && <a href={link}>Its charts</a>}>
        <p class="dim">
          <Prose text={own.description} />
        </p>
        <Table name="Resources" columns={RESOURCE_COLUMNS} rows={rows} />
        <Facts facts={[...own.facts, ...remarks]} />
        <Week own={own} />
      </Section>
    </div>
  );
}

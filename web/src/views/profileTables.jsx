// The tables of one GPU's profile. They are for the whole file.

import { Section } from "../components/basics.jsx";
import { figureColumn, Table, textColumn, wideColumn } from "../components/Table.jsx";
import { data, fixed, flopRate, microseconds, percent, rate, whole } from "../lib/format.js";

/** @type {Record<string, string>} */
const DIRECTIONS = {
  "to-device": "host to device",
  "to-host": "device to host",
  within: "within the device",
  peer: "between devices",
};

/** @param {string} title @param {(row: Json) => string} nameOf @param {(row: Json) => (string | null | false)[]} [detailsOf] */
const nameColumn = (title, nameOf, detailsOf = () => []) =>
  wideColumn(title, nameOf, (name, row) => {
    const detail = detailsOf(row).filter(Boolean).join("; ");
    return (
      <>
        {name}
        {detail && <small title={detail.slice(0, 2000)}>{detail.slice(0, 240)}</small>}
      </>
    );
  });

const calls = figureColumn("Calls", (row) => row.calls, whole);
const time = figureColumn("Time", (row) => row.time_us, microseconds);
const share = figureColumn("Share", (row) => row.share_pct, percent);
const bytes = figureColumn("Data", (row) => row.bytes, data);
const sol = [
  figureColumn("Compute SOL", (row) => row.sol?.compute_pct, percent),
  figureColumn("Memory SOL", (row) => row.sol?.memory_pct, percent),
];

/** Each operator once for each shape, the longest first. @param {Json} gpu @returns {Json[]} */
export const shapeRows = (gpu) =>
  gpu.operators
    .flatMap((/** @type {Json} */ { name, by_shape }) =>
      by_shape.map((/** @type {Json} */ row) => ({ ...row, name })),
    )
    .filter((/** @type {Json} */ row) => row.flops !== null || row.bytes !== null)
    .sort((/** @type {Json} */ a, /** @type {Json} */ b) => b.time_us - a.time_us);

/** @param {Json} gpu */
const tablesOf = (gpu) => [
  {
    title: "Operators",
    rows: gpu.operators,
    count: gpu.row_counts.operators,
    columns: [
      nameColumn(
        "Operator",
        (row) => row.name,
        (row) => [row.where],
      ),
      calls,
      time,
      share,
      ...sol,
    ],
  },
  {
    title: "Operators by shape",
    rows: shapeRows(gpu),
    columns: [
      nameColumn(
        "Operator",
        (row) => row.name,
        (row) => [row.shapes, row.where],
      ),
      time,
      figureColumn("Arithmetic", (row) => row.flops_per_s, flopRate),
      figureColumn("Traffic", (row) => row.bytes_per_s, rate),
      ...sol,
    ],
  },
  {
    title: "Kernels",
    rows: gpu.kernels,
    count: gpu.row_counts.kernels,
    columns: [
      nameColumn(
        "Kernel",
        (row) => row.short_name,
        (row) => [row.name !== row.short_name && row.name],
      ),
      textColumn("Limiter", (row) => row.limiter),
      calls,
      time,
      share,
      ...sol,
      figureColumn("DRAM", (row) => row.sol?.dram_pct, percent),
    ],
  },
  {
    title: "Collectives",
    rows: gpu.collectives,
    columns: [
      nameColumn("Collective", (row) => row.name),
      figureColumn("Ranks", (row) => row.group_size),
      calls,
      time,
      bytes,
      figureColumn("Bus rate", (row) => row.bus_bytes_per_s, rate),
      figureColumn("Best call", (row) => row.best_bus_bytes_per_s, rate),
    ],
  },
  {
    title: "Copies",
    rows: gpu.copies,
    columns: [
      nameColumn(
        "Copy",
        (row) => (DIRECTIONS[row.direction] ?? "of unknown direction") + (row.pageable ? ", pageable" : ""),
        (row) => [row.where],
      ),
      calls,
      time,
      bytes,
      figureColumn("Rate", (row) => row.bytes_per_s, rate),
    ],
  },
  {
    title: "The CPU's time",
    rows: gpu.cpu,
    count: gpu.row_counts.cpu,
    columns: [nameColumn("Place", (row) => row.where), time, share],
  },
];

/** @param {{gpu: Json}} props */
export const ProfileTables = ({ gpu }) => (
  <>
    {tablesOf(gpu).map(
      ({ title, rows, columns, count = 0 }) =>
        (rows.length > 0 || count > 0) && (
          <Section
            key={title}
            title={title}
            aside={
              <span class="dim">
                Over the whole file
                {count > rows.length &&
                  `. The first ${fixed(rows.length)} of ${fixed(count)}; --json has all`}
              </span>
            }
          >
            <Table name={title} columns={columns} rows={rows} usualCount={10} />
          </Section>
        ),
    )}
  </>
);

// A GPU's operators by their arithmetic for each byte and their rate, under its peaks.

import { colourName } from "../charts/plot.js";
import { Section } from "../components/basics.jsx";
import { flopRate, microseconds, rounded } from "../lib/format.js";
import { shapeRows } from "./profileTables.jsx";

const MAX_POINTS = 150;
const MAX_ROOFS = 4;
const MAX_NAMES = 6;

/** Whole powers of ten around some values, laid over some pixels. @param {number[]} values @param {number} first @param {number} last */
function logAxis(values, first, last) {
  const low = Math.floor(Math.log10(Math.min(...values)));
  const high = Math.max(low + 1, Math.ceil(Math.log10(Math.max(...values))));
  return {
    ticks: Array.from({ length: high - low + 1 }, (_, at) => 10 ** (low + at)),
    at: (/** @type {number} */ value) => first + ((Math.log10(value) - low) / (high - low)) * (last - first),
  };
}

/** @param {{gpu: Json}} props */
export function Roofline({ gpu }) {
  // Those under a GFLOP/s would only stretch the axis.
  const points = shapeRows(gpu)
    .filter((row) => row.flops_per_byte > 0 && row.flops_per_s > 1e9)
    .slice(0, MAX_POINTS);
  if (points.length === 0) return null;
  const bandwidth = gpu.peak_bytes_per_s;
  const roofs = bandwidth
    ? [...new Set(points.map((point) => point.peak_flops_per_s).filter(Boolean))].slice(0, MAX_ROOFS)
    : [];
  const width = Math.min(Math.max(innerWidth - 56, 320), 820);
  const x = logAxis(
    [...points.map((point) => point.flops_per_byte), ...roofs.map((roof) => roof / bandwidth)],
    92,
    width - 20,
  );
  const y = logAxis(
    [...points.map((point) => point.flops_per_s), ...roofs.map((roof) => roof * 1.3)],
    320,
    10,
  );
  const left = Math.max(x.ticks[0], y.ticks[0] / bandwidth);
  const names = [...new Set(points.map((point) => point.name))].slice(0, MAX_NAMES);
  /** @param {string} name */
  const colourOf = (name) => `var(--${colourName(names.includes(name) ? names.indexOf(name) : MAX_NAMES)})`;
  return (
    <Section title="Roofline">
      <svg
        class="roofline"
        viewBox={`0 0 ${width} 360`}
        width={width}
        role="img"
        aria-label="Roofline of the operators"
      >
        {x.ticks.map((tick) => (
          <g key={tick}>
            <path class="grid" d={`M${x.at(tick)} 10V320`} />
            <text x={x.at(tick)} y="336" text-anchor="middle">
              {rounded(tick)}
            </text>
          </g>
        ))}
        {y.ticks.map((tick) => (
          <g key={tick}>
            <path class="grid" d={`M92 ${y.at(tick)}H${width - 20}`} />
            <text x="86" y={y.at(tick) + 4} text-anchor="end">
              {flopRate(tick)}
            </text>
          </g>
        ))}
        <text x={(92 + width) / 2} y="355" text-anchor="middle">
          FLOPs for each byte
        </text>
        {roofs.map((roof) => (
          <g key={roof}>
            <path
              class="roof"
              d={`M${x.at(left)} ${y.at(left * bandwidth)}L${x.at(roof / bandwidth)} ${y.at(roof)}H${width - 20}`}
            />
            <text x={width - 24} y={y.at(roof) - 5} text-anchor="end">
              {flopRate(roof)}
            </text>
          </g>
        ))}
        {points.map(({ name, shapes, time_us, flops_per_byte, flops_per_s }) => (
          <circle
            cx={x.at(flops_per_byte)}
            cy={y.at(flops_per_s)}
            r={3 + 13 * Math.sqrt(time_us / points[0].time_us)}
            style={{ color: colourOf(name) }}
          >
            <title>{`${name} ${shapes ?? ""}: ${microseconds(time_us)}, ${flopRate(flops_per_s)}`}</title>
          </circle>
        ))}
      </svg>
      <ul class="key">
        {names.map((name) => (
          <li key={name}>
            <i style={{ background: colourOf(name) }} />
            {name}
          </li>
        ))}
      </ul>
      <p class="dim">
        Circle: an operator with one shape, larger the more time it takes. Slope: the limit that memory sets.
        Level line: the compute peak of one precision.
      </p>
    </Section>
  );
}

// All GPUs on a map, with the largest wastes and their owners beside it.

import { useMemo } from "preact/hooks";
import {
  Callout,
  Heading,
  Notes,
  Prose,
  Section,
  Select,
  ShowMore,
  Stats,
  shownCount,
  VerdictHeading,
} from "../components/basics.jsx";
import { Faults, Findings } from "../components/findings.jsx";
import { address, changedLink, go, picked, viewLink } from "../lib/address.js";
import { capitalized, fixed, money, percent, rounded } from "../lib/format.js";
import { nodeLink, placesOf } from "../lib/places.js";
import { useDocument } from "./api.js";
import { FleetMap } from "./FleetMap.jsx";
import { Freshness, Loading } from "./Loading.jsx";
import { SilentNodes } from "./SilentNodes.jsx";

const FILTERS = { user: "User", namespace: "Namespace", gpu_model: "GPU model", finding: "Finding" };

/** @param {{fleet: Json}} props */
function Filters({ fleet: { filters, nodes } }) {
  const names = useMemo(() => nodes.map((/** @type {Json} */ node) => <option value={node.node} />), [nodes]);
  return (
    <div class="controls filters">
      {Object.entries(FILTERS).map(([name, label]) => {
        const value = address()[name] ?? "";
        /** @type {string[][]} */
        const options = filters[name].map((/** @type {Json} */ one) => [
          one.value,
          `${one.label} (${fixed(one.gpus)})`,
        ]);
        if (value && !options.some(([own]) => own === value)) options.push([value, `${value} (0)`]);
        return (
          options.length > 0 && (
            <Select
              key={name}
              label={label}
              value={value}
              options={[["", "All"], ...options]}
              onChange={(next) => go({ [name]: next || null })}
            />
          )
        );
      })}
      <label class="field">
        <span>Go to a node</span>
        <input
          list="nodes"
          onChange={({ currentTarget: { value } }) => {
            if (nodes.some((/** @type {Json} */ node) => node.node === value))
              location.hash = nodeLink(value);
          }}
        />
        <datalist id="nodes">{names}</datalist>
      </label>
      {Object.keys(FILTERS).some((name) => address()[name]) && (
        <a class="button" href={viewLink("fleet")}>
          Clear the filters
        </a>
      )}
    </div>
  );
}

/** @param {{waste: Json}} props */
function Waste({ waste }) {
  const { view, finding } = waste;
  const subjectLink = viewLink(["workload", "gpu"].find((name) => view[name]) ?? "node", view);
  return (
    <li class={waste.severity ?? "warning"}>
      <a class="waste-title" href={finding ? viewLink("finding", { finding, ...view }) : subjectLink}>
        {capitalized(waste.title)}
      </a>
      <div class="amount">{waste.amount}</div>
      <a class="owner" href={subjectLink}>
        {waste.owner}
      </a>
      <div class="dim">{waste.where}</div>
      <p class="advice" title={waste.advice}>
        <Prose text={waste.advice} />
      </p>
    </li>
  );
}

/** @param {{wastes: Json[]}} props */
function Wastes({ wastes }) {
  const shown = shownCount("wastes", 5);
  return (
    <Section title="Largest wastes">
      {wastes.length === 0 && <p class="dim">None was found.</p>}
      <ol class="wastes">
        {wastes.slice(0, shown).map((waste) => (
          <Waste key={waste.owner + waste.where} waste={waste} />
        ))}
      </ol>
      <ShowMore name="wastes" shown={shown} count={wastes.length} />
    </Section>
  );
}

/** @param {{owners: Json[]}} props */
function Owners({ owners }) {
  if (owners.length === 0) return null;
  const shown = shownCount("owners", 6);
  const most = Math.max(...owners.map((owner) => owner.gpus));
  return (
    <Section title="Waste by owner">
      <ol class="owners">
        {owners.slice(0, shown).map(({ name, filter, gpus, wasted_gpus, amount }) => (
          <li key={filter + name}>
            {filter ? <a href={changedLink({ [filter]: name })}>{name}</a> : <span>{name}</span>}
            <span class="track" style={{ width: `${(100 * gpus) / most}%` }}>
              <i class="part-held-idle" style={{ width: `${(100 * wasted_gpus) / gpus}%` }} />
            </span>
            <span class="dim">{amount}</span>
          </li>
        ))}
      </ol>
      <ShowMore name="owners" shown={shown} count={owners.length} />
    </Section>
  );
}

/** @param {Json} fleet */
const statsOf = ({ totals, currency }) => [
  { label: "GPUs at work", value: fixed(totals.working) },
  typeof totals.compute_pct === "number"
    ? {
        label: "Compute SOL at work",
        value: percent(totals.compute_pct),
        detail: `${percent(totals.busy_pct)} busy`,
      }
    : { label: "Busy at work", value: percent(totals.busy_pct) },
  { label: "Held but idle", value: fixed(totals.idle), tone: totals.idle > 0 ? "warning" : "" },
  { label: "Free", value: fixed(totals.free) },
  {
    label: "Wasted GPUs, estimated",
    value: rounded(totals.wasted_gpus),
    detail: totals.wasted_cost_per_hour ? `${money(totals.wasted_cost_per_hour, currency)} an hour` : "",
    tone: totals.wasted_gpus > 0 ? "warning" : "",
  },
  {
    label: "Nodes down",
    value: fixed(totals.nodes_down),
    detail: `of ${fixed(totals.nodes)}`,
    tone: totals.nodes_down > 0 ? "critical" : "",
  },
];

/** @param {{fleet: Json}} props */
function Fleet({ fleet }) {
  const places = useMemo(() => placesOf(fleet.nodes), [fleet]);
  return (
    <>
      <VerdictHeading text={fleet.verdict ?? "Fleet"} tab="fleet" above={<Freshness time={fleet.time} />} />
      <Callout text={fleet.problem} tone="critical" />
      <Stats stats={statsOf(fleet)} />
      <Filters fleet={fleet} />
      <div class="fleet">
        <div>
          <FleetMap fleet={fleet} />
          <Owners owners={fleet.owners} />
          <SilentNodes fleet={fleet} />
        </div>
        <Wastes wastes={fleet.wastes} />
      </div>
      <Faults faults={fleet.health} places={places} />
      <Findings
        title="Findings"
        findings={fleet.findings}
        places={places}
        aside={
          fleet.finding_count > fleet.findings.length && (
            <span class="dim">
              The first {fleet.findings.length} of {fixed(fleet.finding_count)}. A filter narrows them.
            </span>
          )
        }
      />
      <Notes of={fleet} />
    </>
  );
}

/** @param {{about: Json}} props */
export function FleetView({ about }) {
  const loaded = useDocument(
    "fleet",
    picked([...Object.keys(FILTERS), "price", "currency"]),
    about.refresh_s,
  );
  const isAwaited = loaded.document?.loading;
  return (
    <>
      {(isAwaited || !loaded.document) && <Heading title="Fleet" />}
      <Loading loaded={isAwaited ? { isLoading: true, isOld: false } : loaded}>
        {(fleet) => <Fleet fleet={fleet} />}
      </Loading>
    </>
  );
}

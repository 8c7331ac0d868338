// The plan: the monthly saving, the actions that give it, and each workload's figures.

import { Code, Heading, Notes, Prose, Section, ShowMore, shownCount } from "../components/basics.jsx";
import { figureColumn, Table, textColumn } from "../components/Table.jsx";
import { address, changedLink } from "../lib/address.js";
import { capitalized, fixed, money, rounded, whole } from "../lib/format.js";
import { GroupName, HourTotals } from "./UsageView.jsx";
import { Verdict, WorkloadPlan } from "./WorkloadPlan.jsx";

/** @typedef {import("./UsageView.jsx").LinkOf} LinkOf */

/** As money where there is a price. @param {{saving: Json, currency: string | null}} props */
function Saving({ saving: { gpu_hours_per_month: hours, per_month: cost }, currency }) {
  if (!hours) return null;
  const isPriced = Boolean(currency) && typeof cost === "number";
  return (
    <div class={hours > 0 ? "saving" : "saving adds"}>
      <span>{hours > 0 ? "Saves" : "Adds"} about</span>
      <b>{isPriced ? money(Math.abs(cost), currency) : `${rounded(Math.abs(hours))} GPU-hours`}</b>
      <span>a month{isPriced && `, ${rounded(Math.abs(hours))} GPU-hours`}</span>
    </div>
  );
}

/** @param {{action: Json, number: number, currency: string | null, linkOf?: LinkOf}} props */
const Action = ({ action, number, currency, linkOf }) => (
  <article class="panel action">
    <div class="action-head">
      <span class="number">{number}</span>
      <div>
        <h3>{action.title}</h3>
        <p class="meta">
          <span class="owner">Owner: {action.owner}</span>
          {action.workload && <GroupName name={action.workload} linkOf={linkOf} />}
        </p>
      </div>
      <Saving saving={action.saving} currency={currency} />
    </div>
    <p>
      <Prose text={action.summary} />
    </p>
    <ol class="steps">
      {action.steps.map((/** @type {Json} */ step) => (
        <li>
          <Prose text={step.text} />
          <Code lines={step.settings} />
        </li>
      ))}
    </ol>
  </article>
);

/** @param {Json} plan @param {Json} open */
const columnsOf = ({ by, currency }, open) => [
  textColumn(
    capitalized(by),
    (own) => own.name,
    (name) => (
      <a href={changedLink({ open: name })} aria-current={name === open.name || undefined}>
        {name}
      </a>
    ),
  ),
  textColumn("Kind", (own) => own.kind),
  textColumn(
    "Verdict",
    (own) => own.resources.gpu.verdict,
    (verdict) => <Verdict verdict={verdict} />,
  ),
  figureColumn("GPUs", (own) => own.resources.gpu.allocated, rounded),
  figureColumn(
    "Peak",
    (own) => own.resources.gpu.used.max,
    (gpus) => fixed(gpus, 1),
  ),
  figureColumn("Target", (own) => own.resources.gpu.target, rounded),
  figureColumn("Idle GPU-hours", (own) => own.cost.wasted_gpu_hours, whole),
  figureColumn(
    "Idle cost",
    (own) => own.cost.wasted,
    (amount) => money(amount, currency),
  ),
];

/** @param {{document: Json, linkOf?: LinkOf}} props */
export function PlanView({ document: plan, linkOf }) {
  const { actions, workloads, currency } = plan;
  const shown = shownCount("actions", 5);
  const open = workloads.find((/** @type {Json} */ own) => own.name === address().open) ?? workloads[0];
  return (
    <>
      <div class="hero">
        <Saving saving={plan.saving} currency={currency} />
        <Heading title={plan.headline} tab="plan">
          {plan.summary.map((/** @type {string} */ text) => (
            <p>
              <Prose text={text} />
            </p>
          ))}
        </Heading>
      </div>
      {actions.length > 0 && (
        <Section title="What to do" isBare>
          {actions.slice(0, shown).map((/** @type {Json} */ action, /** @type {number} */ at) => (
            <Action
              action={action}
              number={at + 1}
              currency={currency}
              linkOf={plan.by === "workload" ? linkOf : undefined}
            />
          ))}
          <ShowMore name="actions" shown={shown} count={actions.length} />
        </Section>
      )}
      <HourTotals document={plan} />
      {workloads.length > 1 && (
        <Section
          title={`Each ${plan.by}`}
          aside={
            plan.workload_count > workloads.length && (
              <span class="dim">
                The first {fixed(workloads.length)} of {fixed(plan.workload_count)}. --csv has all.
              </span>
            )
          }
        >
          <Table name="Workloads" columns={columnsOf(plan, open)} rows={workloads} usualCount={10} />
        </Section>
      )}
      {open && <WorkloadPlan own={open} link={linkOf?.(open.name)} />}
      <Notes of={plan} />
    </>
  );
}

// Who held the GPUs, and what became of the hours.

import { HOUR_PARTS, HoursBar, Key } from "../components/bars.jsx";
import { Callout, Notes, Prose, Section, Stats, VerdictHeading } from "../components/basics.jsx";
import { barColumn, figureColumn, Table, textColumn } from "../components/Table.jsx";
import { capitalized, duration, fixed, money, percent } from "../lib/format.js";
import { spanText, timeText } from "../lib/time.js";

/** @typedef {(name: string) => string | null} LinkOf The view of a group, if it has one. */

/** All of a document's hours have the same decimals. @param {Json} total @returns {(hours: Figure) => string} */
export function hoursFormat({ installed_gpu_hours: all }) {
  const few = all >= 10 ? 1 : 3;
  return (hours) => fixed(hours, all >= 1000 ? 0 : few);
}

/** The installed hours and their parts. @param {{document: Json}} props A usage or a plan. */
export function HourTotals({ document: { total, shares, currency } }) {
  if (!(total.installed_gpu_hours > 0)) return null;
  const hours = hoursFormat(total);
  /** @param {string} part @param {string} [tone] */
  const stat = (part, tone) => ({
    label: `${capitalized(part)} GPU-hours`,
    value: hours(total[`${part}_gpu_hours`]),
    detail: [
      shares[`${part}_pct`] && percent(shares[`${part}_pct`]),
      total.cost && money(total.cost[part], currency),
    ]
      .filter(Boolean)
      .join(" · "),
    tone: total[`${part}_gpu_hours`] > 0 ? tone : undefined,
  });
  return (
    <Section title="What became of the GPU-hours">
      <Stats
        stats={[
          stat("installed"),
          stat("busy"),
          stat("idle", "warning"),
          total.unmeasured_gpu_hours > 0 && stat("unmeasured"),
          stat("unallocated"),
        ]}
      />
      <HoursBar hours={total} whole={total.installed_gpu_hours} />
      <Key entries={HOUR_PARTS.filter(({ label }) => total[`${label.toLowerCase()}_gpu_hours`] > 0)} />
    </Section>
  );
}

/** @param {{name: string, linkOf?: LinkOf}} props */
export function GroupName({ name, linkOf }) {
  const link = linkOf?.(name);
  return link ? <a href={link}>{name}</a> : name;
}

/** @param {{group: Json}} props */
function JobDetails({ group: { job_name, owner, account, state, start, end, main_finding: finding } }) {
  const when = end ? spanText({ from: start, to: end }) : start && `since ${timeText(start)}`;
  return (
    <>
      <small>{[job_name, owner, account, when, state].filter(Boolean).join(" · ")}</small>
      {finding && (
        <small>
          <b>
            {capitalized(finding.title)}
            {!finding.sure && " (not sure)"}.
          </b>{" "}
          <Prose text={finding.advice} />
        </small>
      )}
    </>
  );
}

/** @param {Json} usage @param {LinkOf} [linkOf] */
function columnsOf({ by, total, groups, currency, previous }, linkOf) {
  const hours = hoursFormat(total);
  /** @param {Json} group */
  const wholeOf = (group) => group.installed_gpu_hours ?? group.allocated_gpu_hours;
  const largest = Math.max(...groups.map(wholeOf));
  /** @param {Figure} amount */
  const priced = (amount) => money(amount, currency);
  return [
    textColumn(
      capitalized(by),
      (group) => group.name,
      (name) => <GroupName name={name} linkOf={linkOf} />,
    ),
    figureColumn("Installed", (group) => group.installed_gpu_hours, hours),
    figureColumn("Allocated", (group) => group.allocated_gpu_hours, hours),
    figureColumn("Busy", (group) => group.busy_gpu_hours, hours),
    figureColumn("Idle", (group) => group.idle_gpu_hours, hours),
    total.unmeasured_gpu_hours > 0 &&
      figureColumn("Unmeasured", (group) => group.unmeasured_gpu_hours, hours),
    figureColumn("Busy %", (group) => group.busy_pct, percent),
    figureColumn("Compute", (group) => group.delivered.compute_pct, percent),
    figureColumn("Memory", (group) => group.delivered.memory_pct, percent),
    figureColumn("Cost", (group) => group.cost?.installed ?? group.cost?.allocated, priced),
    figureColumn("Idle cost", (group) => group.cost?.idle, priced),
    Boolean(previous) && figureColumn(`In ${previous.month}`, (group) => wholeOf(group.previous), hours),
    barColumn("Hours", wholeOf, (_, group) => <HoursBar hours={group} whole={largest} isThin />),
  ];
}

/** @param {{document: Json, linkOf?: LinkOf}} props */
export function UsageView({ document: usage, linkOf }) {
  const { groups, previous, caveats } = usage;
  return (
    <>
      <VerdictHeading
        text={usage.verdict}
        tab={`usage by ${usage.by}`}
        above={spanText(usage) || duration(usage.duration_s)}
      />
      {usage.notes.map(
        (/** @type {Json} */ note) => caveats.includes(note.id) && <Callout text={note.message} />,
      )}
      <HourTotals document={usage} />
      {previous && (
        <Section title={`The month before, ${previous.month}`}>
          <HoursBar
            hours={previous.total}
            whole={Math.max(previous.total.installed_gpu_hours, usage.total.installed_gpu_hours)}
          />
          <Stats
            stats={["installed", "busy", "idle", "unallocated"].map((part) => ({
              label: `${capitalized(part)} GPU-hours`,
              value: hoursFormat(usage.total)(previous.total[`${part}_gpu_hours`]),
              detail: previous.total.cost && money(previous.total.cost[part], usage.currency),
            }))}
          />
        </Section>
      )}
      {groups.length > 0 && (
        <Section
          title={`GPU-hours by ${usage.by}`}
          aside={
            usage.group_count > groups.length && (
              <span class="dim">
                The first {fixed(groups.length)} of {fixed(usage.group_count)}. --csv has all.
              </span>
            )
          }
        >
          <Table
            name="Groups"
            columns={columnsOf(usage, linkOf)}
            rows={groups}
            detailOf={usage.by === "job" ? (group) => <JobDetails group={group} /> : undefined}
          />
          <p class="dim">
            Busy %: the busy share of the measured hours. Compute, Memory: the share of each peak that the
            busy hours delivered.
          </p>
        </Section>
      )}
      <Notes of={usage} without={caveats} />
    </>
  );
}

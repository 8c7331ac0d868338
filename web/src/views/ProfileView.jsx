// A profile: its findings, where a step's time goes, and one GPU's operators and kernels.

import { Key, Stack } from "../components/bars.jsx";
import { Heading, Notes, Section, Select } from "../components/basics.jsx";
import { Findings } from "../components/findings.jsx";
import { barColumn, figureColumn, Table, textColumn } from "../components/Table.jsx";
import { address, changedLink, go } from "../lib/address.js";
import { microseconds, percent } from "../lib/format.js";
import { ProfileTables } from "./profileTables.jsx";
import { Roofline } from "./Roofline.jsx";

/** @param {Json[]} parts */
const lengthOf = (parts) => parts.reduce((sum, part) => sum + part.time_us, 0);

/** @param {{parts: Json[], whole: number}} props */
const TimeBar = ({ parts, whole }) => (
  <Stack
    whole={whole}
    parts={parts.map(({ name, title, time_us }) => ({
      name: `time-${name}`,
      label: title,
      size: time_us,
      text: microseconds(time_us),
    }))}
  />
);

/** @param {{rows: Json[]}} props Each with its parts. */
function PartKey({ rows }) {
  const titles = new Map(rows.flatMap((row) => row.parts).map((part) => [part.name, part.title]));
  return <Key entries={Array.from(titles, ([name, label]) => ({ name: `time-${name}`, label }))} />;
}

/** All on one scale, so that a longer step has a longer bar. @param {Json[]} rows */
function splitColumn(rows) {
  const longest = Math.max(...rows.map((row) => lengthOf(row.parts)));
  return barColumn(
    "Parts",
    (row) => lengthOf(row.parts),
    (_, row) => <TimeBar parts={row.parts} whole={longest} />,
  );
}

/** @param {{profile: Json}} props */
export function TimeSplit({ profile: { parts } }) {
  if (parts.length === 0) return null;
  const entries = parts.map((/** @type {Json} */ part) => ({
    name: `time-${part.name}`,
    label: part.title,
    meaning: `${microseconds(part.time_us)}, ${percent(part.share_pct)}`,
  }));
  return (
    <>
      <TimeBar parts={parts} whole={lengthOf(parts)} />
      <Key entries={entries} />
    </>
  );
}

/** @param {{profile: Json}} props */
function Ranks({ profile }) {
  const rows = profile.gpus
    .filter((/** @type {Json} */ gpu) => gpu.steady)
    .map((/** @type {Json} */ gpu) => ({ ...gpu.steady, id: gpu.id, label: gpu.label }));
  if (rows.length < 2) return null;
  /** @param {string} name @returns {(row: Json) => number} */
  const timeOf = (name) => (row) =>
    row.parts.find((/** @type {Json} */ part) => part.name === name)?.time_us ?? 0;
  const columns = [
    textColumn(
      "GPU",
      (row) => row.label,
      (label, row) => <a href={changedLink({ rank: row.id })}>{label}</a>,
    ),
    figureColumn(
      profile.per_step ? "Step" : "Time",
      (row) => (profile.per_step ? row.step_us : row.time_us.total),
      microseconds,
    ),
    figureColumn("Compute", timeOf("compute"), microseconds),
    figureColumn("Exposed communication", timeOf("exposed-communication"), microseconds),
    splitColumn(rows),
  ];
  return (
    <Section title="GPUs side by side">
      <PartKey rows={rows} />
      <Table name="Ranks" columns={columns} rows={rows} usualCount={16} />
    </Section>
  );
}

/** @param {{gpu: Json}} props */
function Steps({ gpu }) {
  const rows = gpu.each_step.map((/** @type {Json} */ step, /** @type {number} */ at) => ({
    ...step,
    number: at + 1,
  }));
  if (rows.length < 2) return null;
  const columns = [
    textColumn(
      "Step",
      (row) => row.number,
      (number, row) => `Step ${number}${row.steady ? "" : ", left out"}`,
    ),
    figureColumn("Time", (row) => row.time_us.total, microseconds),
    splitColumn(rows),
  ];
  return (
    <Section
      title="Each step"
      aside={
        gpu.row_counts.each_step > rows.length && (
          <span class="dim">The first {rows.length}. --json has all.</span>
        )
      }
    >
      <PartKey rows={rows} />
      <Table name="Steps" columns={columns} rows={rows} usualCount={12} />
    </Section>
  );
}

/** @param {{profile: Json}} props */
export function ProfileDetails({ profile }) {
  const { gpus } = profile;
  /** @param {string | undefined} id */
  const withId = (id) => gpus.find((/** @type {Json} */ gpu) => gpu.id === id);
  const gpu = withId(address().rank) ?? withId(profile.main_gpu) ?? gpus[0];
  return (
    <>
      <Ranks profile={profile} />
      {gpus.length > 1 && (
        <div class="controls">
          <Select
            label="The rest is about"
            value={gpu.id}
            options={gpus.map((/** @type {Json} */ own) => [
              own.id,
              own.id === profile.main_gpu ? `${own.label} (computes longest)` : own.label,
            ])}
            onChange={(rank) => go({ rank })}
          />
        </div>
      )}
      <Steps gpu={gpu} />
      <Roofline gpu={gpu} />
      <ProfileTables gpu={gpu} />
    </>
  );
}

/** @param {{document: Json}} props */
export const ProfileView = ({ document: profile }) => (
  <>
    <Heading title={profile.verdict ?? "Profile"} tab={profile.coverage} above={profile.coverage} />
    {profile.parts.length > 0 && (
      <Section title={profile.parts_title}>
        <TimeSplit profile={profile} />
      </Section>
    )}
    <Findings title="Findings" findings={profile.findings} />
    <ProfileDetails profile={profile} />
    <Notes of={profile} />
  </>
);

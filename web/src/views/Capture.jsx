// What `run --profile` and `report --pid` captured: the trace, and the sampled stacks.

import { Prose, Section } from "../components/basics.jsx";
import { figureColumn, Table, textColumn, wideColumn } from "../components/Table.jsx";
import { capitalized, percent } from "../lib/format.js";
import { ProfileDetails, TimeSplit } from "./ProfileView.jsx";

const PLACE_COLUMNS = [
  wideColumn(
    "Place",
    (place) => place.where,
    (where) => <code>{where}</code>,
  ),
  textColumn("Threads", (place) => place.role),
  figureColumn("Share", (place) => place.share_pct, percent),
];

/** @param {{capture: Json}} props */
export const Capture = ({ capture: { trace, stacks, overturned } }) => (
  <>
    {trace && (
      <Section title="The trace">
        <p class="summary">{trace.profile?.verdict}</p>
        <p>
          <Prose text={trace.summary} />
        </p>
        {trace.profile && (
          <>
            <TimeSplit profile={trace.profile} />
            <details>
              <summary>Steps, operators and kernels</summary>
              <ProfileDetails profile={trace.profile} />
            </details>
          </>
        )}
      </Section>
    )}
    {stacks && (
      <Section title="Sampled stacks">
        <p>
          <Prose text={stacks.summary} />
        </p>
        {stacks.places.length > 0 && <Table name="Stacks" columns={PLACE_COLUMNS} rows={stacks.places} />}
      </Section>
    )}
    {overturned.length > 0 && (
      <Section title="Overturned by the trace" isBare>
        <ul class="notes">
          {overturned.map((/** @type {Json} */ finding) => (
            <li>
              <b>{capitalized(finding.title)}.</b> <Prose text={finding.summary} />
            </li>
          ))}
        </ul>
      </Section>
    )}
  </>
);

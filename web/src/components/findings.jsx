// The cards of findings and of hardware faults.

import { capitalized, counted } from "../lib/format.js";
import { findingLink, gpuLink, nodeLink, placeName, placeOf, workloadLink } from "../lib/places.js";
import { spanText } from "../lib/time.js";
import { Code, Prose, Section, ShowMore, shownCount } from "./basics.jsx";

/** @typedef {import("../lib/places.js").Places} Places */

const MAX_NAMED_GPUS = 8;
const MAX_NAMED_JOBS = 4;
/** @type {Record<string, string>} */
const CHECKS = { confirmed: "confirmed", found: "found in the trace", "not-shown": "not in the trace" };

/** @param {{ids: string[], places: Places}} props */
export const GpuLinks = ({ ids, places }) => (
  <>
    {ids.slice(0, MAX_NAMED_GPUS).map((id) => (
      <a key={id} class="chip" href={gpuLink(placeOf(places, id).node, placeOf(places, id).card)}>
        {placeName(places, id)}
      </a>
    ))}
    {ids.length > MAX_NAMED_GPUS && <span>and {counted(ids.length - MAX_NAMED_GPUS, "more GPU")}</span>}
  </>
);

/** @param {{finding: Json}} props */
function Owner({ finding: { owner, jobs } }) {
  if (!owner) return null;
  if (jobs.length === 1) {
    return (
      <a class="owner" href={workloadLink(jobs[0])}>
        {owner}
      </a>
    );
  }
  return (
    <>
      <span class="owner">{owner}</span>
      {jobs.slice(0, MAX_NAMED_JOBS).map((/** @type {string} */ job) => (
        <a key={job} class="chip" href={workloadLink(job)}>
          {job}
        </a>
      ))}
    </>
  );
}

/** Without `places` it has no links, as in a profile. @param {{finding: Json, places?: Places}} props */
export function FindingCard({ finding, places }) {
  const title = capitalized(finding.title);
  const isProblem = finding.severity !== "info";
  return (
    <article class={`card finding ${finding.severity}`}>
      <div class="card-head">
        <h3>{places ? <a href={findingLink(finding, places)}>{title}</a> : title}</h3>
        <span class="badge">{finding.severity}</span>
        {!finding.sure && <span class="badge unsure">not sure</span>}
        {finding.checked && <span class="badge unsure">{CHECKS[finding.checked] ?? finding.checked}</span>}
        <code class="id">{finding.id}</code>
      </div>
      <p class="meta">
        <Owner finding={finding} />
        {places && <GpuLinks ids={finding.gpus} places={places} />}
        {finding.server && <span>{finding.server}</span>}
        {finding.phase && <span>Phase: {finding.phase}</span>}
      </p>
      {finding.loss && <p class="loss">{capitalized(finding.loss)}.</p>}
      <p>
        <Prose text={finding.summary} />
      </p>
      {finding.where && !finding.view && (
        <p>
          <span class="dim">Where</span> <code>{finding.where}</code>
        </p>
      )}
      <p class="advice">
        <Prose text={finding.advice} />
      </p>
      {isProblem && (finding.confirm || finding.look_for) && (
        <details>
          <summary>How to confirm it</summary>
          <Code lines={finding.confirm ? [finding.confirm] : []} />
          <p>
            <Prose text={finding.look_for} />
          </p>
        </details>
      )}
      {finding.longest_case && <p class="dim">Longest case: {finding.longest_case}.</p>}
    </article>
  );
}

/** @param {{title: string, findings: Json[], places?: Places, otherwise?: string | null, aside?: Children}} props */
export function Findings({ title, findings, places, otherwise, aside }) {
  if (findings.length === 0 && !otherwise) return null;
  // What is only information must not push the rest of the view far down.
  const problems = findings.filter((finding) => finding.severity !== "info").length;
  const shown = shownCount(title, problems > 4 ? 8 : 4);
  return (
    <Section title={title} aside={aside} isBare>
      {findings.length === 0 && <p>{otherwise}</p>}
      <div class="cards">
        {findings.slice(0, shown).map((finding) => (
          <FindingCard
            key={[finding.id, finding.phase, finding.gpus[0]].join()}
            finding={finding}
            places={places}
          />
        ))}
      </div>
      <ShowMore name={title} shown={shown} count={findings.length} />
    </Section>
  );
}

/** @param {Json} fault */
export const toneOf = (fault) => (fault.status === "fail" ? "critical" : "warning");

/** @param {{title?: string, faults: Json[], places: Places}} props Single faults, or groups of one kind. */
export function Faults({ title = "Hardware health", faults, places }) {
  if (faults.length === 0) return null;
  const shown = shownCount(title, 6);
  return (
    <Section title={title} isBare>
      <div class="cards">
        {faults.slice(0, shown).map((fault) => {
          const ids = fault.gpus ?? (fault.gpu ? [fault.gpu] : []);
          return (
            <article class={`card ${toneOf(fault)}`}>
              <div class="card-head">
                <h3>{fault.label ?? fault.id}</h3>
                <span class="badge">{fault.status}</span>
                {!fault.active && <span class="badge unsure">cleared</span>}
              </div>
              <p class="meta">
                <GpuLinks ids={ids} places={places} />
                {ids.length === 0 && fault.node && (
                  <a class="chip" href={nodeLink(fault.node)}>
                    {fault.node}
                  </a>
                )}
                <span>{spanText(fault)}</span>
                {fault.times > 1 && <span>{counted(fault.times, "time")}</span>}
              </p>
              <p>
                <Prose text={fault.summary} />
              </p>
              <p class="advice">
                <Prose text={fault.action} />
              </p>
            </article>
          );
        })}
      </div>
      <ShowMore name={title} shown={shown} count={faults.length} />
    </Section>
  );
}

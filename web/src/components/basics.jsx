// The small parts of every view. Outside text only ever becomes a text node.

import { useEffect } from "preact/hooks";
import { address, adjust } from "../lib/address.js";
import { fixed } from "../lib/format.js";

/** A document's sentences, with what stands in backticks as code. @param {{text: string | null}} props */
export const Prose = ({ text }) => (
  <>{(text ?? "").split(/`([^`]+)`/).map((part, at) => (at % 2 ? <code>{part}</code> : part))}</>
);

/** @param {{title: string, tab?: string, above?: Children, children?: Children}} props `tab` names the browser's tab. */
export function Heading({ title, tab = title, above, children }) {
  useEffect(() => {
    document.title = `gpusol: ${tab}`;
  }, [tab]);
  return (
    <header class="heading">
      {above && <div class="above">{above}</div>}
      <h1>
        <Prose text={title} />
      </h1>
      {children}
    </header>
  );
}

/** A verdict of several sentences, whose first is the heading. @param {{text: string, tab: string, above: Children}} props */
export function VerdictHeading({ text, tab, above }) {
  const [first, ...rest] = text.split(/(?<=\.) (?=[A-Z0-9])/);
  return (
    <Heading title={first} tab={tab} above={above}>
      <p class="summary">{rest.length > 0 ? rest.join(" ") : null}</p>
    </Heading>
  );
}

/** @param {{title: string, aside?: Children, isBare?: boolean, children: Children}} props */
export const Section = ({ title, aside, isBare, children }) => (
  <section class={isBare ? "bare" : "panel"} aria-label={title}>
    <div class="section-head">
      <h2>{title}</h2>
      {aside}
    </div>
    {children}
  </section>
);

/** @typedef {{label: string, value: string, detail?: string, tone?: string}} Stat */

/** A row of large figures. @param {{stats: (Stat | false)[]}} props */
export const Stats = ({ stats }) => (
  <dl class="stats">
    {stats.map(
      (stat) =>
        stat && (
          <div class={stat.tone}>
            <dt>{stat.label}</dt>
            <dd>
              {stat.value} <small>{stat.detail}</small>
            </dd>
          </div>
        ),
    )}
  </dl>
);

/** @param {{facts: Json[]}} props Each with a title and a text. */
export const Facts = ({ facts }) => (
  <dl class="facts">
    {facts.map(({ title, text }, at) => (
      <>
        <dt>{title === facts[at - 1]?.title ? "" : title}</dt>
        <dd>
          <Prose text={text} />
        </dd>
      </>
    ))}
  </dl>
);

/** @param {{text: string | null | undefined, tone?: string}} props */
export const Callout = ({ text, tone = "warning" }) =>
  text ? (
    <p class={`callout ${tone}`} role={tone === "critical" ? "alert" : undefined}>
      <Prose text={text} />
    </p>
  ) : null;

/** Lines to copy. @param {{lines: (string | null)[]}} props */
export const Code = ({ lines }) => (lines.length > 0 ? <pre>{lines.join("\n")}</pre> : null);

/** How many of a long list's entries the address asks for. @param {string} name @param {number} usual */
export const shownCount = (name, usual) => Number(address()[`rows.${name}`]) || usual;

/** @param {{name: string, shown: number, count: number}} props */
export function ShowMore({ name, shown, count }) {
  if (count <= shown) return null;
  const next = Math.min(count, Math.max(shown * 5, 100));
  return (
    <p class="more">
      <span class="dim">
        {fixed(shown)} of {fixed(count)} are shown.
      </span>
      <button type="button" onClick={() => adjust({ [`rows.${name}`]: next })}>
        {next === count ? `Show all ${fixed(count)}` : `Show ${fixed(next)}`}
      </button>
    </p>
  );
}

/** What a document left out, could not check, or assumed. @param {{of: Json, without?: string[]}} props */
export function Notes({ of: { notes = [], warnings = [], not_checked = [] }, without = [] }) {
  const byReason = new Map();
  for (const { id, reason } of not_checked) byReason.set(reason, new Set(byReason.get(reason)).add(id));
  const lines = [
    ...notes
      .filter((/** @type {Json} */ note) => !without.includes(note.id))
      .map((/** @type {Json} */ note) => note.message),
    ...warnings.map(
      (/** @type {Json} */ one) => `Left out of ${one.source}: ${fixed(one.count)} × ${one.message}.`,
    ),
  ];
  if (lines.length === 0 && byReason.size === 0) return null;
  const unchecked = new Set(not_checked.map((/** @type {Json} */ entry) => entry.id));
  return (
    <Section title="Notes" isBare>
      <ul class="notes">
        {lines.map((line) => (
          <li>
            <Prose text={line} />
          </li>
        ))}
      </ul>
      {byReason.size > 0 && (
        <details>
          <summary>Not checked: {[...unchecked].join(", ")}</summary>
          <ul class="notes">
            {Array.from(byReason, ([reason, ids]) => (
              <li>
                <Prose text={`${[...ids].join(", ")}: ${reason}.`} />
              </li>
            ))}
          </ul>
        </details>
      )}
    </Section>
  );
}

/** @param {{label: string, value: string, options: string[][], onChange: (value: string) => void, isLabelHidden?: boolean}} props */
export const Select = ({ label, value, options, onChange, isLabelHidden }) => (
  <label class="field">
    {!isLabelHidden && <span>{label}</span>}
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {options.map(([own, text]) => (
        <option key={own} value={own}>
          {text}
        </option>
      ))}
    </select>
  </label>
);

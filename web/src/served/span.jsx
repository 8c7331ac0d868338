// The span of time that a served view is about.

import { address, changedLink, go } from "../lib/address.js";
import { capitalized } from "../lib/format.js";
import { secondsOf, secondsOfWallTime, wallTime, zone } from "../lib/time.js";

/** @type {Record<string, string>} */
const RANGES = { hour: "-1h", day: "-1d", week: "-7d", month: "-30d", quarter: "-91d", year: "-365d" };

/** @typedef {{range: string | null, query: Query, isMoving: boolean}} ChosenSpan */

/** A file opens on all that it holds. @param {Json} about @param {string} usual @returns {ChosenSpan} */
export function chosenSpan(about, usual) {
  const { from, to, range = about.first ? "all" : usual } = address();
  if (from) return { range: null, query: { from, to: to ?? "now" }, isMoving: !to };
  const start = range === "all" ? about.first : RANGES[range];
  return { range, query: { from: start ?? RANGES[usual], to: "now" }, isMoving: true };
}

/** @param {SubmitEvent} event */
function goToTypedSpan(event) {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.currentTarget);
  const [from, to] = Array.from(new FormData(form).values(), (wall) => secondsOfWallTime(String(wall)));
  form.closest("details")?.removeAttribute("open");
  go({ range: null, from, to });
}

/** @param {{about: Json, chosen: string | null, ranges: string[], shown?: Json}} props `shown` is the document in view. */
export function SpanPicker({ about, chosen, ranges, shown }) {
  /** @param {string | null | undefined} time */
  const typed = (time) => {
    const seconds = secondsOf(time ?? about.now);
    return Number.isFinite(seconds) ? wallTime(seconds).slice(0, 16).replace(" ", "T") : "";
  };
  const [from, to] = [typed(address().from ?? shown?.from), typed(address().to ?? shown?.to)];
  return (
    <div class="span-picker">
      <nav class="buttons" aria-label="Span">
        {[...ranges, ...(about.first ? ["all"] : [])].map((range) => (
          <a
            key={range}
            href={changedLink({ range, from: null, to: null })}
            aria-current={range === chosen || undefined}
          >
            {capitalized(range)}
          </a>
        ))}
      </nav>
      <details>
        <summary>Dates</summary>
        <form class="panel controls" onSubmit={goToTypedSpan}>
          <label class="field">
            <span>From, in {zone()}</span>
            <input key={address().from} name="from" type="datetime-local" defaultValue={from} required />
          </label>
          <label class="field">
            <span>To</span>
            <input key={address().to} name="to" type="datetime-local" defaultValue={to} required />
          </label>
          <button type="submit">Show</button>
        </form>
      </details>
    </div>
  );
}

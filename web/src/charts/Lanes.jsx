// Phases, jobs and findings on the time axis of the charts below them.

import { ShowMore, shownCount } from "../components/basics.jsx";
import { spanWords } from "../lib/time.js";

/** @typedef {{tone: string, label?: string, span: Span}} Stretch */
/** @typedef {{label: string, detail?: string, link?: string, stretches: Stretch[]}} Lane */

/** @param {{lanes: Lane[], span: Span, isDated: boolean}} props */
export function Lanes({ lanes, span: [from, to], isDated }) {
  /** @param {number} time */
  const share = (time) => (100 * (Math.min(Math.max(time, from), to) - from)) / (to - from);
  /** @param {Stretch} stretch */
  const isInView = ({ span }) => span[1] >= from && span[0] <= to;
  const inView = lanes.filter((lane) => lane.stretches.some(isInView));
  const shown = shownCount("lanes", 5);
  return (
    <div class="lanes">
      {inView.slice(0, shown).map(({ label, detail, link, stretches }) => (
        <div class="lane">
          <div class="lane-name">
            {link ? <a href={link}>{label}</a> : label} <span class="dim">{detail}</span>
          </div>
          <div class="lane-track">
            {stretches.filter(isInView).map(({ tone, label: own, span }) => (
              <i
                class={tone}
                title={`${own ?? label}: ${spanWords(span, isDated)}`}
                style={{ left: `${share(span[0])}%`, width: `${share(span[1]) - share(span[0])}%` }}
              >
                {own && <span>{own}</span>}
              </i>
            ))}
          </div>
        </div>
      ))}
      <ShowMore name="lanes" shown={shown} count={inView.length} />
    </div>
  );
}

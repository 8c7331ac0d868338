// Zooming and moving by links, for the keyboard and the back button.

import { changedLink } from "../lib/address.js";

/** The address of a span, within what there is. @param {Span} span @param {Span} bounds @returns {Query} */
export function spanQuery([from, to], [first, last]) {
  const length = Math.min(Math.max(to - from, 2), last - first);
  const start = Math.max(first, Math.min(from, last - length));
  return { range: null, from: Math.floor(start), to: Math.ceil(start + length) };
}

/** @param {{span: Span, bounds: Span}} props */
export function ZoomLinks({ span: [from, to], bounds }) {
  const quarter = (to - from) / 4;
  /** @type {[string, number, number][]} */
  const moves = [
    ["Earlier", -2, -2],
    ["Later", 2, 2],
    ["Zoom in", 1, -1],
    ["Zoom out", -2, 2],
  ];
  return (
    <nav class="buttons" aria-label="Zoom">
      {moves.map(([label, start, end]) => (
        <a key={label} href={changedLink(spanQuery([from + start * quarter, to + end * quarter], bounds))}>
          {label}
        </a>
      ))}
    </nav>
  );
}

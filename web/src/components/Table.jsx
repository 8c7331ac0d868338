// A table that sorts by any column. On a phone each row becomes a card, so that no column is off the screen.

import { address, adjust } from "../lib/address.js";
import { byName, DASH } from "../lib/format.js";
import { ShowMore, shownCount } from "./basics.jsx";

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Json) => any} value What it sorts by. A column in which no row has one is left out.
 * @property {(value: any, row: Json) => Children} [show]
 * @property {"figure" | "text" | "wide" | "bar"} [kind]
 */

/** @param {Column["kind"]} kind @returns {(title: string, value: Column["value"], show?: Column["show"]) => Column} */
const columnOf = (kind) => (title, value, show) => ({ title, value, show, kind });

export const figureColumn = columnOf("figure");
export const textColumn = columnOf("text");
/** For text that may take several lines. */
export const wideColumn = columnOf("wide");
export const barColumn = columnOf("bar");

/** @param {unknown} value */
const isMissing = (value) => value === null || value === undefined;

/** Missing values come last either way. @param {Json[]} rows @param {Column} column @param {boolean} isDescending */
function sorted(rows, { value }, isDescending) {
  return rows.toSorted((one, other) => {
    const [a, b] = [value(one), value(other)];
    if (isMissing(a) || isMissing(b)) return Number(isMissing(a)) - Number(isMissing(b));
    return (typeof a === "number" ? a - b : byName(a, b)) * (isDescending ? -1 : 1);
  });
}

/** @param {{name: string, columns: (Column | false)[], rows: Json[], usualCount?: number,
 *   detailOf?: (row: Json) => Children}} props `detailOf` gives a line under each row. */
export function Table({ name, columns, rows, usualCount = 25, detailOf }) {
  const filled = columns.flatMap((column) =>
    column && rows.some((row) => !isMissing(column.value(row))) ? [column] : [],
  );
  const order = address()[`sort.${name}`] ?? "";
  const isDescending = order.startsWith("-");
  const by = filled.find(({ title }) => title === order.replace(/^-/, ""));
  const shown = shownCount(name, usualCount);
  /** @param {Column} column */
  const sortBy = (column) => {
    const descends = column === by ? !isDescending : column.kind === "figure" || column.kind === "bar";
    adjust({ [`sort.${name}`]: (descends ? "-" : "") + column.title });
  };
  const direction = isDescending ? "descending" : "ascending";
  return (
    <>
      <table class="table" aria-label={name}>
        <thead>
          <tr>
            {filled.map((column) => (
              <th key={column.title} class={column.kind} aria-sort={column === by ? direction : undefined}>
                <button type="button" onClick={() => sortBy(column)}>
                  {column.title}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {(by ? sorted(rows, by, isDescending) : rows).slice(0, shown).map((row) => (
            <>
              <tr>
                {filled.map(({ title, value, show, kind }) => (
                  <td key={title} class={kind} data-title={title}>
                    {isMissing(value(row)) ? DASH : (show?.(value(row), row) ?? value(row))}
                  </td>
                ))}
              </tr>
              {detailOf && (
                <tr class="detail">
                  <td colSpan={filled.length}>{detailOf(row)}</td>
                </tr>
              )}
            </>
          ))}{" "}
        </tbody>
      </table>
      <ShowMore name={name} shown={shown} count={rows.length} />
    </>
  );
}

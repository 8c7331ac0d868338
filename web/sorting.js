// Sorts a table by the column whose heading is clicked, and the other way at the next click.

/** @param {HTMLTableElement} table @param {HTMLTableCellElement} heading */
function sortBy(table, heading) {
  const body = table.tBodies[0];
  const cell = (/** @type {HTMLTableRowElement} */ row) => row.cells[heading.cellIndex];
  const rows = [...body.rows];
  const hasFigures = rows.some((row) => cell(row).dataset.order !== undefined);
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : hasFigures;
  const figure = (/** @type {HTMLTableRowElement} */ row) => Number(cell(row).dataset.order ?? -1);
  const text = (/** @type {HTMLTableRowElement} */ row) => cell(row).textContent ?? "";
  rows.sort((a, b) => (hasFigures ? figure(a) - figure(b) : text(a).localeCompare(text(b))));
  body.append(...(descending ? rows.reverse() : rows));
  for (const other of table.querySelectorAll("th")) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
}

for (const table of document.querySelectorAll("table")) {
  for (const heading of table.querySelectorAll("th"))
    heading.addEventListener("click", () => sortBy(table, heading));
}

export {};

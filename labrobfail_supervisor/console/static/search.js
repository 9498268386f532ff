// A page that filters, lists and exports a cell's incidents or runs.

import { cellPath, get } from "./api.js";
import { filledIn, onSubmit, options, sentence, setText, table } from "./dom.js";

const PAGE = 50;
const lastFilters = {};

/** The days are the browser's, and the last is included. */
function query({ since, until, ...others }) {
  const midnight = (day, later) => {
    const time = new Date(`${day}T00:00`);
    time.setDate(time.getDate() + later);
    return time.toJSON() ?? day;
  };
  return new URLSearchParams({ ...others, ...(since && { since: midnight(since, 0) }), ...(until && { until: midnight(until, 1) }) });
}

/** `what` is the route. `row` is given the cell and one of what is found, and `searched` the cell. */
export function offerSearch({ filters, csv, found, older }, cells, { what, choices, headings, row, searched = () => {} }) {
  for (const [name, pairs] of Object.entries(choices)) options(filters.elements[name], [["", "Any"], ...pairs]);
  options(filters.elements.cell, cells.map((cell) => [cell.name, cell.title]));
  for (const [name, value] of Object.entries(lastFilters[what] ?? {})) filters.elements[name].value = value;
  let latest;

  function linkExport() {
    const { cell, ...wanted } = filledIn(filters);
    csv.href = `${cellPath(cell)}/${what}.csv?${query(wanted)}`;
  }

  async function search(known) {
    const [{ cell, ...wanted }, turn] = [lastFilters[what], (latest = {})];
    const output = filters.querySelector("output");
    try {
      const paging = { limit: PAGE, ...(known.length && { before: known.at(-1).id }) };
      const page = await get(`${cellPath(cell)}/${what}?${query({ ...wanted, ...paging })}`);
      if (turn !== latest) return;
      const all = [...known, ...page];
      found.replaceChildren(table(headings, all.map((each) => row(cell, each)), "Nothing matches."));
      older.hidden = page.length < PAGE;
      older.onclick = () => search(all);
      setText(output, "");
    } catch (error) {
      setText(output, sentence(error.message));
      found.replaceChildren();
    }
    searched(cell);
  }

  onSubmit(filters, (fields) => {
    lastFilters[what] = fields;
    search([]);
  });
  linkExport();
  filters.addEventListener("input", linkExport);
  filters.addEventListener("change", (event) => event.target.name === "text" || filters.requestSubmit());
  // The list then shows what was exported.
  csv.addEventListener("click", () => filters.requestSubmit());
  queueMicrotask(() => filters.requestSubmit());
}

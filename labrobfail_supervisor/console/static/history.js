// The journal's pages: the history, and one incident.

import { Alert, graded, severityOptions } from "./alert.js";
import { cellPath, get, incidentLink, incidentPath, session } from "./api.js";
import { clock, fromTemplate, make, onSubmit, options, pause, sentence, setText, spaced, table } from "./dom.js";

const PAGE = 50;
const HEADINGS = ["When", "How bad", "What", "Step", "Mode", "Label"];
let lastFilters = {};

const named = (...names) => names.map((name) => [name, sentence(spaced(name))]);
const describeNote = ({ what, detail, refusal }) =>
  [sentence(spaced(what)), detail].filter(Boolean).join(": ") + (refusal ? ` (refused: ${refusal})` : "");

/** The days are the browser's, and the last is included. */
function query({ since, until, ...others }) {
  const midnight = (day, later) => {
    const time = new Date(`${day}T00:00`);
    time.setDate(time.getDate() + later);
    return time.toISOString();
  };
  return new URLSearchParams({ ...others, ...(since && { since: midnight(since, 0) }), ...(until && { until: midnight(until, 1) }) });
}

export function historyPage(cells) {
  const { root, filters, csv, incidents, older, actions } = fromTemplate("history");
  const choices = {
    severity: severityOptions(),
    type: Object.entries(session.types),
    kind: named("failure", "stop", "hold", "unsure", "lost_contact", "missed"),
    mode: named("enforce", "shadow", "maintenance"),
    label: named("confirmed", "false_alarm", "missed", "none"),
  };
  for (const [name, pairs] of Object.entries(choices)) options(filters.elements[name], [["", "Any"], ...pairs]);
  options(filters.elements.cell, cells.map((cell) => [cell.name, cell.title]));
  for (const [name, value] of Object.entries(lastFilters)) filters.elements[name].value = value;
  let latest;

  async function search(known) {
    const [{ cell, ...wanted }, turn] = [lastFilters, (latest = {})];
    const output = filters.querySelector("output");
    csv.href = `${cellPath(cell)}/incidents.csv?${query(wanted)}`;
    try {
      const paging = { limit: PAGE, ...(known.length && { before: known.at(-1).id }) };
      const page = await get(`${cellPath(cell)}/incidents?${query({ ...wanted, ...paging })}`);
      const done = await get(`${cellPath(cell)}/actions`);
      if (turn !== latest) return;
      const found = [...known, ...page];
      const link = (id, text) => make("a", { href: incidentLink(cell, id) }, text);
      const row = (it) => [clock(it.opened_at), graded(it), link(it.id, it.headline), it.step_id, it.mode, spaced(it.label?.judgement)];
      incidents.replaceChildren(found.length ? table(HEADINGS, found.map(row)) : "No incident matches.");
      older.hidden = page.length < PAGE;
      older.onclick = () => search(found);
      const line = (it) => [clock(it.at), it.by || "unnamed", describeNote(it), it.incident ? link(it.incident, `${it.incident}`) : ""];
      actions.replaceChildren(table(["When", "Who", "What", "Incident"], done.map(line)));
      setText(output, "");
    } catch (error) {
      setText(output, sentence(error.message));
      for (const stale of [incidents, actions]) stale.replaceChildren();
    }
  }

  onSubmit(filters, (fields) => {
    lastFilters = fields;
    search([]);
  });
  filters.addEventListener("change", (event) => event.target.name === "text" || filters.requestSubmit());
  queueMicrotask(() => filters.requestSubmit());
  return root;
}

export function incidentPage(cells, cell, id) {
  const [timeline, output] = [make("div", { class: "card" }), make("output", { role: "status" })];
  const alert = new Alert(cell, id, load);
  const root = make("section", {}, make("h1", {}, `Incident ${id}`), output, alert.parts.root, make("h2", {}, "Timeline"), timeline);
  alert.parts.root.hidden = true;
  let lines = 0;

  async function load() {
    try {
      const incident = await get(incidentPath(cell, id));
      alert.parts.root.hidden = false;
      alert.show(incident);
      const rows = incident.timeline.map((it) => [clock(it.at), it.by === null ? "supervisor" : it.by || "unnamed", describeNote(it)]);
      if (lines !== (lines = rows.length)) timeline.replaceChildren(table(["When", "Who", "What"], rows));
      const stopped = incident.stage && !incident.ended_at;
      const link = make("a", { href: `#live/${encodeURIComponent(cell)}` }, "The cell is stopped. Go to it to lift the stop.");
      if (!stopped || !output.firstElementChild) output.replaceChildren(stopped ? link : "");
    } catch (error) {
      setText(output, sentence(error.message));
    }
  }

  (async () => {
    do await load().then(() => pause(1000));
    while (root.isConnected);
  })();
  return root;
}

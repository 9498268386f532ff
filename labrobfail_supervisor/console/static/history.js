// The journal's pages for incidents: the history, and one incident.

import { Alert, graded, severityOptions } from "./alert.js";
import { cellPath, get, incidentLink, incidentPath, session, states } from "./api.js";
import { clock, fromTemplate, make, named, sentence, setText, spaced, table, whileShown } from "./dom.js";
import { offerSearch } from "./search.js";

const describeNote = ({ what, detail, refusal }) =>
  [sentence(spaced(what === "approve" ? "correction" : what)), detail].filter(Boolean).join(": ") + (refusal ? ` (refused: ${refusal})` : "");
const link = (cell, id, text) => make("a", { href: incidentLink(cell, id) }, text);

export function historyPage(cells) {
  const parts = fromTemplate("history");
  offerSearch(parts, cells, {
    what: "incidents",
    choices: {
      severity: severityOptions(),
      type: Object.entries(session.types),
      kind: named("failure", "stop", "hold", "unsure", "lost_contact", "missed"),
      mode: named("enforce", "shadow", "maintenance"),
      label: named("confirmed", "false_alarm", "missed", "withdrawn", "none"),
    },
    headings: ["When", "How bad", "What", "Run", "Step", "Mode", "Label"],
    row: (cell, it) => [clock(it.onset_at), graded(it), link(cell, it.id, it.headline), it.run_id, it.step_id, it.mode, spaced(it.label?.judgement)],
    async searched(cell) {
      const line = (it) => [clock(it.at), it.by || "unnamed", describeNote(it), it.incident ? link(cell, it.incident, `${it.incident}`) : ""];
      const done = await get(`${cellPath(cell)}/actions`).catch(() => null);
      parts.actions.replaceChildren(done ? table(["When", "Who", "What", "Incident"], done.map(line)) : "");
    },
  });
  return parts.root;
}

export function incidentPage(cells, cell, id) {
  const [timeline, output] = [make("div", { class: "card" }), make("output", { role: "status" })];
  const alert = new Alert(cell, id, load);
  const heading = make("h1", {}, `Incident ${id} in ${states.get(cell)?.title ?? cell}`);
  const root = make("section", {}, heading, output, alert.parts.root, make("h2", {}, "Timeline"), timeline);
  alert.parts.root.hidden = true;
  let lines = 0;

  async function load() {
    try {
      const incident = await get(incidentPath(cell, id));
      alert.parts.root.hidden = false;
      alert.show(incident);
      const rows = incident.timeline.map((it) => [clock(it.at), it.by === null ? "" : it.by || "unnamed", describeNote(it)]);
      if (lines !== (lines = rows.length)) timeline.replaceChildren(table(["When", "Who", "What"], rows));
      const stopped = incident.stage && !incident.ended_at;
      const onward = make("a", { href: `#live/${encodeURIComponent(cell)}` }, "The cell is stopped. Go to it to lift the stop.");
      if (!stopped || !output.firstElementChild) output.replaceChildren(stopped ? onward : "");
    } catch (error) {
      setText(output, sentence(error.message));
    }
  }

  whileShown(root, load);
  return root;
}

// One incident: what happened, what to do, and what the operator says of it.

import { act, incidentPath, serverNow, session } from "./api.js";
import { Clip } from "./clip.js";
import { clock, fromTemplate, list, make, onSubmit, options, sentence, setText, spaced, span } from "./dom.js";

export const SIGNS = { minor: "ⓘ", recoverable: "△", critical: "▲", catastrophic: "▲▲" };
export const graded = (incident) => `${SIGNS[incident.severity]} ${sentence(incident.severity)}`;
export const severityOptions = () =>
  Object.entries(session.severities).map(([name, meaning]) => [name, `${sentence(name)}: ${meaning}`]);

export class Alert {
  /** `changed` is called after the operator has written to it. */
  constructor(cell, id, changed = () => {}) {
    const path = incidentPath(cell, id);
    const { label, report, file, more } = (this.parts = fromTemplate("alert"));
    this.id = id;
    this.clip = new Clip(this.parts, path);
    report.href = `${path}/report`;
    file.href = `${path}/clip.mcap`;
    options(label.elements.type, [["", "As the supervisor says"], ...Object.entries(session.types)]);
    options(label.elements.severity, [["", "As the supervisor says"], ...severityOptions()]);
    // Enter in a field would press the form's first button, which is not what was meant.
    more.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
    });
    onSubmit(label, async (fields, pressed, output) => {
      const [route, body] = pressed === "acknowledge" ? [pressed, {}] : ["label", { ...fields, label: pressed }];
      if (await act(`${path}/${route}`, body, output)) changed();
      else if (pressed === "confirmed") more.open = true;
    });
  }

  /** A stop that can be lifted from this page is acknowledged there, and not here. */
  show(incident, withRecovery = false) {
    const { root, severity, headline, when, facts, label, judged } = this.parts;
    root.dataset.severity = incident.severity;
    root.dataset.id = incident.id;
    setText(severity, `${graded(incident)}: ${incident.how_bad}`);
    setText(headline, incident.headline);
    const step = incident.step_id ? ` in step ${incident.step_id}` : "";
    const over = incident.ended_at && incident.kind !== "missed" ? ` Over since ${clock(incident.ended_at)}.` : "";
    const seen = incident.acknowledged_by ? ` Acknowledged by ${incident.acknowledged_by}.` : "";
    when.setAttribute("aria-live", "off");
    setText(when, `${clock(incident.onset_at)}, ${span(serverNow() - incident.onset_at)} ago${step}.${over}${seen}`);
    const rows = [
      ["What was done", [incident.did]],
      ["Do now", incident.to_do, "do"],
      ["Affected", incident.affected],
      ["Still running", incident.running],
      ["Why", incident.why],
    ];
    list(facts, rows.filter(([, lines]) => lines.length), ([name, lines, kind = ""]) => [
      make("dt", { class: kind }, name),
      make("dd", { class: kind }, ...lines.map((line) => make("p", {}, line))),
    ]);
    const acknowledge = label.querySelector("[value=acknowledge]");
    acknowledge.hidden = Boolean(incident.acknowledged_at) || withRecovery;
    const { judgement, by, note } = incident.label ?? {};
    setText(judged, judgement ? `Labelled ${spaced(judgement)} by ${by}${note ? `: ${note}` : "."}` : "Was it right?");
    this.clip.show(incident);
  }
}

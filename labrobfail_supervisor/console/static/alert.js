// One incident: what happened, what to do, and what the operator says of it.

import { act, incidentPath, runLink, serverNow, session } from "./api.js";
import { IncidentClip } from "./clip.js";
import { clock, facts, fromTemplate, onSubmit, options, sentence, setText, spaced, span } from "./dom.js";

export const SIGNS = { minor: "○", recoverable: "△", critical: "▲", catastrophic: "▲▲" };
export const graded = (incident) => `${SIGNS[incident.severity]} ${sentence(incident.severity)}`;
export const severityOptions = () =>
  Object.entries(session.severities).map(([name, meaning]) => [name, `${sentence(name)}: ${meaning}`]);

export class Alert {
  /** `changed` is called after the operator has written to it. */
  constructor(cell, id, changed = () => {}) {
    const path = incidentPath(cell, id);
    const { label, report, file, more } = (this.parts = fromTemplate("alert"));
    Object.assign(this, { cell, id, edited: new Set() });
    this.clip = new IncidentClip(this.parts, path);
    report.href = `${path}/report`;
    file.href = `${path}/clip.mcap`;
    options(label.elements.type, [["", "As the supervisor says"], ...Object.entries(session.types)]);
    options(label.elements.severity, [["", "As the supervisor says"], ...severityOptions()]);
    // Enter in a field would press the form's first button, which is not what was meant.
    more.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
    });
    more.addEventListener("input", (event) => this.edited.add(event.target));
    onSubmit(label, async (_, pressed, output) => {
      // Only what was changed here is sent, so that the rest of an earlier label stays.
      const details = [...this.edited].map((it) => [it.name, it.matches("select") ? it.value || null : it.value]);
      const labels = !["acknowledge", "withdraw"].includes(pressed);
      const body = labels ? { ...Object.fromEntries(details), label: pressed } : {};
      if (await act(`${path}/${labels ? "label" : pressed}`, body, output)) {
        if (labels) this.edited.clear();
        changed();
      } else if (pressed === "confirmed") more.open = true;
    });
  }

  /** A stop that can be lifted from this page is acknowledged there, and not here. */
  show(incident, withRecovery = false) {
    const { root, severity, headline, when, label, question, run } = this.parts;
    root.dataset.severity = incident.severity;
    root.dataset.id = incident.id;
    setText(severity, `${graded(incident)}: ${incident.how_bad}`);
    setText(headline, incident.headline);
    const step = incident.step_id ? ` in step ${incident.step_id}` : "";
    const over = incident.ended_at && incident.kind !== "missed" ? ` Over since ${clock(incident.ended_at)}.` : "";
    const seen = incident.acknowledged_by ? ` Acknowledged by ${incident.acknowledged_by}.` : "";
    when.setAttribute("aria-live", "off");
    setText(when, `${clock(incident.onset_at)}, ${span(serverNow() - incident.onset_at)} ago${step}.${over}${seen}`);
    facts(this.parts.facts, [
      [incident.ended_at ? "Instructions" : "Do now", incident.to_do, "do"],
      ["What was done", [incident.did]],
      ["Affected", incident.affected],
      [incident.ended_at ? "Running then" : "Still running", incident.running],
      ["Why", incident.why],
      ["Label", labelLines(incident.label)],
    ]);
    const [button, reported] = [(value) => label.querySelector(`[value=${value}]`), incident.kind === "missed"];
    button("acknowledge").hidden = Boolean(incident.acknowledged_at) || withRecovery;
    button("false_alarm").hidden = reported;
    button("withdraw").hidden = !reported || incident.label?.judgement === "withdrawn";
    setText(question, reported ? "" : "Was it right?");
    run.hidden = !incident.run;
    run.href = runLink(this.cell, incident.run);
    this.fillIn(incident.label);
    this.clip.show(incident);
  }

  fillIn(label) {
    if (!label || label.at === this.labelled_at) return;
    this.labelled_at = label.at;
    for (const field of this.parts.more.querySelectorAll("[name]")) {
      if (!this.edited.has(field)) field.value = label[field.name] ?? "";
    }
  }
}

function labelLines(label) {
  if (!label) return [];
  return [
    `Labelled ${spaced(label.judgement)} by ${label.by}.`,
    [session.types[label.type], label.severity].filter(Boolean).join("; "),
    label.correction && `The arm should have done: ${label.correction}`,
    label.note && `Note: ${label.note}`,
  ];
}

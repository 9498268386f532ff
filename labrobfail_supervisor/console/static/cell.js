// One cell on the live page.

import { Alert, graded, severityOptions } from "./alert.js";
import { act, cellPath, incidentLink, session, tell } from "./api.js";
import { clock, fromTemplate, list, make, onSubmit, options, sentence, setText } from "./dom.js";
import { Recovery } from "./recovery.js";
import { RunCard } from "./run_card.js";
import { Simulator } from "./simulator.js";
import { Views } from "./views.js";

const HEALTH_SIGNS = { ok: "✓", warn: "△", error: "✗" };
const PART_NAMES = { sync: "camera timing", links: "stop calls and messages", shadow: "shadow mode" };

export class Cell {
  constructor(name) {
    const path = cellPath(name);
    const { proposal, missed, maintenance } = (this.parts = fromTemplate("cell"));
    Object.assign(this, { name, alert: null });
    this.panels = [Recovery, RunCard, Simulator, Views].map((Panel) => new Panel(name, this.parts));
    onSubmit(proposal, (_, pressed, output) => {
      act(`${path}/approve`, { correction_id: this.cell.proposal?.id ?? "", approved: pressed === "yes" }, output);
    });
    options(missed.elements.type, [["", "Choose…"], ...Object.entries(session.types)]);
    options(missed.elements.severity, severityOptions());
    missed.elements.severity.value = "critical";
    onSubmit(missed, async (fields, _, output) => {
      const answer = await act(`${path}/missed`, fields, output);
      if (!answer) return;
      output.append(make("a", { href: incidentLink(name, answer.id) }, `Recorded as incident ${answer.id}.`));
      missed.elements.type.value = missed.elements.note.value = "";
    });
    onSubmit(this.parts.overridden, (_, __, output) => act(`${path}/mode`, { mode: "enforce" }, output));
    onSubmit(maintenance, (_, mode, output) => act(`${path}/mode`, { mode }, output));
  }

  show(cell) {
    const { title, proposal, proposalText, deadline, maintenance } = this.parts;
    if (cell.proposal?.id !== this.cell?.proposal?.id) tell(proposal.querySelector("output"), "");
    if (cell.mode !== this.cell?.mode) tell(maintenance.querySelector("output"), "");
    this.cell = cell;
    setText(title, cell.title);
    proposal.hidden = !cell.proposal;
    setText(proposalText, cell.proposal?.text ?? "");
    setText(deadline, cell.stops_in_s === null ? "" : `With no answer in ${cell.stops_in_s} s, the arm is stopped.`);
    const override = cell.mode === "enforce" && cell.health.find((each) => each.part === "override");
    this.parts.overridden.hidden = !override;
    setText(this.parts.overriddenText, override ? `${override.message}.` : "");
    const [button, within] = [maintenance.firstElementChild, cell.mode === "maintenance"];
    button.value = within ? "enforce" : "maintenance";
    setText(button, `${within ? "Leave" : "Enter"} maintenance mode`);
    for (const panel of this.panels) panel.show(cell);
    this.showAlerts(cell);
    this.showProtocol(cell);
    this.showHealth(cell);
  }

  showAlerts(cell) {
    const { alert, earlier } = this.parts;
    // The main card is for the present: what is still open, or else is of the latest run or came since.
    const latestRun_at = cell.run?.started_at ?? 0;
    const first = cell.alerts.find((each) => !each.ended_at || Math.max(each.opened_at, each.onset_at) >= latestRun_at);
    const others = cell.alerts.filter((each) => each !== first);
    if (first?.id !== this.alert?.id) {
      this.alert = first && new Alert(this.name, first.id);
      alert.replaceChildren(...(first ? [this.alert.parts.root] : []));
    }
    this.alert?.show(first, Boolean(cell.stop && cell.state === "stopped" && first.stage && !first.ended_at));
    earlier.hidden = !others.length;
    const when = (each) => `${clock(each.onset_at)}${each.ended_at ? ", over, and not yet acknowledged" : ""}`;
    const lines = others.map((each) => [each.id, `${graded(each)}: ${each.headline}`, when(each)]);
    list(earlier, lines, ([id, text, time]) =>
      make("li", {}, make("a", { href: incidentLink(this.name, id) }, text), ` ${time}`),
    );
  }

  showProtocol(cell) {
    const current = cell.steps.findIndex((step) => step.id === cell.step_id);
    const unlisted = cell.step_id && current < 0 ? [{ id: cell.step_id, now: true }] : [];
    const steps = [...cell.steps.map((step, n) => ({ ...step, now: n === current, past: n < current })), ...unlisted];
    setText(this.parts.protocol, cell.protocol ? `Protocol: ${cell.protocol}` : "No protocol is known");
    list(this.parts.steps, steps, ({ id, description, irreversible, now, past }) => {
      const marks = now ? { "aria-current": "step" } : { class: past ? "quiet" : "" };
      const notes = [description, irreversible && "cannot be undone"].filter(Boolean).join("; ");
      return make("li", marks, `${id}${notes && ` (${notes})`}${now ? " ◀ now" : ""}`);
    });
  }

  showHealth(cell) {
    list(this.parts.health, cell.health, ({ part, level, message }) => {
      const name = make("b", {}, sentence(PART_NAMES[part] ?? part));
      return make("li", { "data-level": level }, `${HEALTH_SIGNS[level]} `, name, ` ${message}`);
    });
  }
}

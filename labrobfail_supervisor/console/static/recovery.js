// Lifting a stop. The server says which step comes next, and which others it would accept.

import { act, cellPath, incidentPath, tell } from "./api.js";
import { list, make, onSubmit, pause, setText } from "./dom.js";

const ACTS = {
  acknowledge: ["Acknowledge", "acknowledge", {}],
  reset: ["Reset", "reset", {}],
  continue: ["Resume", "resume", { action: "continue" }],
  lift: ["Lift the stop", "resume", { action: "continue" }],
  redo: ["Redo the step", "resume", { action: "redo" }],
  abort: ["Abort the run", "resume", { action: "abort" }],
  leave_maintenance: ["Maintenance is done", "mode", { mode: "enforce" }],
};
const STAGES = { latched: 1, acknowledged: 2, reset: 3 };
// A button that has only just come under a finger is not the one that was meant.
const NEW_FOR_MS = 400;

export class Recovery {
  constructor(name, parts) {
    Object.assign(this, { path: cellPath(name), parts });
    onSubmit(parts.override, async ({ reason, minutes }, _, output) => {
      const alert = this.cell.alerts.find((each) => each.stage && !each.ended_at && each.kind === "failure");
      const done = await act(`${this.path}/reset`, { reason, override_s: 60 * minutes }, output);
      if (done && alert) {
        const note = [alert.label?.note, reason].filter(Boolean).join("; ").slice(-1000);
        await act(`${incidentPath(name, alert.id)}/label`, { label: "false_alarm", note }, output);
      }
    });
  }

  button(action, isNext) {
    const [words, route, body] = ACTS[action];
    const button = make("button", { class: isNext ? "next" : "", disabled: "" }, words);
    button.addEventListener("click", () => act(`${this.path}/${route}`, body, this.parts.refusal));
    pause(NEW_FOR_MS).then(() => (button.disabled = false));
    return button;
  }

  show(cell) {
    const { recovery, stage, advice, choices, refusal, override } = this.parts;
    const { stop, next_step: next } = cell;
    if (next?.action !== this.cell?.next_step?.action) tell(refusal, "");
    this.cell = cell;
    recovery.hidden = !next;
    if (!next) {
      tell(override.querySelector("output"), "");
      override.reset();
      override.parentElement.open = false;
      return list(choices, [], () => []);
    }
    const rest = stop.at_rest ? "The arm is at rest." : "The arm is not yet seen to be still.";
    setText(stage, `Step ${STAGES[stop.stage]} of 3. ${rest}${stop.aborted ? " The run is aborted." : ""}`);
    setText(advice, next.text);
    override.parentElement.hidden = !next.others.includes("override");
    const offered = [next.action, ...next.others].filter((action) => action in ACTS);
    list(choices, offered.map((action) => [action, action === next.action]), (each) => this.button(...each));
  }
}

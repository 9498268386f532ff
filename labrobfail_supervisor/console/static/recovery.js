// Lifting a stop. No button is ever disabled: the supervisor decides, and its refusal says why.

import { act, cellPath, incidentPath } from "./api.js";
import { onSubmit, setText } from "./dom.js";

const STAGES = ["latched", "acknowledged", "reset"];

export class Recovery {
  constructor(name, parts) {
    const path = cellPath(name);
    this.parts = parts;
    for (const button of parts.recovery.querySelectorAll("[data-act]")) {
      const what = button.dataset.act;
      const [route, body] = ["acknowledge", "reset"].includes(what) ? [what, {}] : ["resume", { action: what }];
      button.addEventListener("click", () => act(`${path}/${route}`, body, parts.refusal));
    }
    onSubmit(parts.override, async ({ reason, minutes }, _, output) => {
      const alert = this.cell.alerts.find((each) => each.stage && !each.ended_at && each.kind === "failure");
      const done = await act(`${path}/reset`, { reason, override_s: 60 * minutes }, output);
      if (done && alert) {
        const label = { label: "false_alarm", note: reason };
        await act(`${incidentPath(name, alert.id)}/label`, label, output, { done: "Labelled as a false alarm." });
      }
      if (done) setText(parts.refusal, "");
    });
  }

  show(cell) {
    const { recovery, stage, refusal, override } = this.parts;
    this.cell = cell;
    recovery.hidden = !cell.stop;
    if (!cell.stop) {
      for (const output of [refusal, override.querySelector("output")]) setText(output, "");
      override.reset();
      override.parentElement.open = false;
      return;
    }
    const reached = STAGES.indexOf(cell.stop.stage);
    for (const item of recovery.querySelectorAll("[data-stage]")) {
      const place = STAGES.indexOf(item.dataset.stage);
      item.classList.toggle("done", place < reached);
      item.firstElementChild.classList.toggle("next", place === reached);
    }
    const notes = [
      cell.stop.at_rest ? "The arm is at rest." : "The arm is not yet seen to be still.",
      cell.stop.aborted ? "The run is aborted; lifting the stop moves nothing." : "",
    ];
    setText(stage, notes.join(" "));
  }
}

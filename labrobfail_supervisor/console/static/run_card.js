// The run that is under way, or how the last one ended.

import { act, cellPath, runLink, serverNow } from "./api.js";
import { clock, onSubmit, setText, span } from "./dom.js";

export const runName = (run) => [`Run ${run.id}`, run.protocol && `of ${run.protocol}`].filter(Boolean).join(" ");

export function stepText({ steps, step_id, progress }) {
  const number = steps.findIndex((step) => step.id === step_id) + 1;
  if (step_id) return number ? `Step ${number} of ${steps.length}: ${step_id}` : `Step ${step_id}`;
  return progress === null ? "A run is under way." : `About ${Math.round(100 * progress)}% of the task is done.`;
}

export class RunCard {
  constructor(name, parts) {
    Object.assign(this, { name, parts });
    onSubmit(parts.start, (_, __, output) => act(`${cellPath(name)}/runs`, {}, output));
  }

  show(cell) {
    const { run: card, runTitle, progress, runText, runLink: link, start } = this.parts;
    const [{ run }, underWay] = [cell, cell.activity === "running"];
    // The journal may be a moment behind the cell, or down.
    const own = run && (underWay ? !run.outcome && run.run_id === cell.run_id : run.outcome) ? run : null;
    start.hidden = !(cell.starts_runs && cell.activity === "idle" && cell.state === "running");
    card.hidden = !(underWay || own) && start.hidden;
    progress.hidden = !underWay || cell.progress === null;
    progress.value = cell.progress ?? 0;
    if (underWay) {
      setText(runTitle, `${own ? runName(own) : "A run"} is ${cell.state === "stopped" ? "stopped" : "under way"}`);
      setText(runText, [stepText(cell).replace(/\.$/, ""), own && `It began ${span(serverNow() - own.started_at)} ago`].filter(Boolean).join(". ") + ".");
    } else {
      setText(runTitle, own ? `Last run: ${own.summary}` : "No run yet");
      setText(runText, own ? `${runName(own)} began ${clock(own.started_at)}.` : "");
    }
    setText(link, own ? "Open the run" : "");
    link.href = runLink(this.name, own?.id);
  }
}

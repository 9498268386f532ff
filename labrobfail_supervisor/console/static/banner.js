// One cell's state and its stop button, which stay at the top of every page.

import { act, cellPath } from "./api.js";
import { fromTemplate, sentence, setText, spaced } from "./dom.js";

export class Banner {
  constructor(name) {
    this.name = name;
    this.parts = fromTemplate("banner");
    this.parts.stop.addEventListener("click", () => this.stop());
    this.parts.title.href = this.parts.alerts.href = `#live/${encodeURIComponent(name)}`;
  }

  async stop() {
    const { result } = this.parts;
    const done = await act(`${cellPath(this.name)}/stop`, {}, result, { anonymous: true, timeout_ms: 4500 });
    if (!done && !result.textContent.includes("e-stop")) result.append(". Use the hardware e-stop.");
  }

  show(cell) {
    const { root, stop, state, title, mode, alerts, reason, result } = this.parts;
    if (root.dataset.state !== cell.state && root.dataset.state === "stopped") setText(result, "");
    root.dataset.state = cell.state;
    stop.setAttribute("aria-label", `Stop ${cell.title}`);
    setText(state, spaced(cell.state).toUpperCase());
    setText(title, cell.title);
    const modes = { shadow: "Shadow mode: it only watches", maintenance: "Maintenance", enforce: "Enforcing" };
    const unseen = cell.alerts.filter((each) => !each.acknowledged_at && each.mode !== "shadow").length;
    const faults = cell.health.filter((each) => each.level === "error").length;
    const counted = (count, thing) => (count ? [`${count} ${thing}${count > 1 ? "s" : ""}`] : []);
    const warned = cell.health.filter((each) => each.level === "warn").map((each) => each.part);
    const warnings = warned.filter((part) => !/^(shadow|override)$/.test(part) && !(cell.stop && /^detector/.test(part)));
    setText(alerts, [...counted(unseen, "new alert"), ...counted(faults, "fault"), ...counted(warnings.length, "warning")].join(", "));
    const weakness = !cell.gate ? "No gate" : warned.includes("override") ? "Partly overridden" : "";
    setText(mode, (cell.mode === "enforce" && weakness) || (modes[cell.mode] ?? ""));
    const usual = cell.step_id ? `Step ${cell.step_id}` : "Watching; no step is under way";
    const cause = cell.state === "stopped" && cell.alerts.find((each) => each.stage && !each.ended_at);
    setText(reason, cause ? cause.headline : sentence(cell.reason || usual));
  }
}

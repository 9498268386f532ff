// One cell's state and its stop button, which stay at the top of every page.

import { act, cellPath, tell } from "./api.js";
import { counted, fromTemplate, sentence, setText, spaced } from "./dom.js";
import { stepText } from "./run_card.js";

const MODES = { shadow: "Shadow mode: it only watches", maintenance: "Maintenance", enforce: "Enforcing" };

/** To the API, `running` only means that the arm may move. */
const shownState = (cell) => (cell.state === "running" ? (cell.activity ?? "watching") : cell.state);
export const stateWord = (cell) => spaced(shownState(cell)).toUpperCase();

function reasonOf(cell) {
  const cause = cell.state === "stopped" && cell.alerts.find((each) => each.stage && !each.ended_at);
  if (cause) return cause.headline;
  if (cell.state === "holding" && cell.stops_in_s !== null) return `${sentence(cell.reason)} (a stop in ${cell.stops_in_s} s)`;
  if (cell.state !== "running") return sentence(cell.reason);
  const usual = {
    running: stepText(cell),
    idle: cell.run?.outcome ? `Last run: ${cell.run.summary}` : "No run is under way.",
    watching: "It cannot tell whether a run is under way.",
  };
  return [cell.reason && `${sentence(cell.reason).replace(/\.$/, "")}.`, usual[shownState(cell)]].filter(Boolean).join(" ");
}

export class Banner {
  constructor(name) {
    Object.assign(this, { name, parts: fromTemplate("banner"), unheard: false });
    this.parts.stop.addEventListener("click", () => this.stop());
    this.parts.title.href = this.parts.alerts.href = `#live/${encodeURIComponent(name)}`;
  }

  async stop() {
    const { result } = this.parts;
    this.unheard = !(await act(`${cellPath(this.name)}/stop`, {}, result, { anonymous: true, urgent: true, timeout_ms: 4500 }));
    if (this.unheard && !result.textContent.includes("e-stop")) result.append(". Use the hardware e-stop.");
  }

  /** What was said of a press of Stop is taken back once it no longer holds. */
  reviseResult(was, cell) {
    const { result } = this.parts;
    const changed = this.reason !== cell.reason;
    this.reason = cell.reason;
    if (was === "no_contact" && cell.state === was && changed && this.unheard) {
      tell(result, "Your stop did not get through. Press Stop again, or use the hardware e-stop.", true);
    }
    if (was === shownState(cell) || !result.textContent) return;
    if (was === "no_contact" && this.unheard && cell.state !== "stopped") {
      tell(result, "Contact is back, but your stop did not get through. Press Stop again if you still want it.", true);
    } else if (cell.state !== "no_contact" && !(was === "holding" && this.unheard && cell.state !== "stopped")) {
      tell(result, "");
    }
  }

  show(cell) {
    const { root, stop, state, title, mode, alerts, reason } = this.parts;
    this.reviseResult(root.dataset.state, cell);
    root.dataset.state = shownState(cell);
    root.classList.toggle("troubled", Boolean(cell.run?.outcome) && !cell.run.went_well);
    stop.setAttribute("aria-label", `Stop ${cell.title}`);
    setText(state, stateWord(cell));
    setText(title, cell.title);
    const unseen = cell.alerts.filter((each) => !each.acknowledged_at && each.mode !== "shadow");
    const faults = cell.health.filter((each) => each.level === "error");
    const warned = cell.health.filter((each) => each.level === "warn").map((each) => each.part);
    const warnings = warned.filter((part) => !/^(shadow|override)$/.test(part) && !(cell.stop && /^detector/.test(part)));
    const counts = Object.entries({ "new alert": unseen, fault: faults, warning: warnings }).filter(([, all]) => all.length);
    setText(alerts, counts.map(([thing, all]) => counted(all.length, thing)).join(", "));
    const weakness = !cell.gate ? "No gate" : warned.includes("override") ? "Partly overridden" : "";
    const modeText = (cell.mode === "enforce" && weakness) || MODES[cell.mode];
    setText(mode, [modeText, cell.recording && "Recording"].filter(Boolean).join(" · "));
    setText(reason, reasonOf(cell));
  }
}

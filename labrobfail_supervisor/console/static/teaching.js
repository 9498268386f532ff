// The page that takes a cell from no model to enforcing.

import { act, cellPath, get, states } from "./api.js";
import { clock, counted, fromTemplate, list, make, onSubmit, sentence, setText, spaced, table, whileShown } from "./dom.js";
import { Model } from "./model.js";
import { Places } from "./places.js";
import { lasted, linkTo, runPath } from "./runs.js";

const RUNS_SHOWN = 40;
const NO_SERVICE = "This cell was not started with `labrobfail run`, so its model and its mode cannot be switched from here.";
const OTHER_MODE = {
  shadow: ["enforce", "Start enforcing", "The supervisor will then hold and stop the arm. The arm is held for a few seconds while it restarts."],
  enforce: ["shadow", "Go back to shadow mode", "The supervisor will then only watch. A hold ends at once, so the arm may move."],
};

class Teaching {
  constructor(name) {
    Object.assign(this, { name, path: cellPath(name), parts: fromTemplate("teaching"), places: new Map(), models: new Map() });
    const { record, teach, configured, mode, modeChoice } = this.parts;
    const post = async (route, body, output) => (await act(`${this.path}/${route}`, body, output)) && this.load();
    onSubmit(record, (_, pressed, output) => {
      const { simulator } = states.get(name);
      if (pressed !== "start") return post("teaching/recording", { on: pressed === "on" }, output);
      if (!simulator) return post("runs", {}, output);
      return post("simulator", { scenario: simulator.scenario, seed: Math.floor(Math.random() * 1e6) }, output);
    });
    onSubmit(teach, (_, __, output) => post("models", {}, output));
    onSubmit(configured, (_, __, output) => post("switch", { model: "configured" }, output));
    onSubmit(mode, async (_, wanted, output) => (await post("switch", { mode: wanted }, output)) && (modeChoice.open = false));
  }

  async load() {
    const asked_ms = (this.asked_ms = performance.now());
    try {
      const [teaching, runs] = await Promise.all([get(`${this.path}/teaching`), get(`${this.path}/runs?recorded=true&limit=${RUNS_SHOWN}`)]);
      if (asked_ms !== this.asked_ms) return true;
      const cell = states.get(this.name);
      this.showService(teaching.service, cell);
      this.showRecording(teaching, cell);
      this.showRuns(teaching, runs);
      this.showPlaces(teaching.ignored, cell, asked_ms);
      this.showModels(teaching);
      setText(this.parts.trouble, "");
    } catch (error) {
      setText(this.parts.trouble, sentence(error.message));
    }
    return true;
  }

  showService(service, cell) {
    const { inUse, configured, modeText, modeChoice, mode } = this.parts;
    configured.hidden = !service || service.model === "configured";
    modeChoice.hidden = !service || Boolean(service.other_mode_refusal) || service.switching;
    if (!service) return [inUse, modeText].forEach((each) => setText(each, NO_SERVICE));
    const own = service.configured_model ? `the model in ${service.configured_model}` : "no taught model";
    const using = `${service.model === "configured" ? own : `model ${service.model}`}${service.mode && `, in ${service.mode} mode`}`;
    const fault = cell.health.find((each) => each.part === "service" && each.level === "error");
    const down = cell.state === "no_contact" ? ` But ${fault?.message ?? cell.reason}.` : "";
    const failure = service.error && `The last switch was taken back: ${service.error}. `;
    setText(inUse, service.switching ? "The cell is switching. That takes a few seconds." : `${failure}The cell ${down ? "is set to use" : "uses"} ${using}.${down}`);
    inUse.classList.toggle("wrong", Boolean(failure || down));
    setText(configured.firstElementChild, `Go back to ${own}`);
    const doing = { shadow: "The supervisor only watches. ", enforce: "The supervisor is enforcing. " }[service.mode] ?? "";
    const now = down ? `There is no contact with the cell. ` : doing;
    const refusal = service.other_mode_refusal && `The mode cannot be changed: ${service.other_mode_refusal}.`;
    setText(modeText, service.switching ? "The cell is switching." : `${failure}${now}${refusal}`);
    const [wanted, words, consequence] = OTHER_MODE[service.mode] ?? OTHER_MODE.shadow;
    setText(modeChoice.firstElementChild, `${words}…`);
    setText(mode.firstElementChild, consequence);
    setText(Object.assign(mode.querySelector("button"), { value: wanted }), words);
  }

  showRecording({ recording, announces_runs }, cell) {
    const { recordingText, toggle, start } = this.parts;
    const texts = announces_runs
      ? ["Turn recording on, and each run is recorded from its start to its end.", "Each run that begins is recorded."]
      : ["Start the recording, run the task once, and end the recording.", "It is recording. Run the task once, and then end the recording."];
    const trouble = cell.run?.no_recording && ` Run ${cell.run.id} has no recording: ${cell.run.no_recording}.`;
    setText(recordingText, `${texts[+recording]} Set the bench up afresh for each run, as you would on another day.${trouble ?? ""}`);
    Object.assign(toggle, { value: recording ? "off" : "on", className: recording ? "" : "next" });
    setText(toggle, recording ? "End recording" : "Start recording");
    start.hidden = !((cell.simulator || cell.starts_runs) && cell.activity === "idle");
    setText(start, cell.simulator ? "Run the task on a new bench" : "Start the protocol, which moves the arm");
  }

  showRuns({ good_runs, runs_needed }, runs) {
    const more = good_runs < runs_needed ? ` A few are enough for a model, and with ${runs_needed} its rate of false alarms is known.` : "";
    setText(this.parts.goodText, `${counted(good_runs, "run")} marked as good.${more} Open a run to watch it.`);
    const row = (run) => [linkTo(this.name, run), clock(run.started_at), lasted(run), run.summary, this.marks(run)];
    list(this.parts.runs, [runs], () => table(["Run", "Began", "Took", "How it went", "Mark"], runs.map(row), "No run has been recorded yet."));
  }

  marks(run) {
    const button = ([mark, words]) => {
      const pressed = run.mark === mark;
      const element = make("button", { "aria-pressed": pressed, "aria-label": `Run ${run.id} was ${words.toLowerCase()}` }, words);
      element.addEventListener("click", async () => {
        if (await act(`${runPath(this.name, run.id)}/mark`, { mark: pressed ? null : mark }, output)) this.load();
      });
      return element;
    };
    const output = make("output", { role: "alert" });
    const buttons = make("span", { class: "fields acts" }, ...[["good", "Good"], ["not_good", "Not good"]].map(button), output);
    return make("span", {}, buttons, make("span", { class: "for-viewers" }, spaced(run.mark)));
  }

  showPlaces(ignored, cell, asked_ms) {
    const cameras = cell.cameras.map((camera) => camera.name);
    list(this.parts.places, cameras, (camera) => this.places.set(camera, new Places(this.name, camera)).get(camera).root);
    for (const camera of cameras) this.places.get(camera).show(ignored[camera] ?? [], asked_ms);
  }

  showModels({ models, service }) {
    for (const { id } of models) {
      if (!this.models.has(id)) this.models.set(id, new Model(this.name, id, () => this.load()));
    }
    list(this.parts.models, models.map((model) => model.id), (id) => this.models.get(id).parts.root);
    models.forEach((model, number) => this.models.get(model.id).show(model, service, number === 0));
  }
}

export function teachingPage(cells, chosen) {
  const name = states.has(chosen) ? chosen : cells[0].name;
  const page = new Teaching(name);
  const link = (cell) => (cell.name === name ? make("b", {}, cell.title) : make("a", { href: `#teach/${encodeURIComponent(cell.name)}` }, cell.title));
  if (cells.length > 1) page.parts.cells.append(...cells.map(link));
  whileShown(page.parts.root, () => page.load());
  return page.parts.root;
}

// The panel of a simulated cell.

import { act, cellPath, get } from "./api.js";
import { onSubmit, options, setText, spaced } from "./dom.js";

export class Simulator {
  constructor(name, parts) {
    const form = parts.simulator;
    Object.assign(this, { path: `${cellPath(name)}/simulator`, parts, scenarios: null, asked: false });
    form.elements.scenario.addEventListener("change", () => this.offerFaults());
    onSubmit(form, async (fields, _, output) => {
      const done = "Setting up a new bench. The run starts in a few seconds.";
      if (await act(this.path, fields, output, { done, anonymous: true })) scrollTo(0, 0);
    });
  }

  offerFaults() {
    const { scenario, fault } = this.parts.simulator.elements;
    const [{ description, faults }, chosen] = [this.scenarios[scenario.value], fault.value];
    options(fault, faults.map((name) => [name, spaced(name)]));
    if (faults.includes(chosen)) fault.value = chosen;
    setText(this.parts.scenarioText, description);
  }

  async show(cell) {
    const form = this.parts.simulator;
    form.hidden = !(cell.simulator && this.scenarios);
    if (cell.simulator?.error) setText(form.querySelector("output"), cell.simulator.error);
    else if (cell.run_id) setText(form.querySelector("output:not(.refused)") ?? {}, "");
    if (!cell.simulator || this.asked) return;
    this.asked = true;
    try {
      this.scenarios = (await get(this.path)).scenarios;
    } catch {
      this.asked = false;
      return;
    }
    options(form.elements.scenario, Object.keys(this.scenarios).map((name) => [name, spaced(name)]));
    this.offerFaults();
  }
}

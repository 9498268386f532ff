// One taught model: what it catches, what it made of past runs, and switching to it.

import { act, cellPath, runLink, serverNow } from "./api.js";
import { clock, counted, facts, fromTemplate, list, make, onSubmit, setText, span, table } from "./dom.js";

const SAID = { ok: "No alarm", failure: "Alarm", unknown: "Cannot tell" };
const EXPECTED = { ok: "Good", failure: "A failure", "": "Not marked" };

const isWrong = (trial) => trial.expected && trial.state !== trial.expected;

/** Only what the model has not been taught on says how it will do. */
function tally(trials) {
  const fresh = trials.filter((each) => !each.taught_on);
  const of = (expected, test) => {
    const all = fresh.filter((each) => each.expected === expected);
    return all.length ? `${all.filter(test).length} of ${all.length}` : "";
  };
  const counts = [
    [of("ok", isWrong), "good ones"],
    [of("failure", (each) => !isWrong(each)), "failures"],
    [of("", (each) => each.state !== "ok"), "unmarked ones"],
  ].filter(([count]) => count);
  if (!counts.length) return "Tried only on what it was taught on. Record more runs for a fair trial.";
  return `Of the runs that were new to it, it raised an alarm in ${counts.map((each) => each.join(" ")).join(", and ")}.`;
}

export class Model {
  /** `changed` is called after the operator has acted on it. */
  constructor(cell, id, changed) {
    const path = `${cellPath(cell)}/models/${id}`;
    Object.assign(this, { cell, parts: fromTemplate("model"), known: null });
    this.parts.report.href = `${path}/report`;
    this.parts.trialReport.href = `${path}/report?trial=true`;
    onSubmit(this.parts.acts, async (_, pressed, output) => {
      const [route, body] = pressed === "use" ? [`${cellPath(cell)}/switch`, { model: id }] : [`${path}/${pressed}`, {}];
      if (await act(route, body, output)) changed();
    });
  }

  show(model, service, newest) {
    const { title, tag, source, state, findings, tried, trials, acts } = this.parts;
    const [inUse, taught] = [service?.model === `${model.id}`, ["ready", "trying"].includes(model.state)];
    setText(title, `Model ${model.id}`);
    setText(tag, inUse && !service.switching ? "In use" : model.blind ? "Blind" : "");
    const places = Object.values(model.ignored).flat().length;
    const labelled = [[model.false_alarms, "false alarm"], [model.failures, "confirmed failure"]].filter(([all]) => all.length);
    const inputs = [counted(model.runs.length, "good run"), ...labelled.map(([all, thing]) => counted(all.length, thing))];
    setText(source, `By ${model.by}, ${clock(model.at)}, from ${inputs.join(", ")}${places ? `, ignoring ${counted(places, "place")}` : ""}.`);
    const states = {
      teaching: `It has been learning for ${span(serverNow() - model.at)}. That can take some minutes, and you may leave this page.`,
      trying: "It is being tried on past runs.",
      failed: `It could not be taught: ${model.error}`,
      ready: model.error ? `Its last trial had trouble: ${model.error}` : (model.summary.at(-1) ?? ""),
    };
    setText(state, states[model.state]);
    state.className = model.error || model.blind ? "wrong" : "";
    findings.hidden = !taught;
    if (newest !== this.known) findings.open = tried.open = this.known = newest;
    facts(this.parts.facts, [
      ["What it has learnt", model.summary.slice(0, -1)],
      ["It will catch", model.catches],
      ["It will not catch", [...model.misses, "A failure that is subtler than those in its own test, or that no camera shows."]],
    ]);
    tried.hidden = !model.trials.length;
    setText(this.parts.tally, tally(model.trials));
    list(trials, [model.trials], (all) => table(["Run", "You said", "The model says", "Taught on it"], all.map((each) => this.row(each))));
    const offered = { trial: model.state === "ready", use: taught && !inUse && !model.blind, cancel: ["teaching", "trying"].includes(model.state) };
    for (const button of acts.querySelectorAll("button")) button.hidden = !offered[button.value];
  }

  row(trial) {
    const said = make("span", { class: isWrong(trial) ? "wrong" : "" }, [SAID[trial.state], trial.reason].filter(Boolean).join(": "));
    return [make("a", { href: runLink(this.cell, trial.run) }, `Run ${trial.run}`), EXPECTED[trial.expected], said, trial.taught_on ? "yes" : "no"];
  }
}

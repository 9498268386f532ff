// The journal's pages for runs: the list, and one run.

import { graded } from "./alert.js";
import { act, cellPath, get, incidentLink, runLink, serverNow } from "./api.js";
import { Player } from "./clip.js";
import { clock, facts, fromTemplate, list, make, named, onSubmit, sentence, setText, spaced, span, table, whileShown } from "./dom.js";
import { runName } from "./run_card.js";
import { offerSearch } from "./search.js";

const SOURCES = {
  announced: "",
  recognised: "The taught model recognised it, a moment after it began.",
  operator: "An operator began and ended its recording.",
};

export const runPath = (cell, id) => `${cellPath(cell)}/runs/${encodeURIComponent(id)}`;
export const lasted = (run) => (run.outcome === "unknown" ? "" : span((run.ended_at ?? serverNow()) - run.started_at));
export const linkTo = (cell, run) => make("a", { href: runLink(cell, run.id) }, runName(run));

export function runsPage(cells) {
  const parts = fromTemplate("runs");
  offerSearch(parts, cells, {
    what: "runs",
    choices: {
      outcome: [...named("finished", "aborted"), ["interrupted", "Broke off"], ["unknown", "End not seen"]],
      with_incidents: [["true", "With"], ["false", "Without"]],
      mode: named("enforce", "shadow"),
      mark: named("good", "not_good", "none"),
    },
    headings: ["Began", "Run", "Name", "Took", "How it went", "Incidents", "Mode", "Mark"],
    row: (cell, it) => [clock(it.started_at), linkTo(cell, it), it.run_id, lasted(it), it.summary, `${it.incidents.length || ""}`, it.mode, spaced(it.mark)],
  });
  return parts.root;
}

export function runPage(cells, cell, id) {
  const [parts, path] = [fromTemplate("run"), runPath(cell, id)];
  const [player, { note }] = [new Player(parts, path), parts.mark.elements];
  let [edited, offered] = [false, false];
  parts.file.href = `${path}/recording.mcap`;
  note.addEventListener("input", () => (edited = true));
  note.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  onSubmit(parts.mark, async (_, pressed, output) => {
    if (!(await act(`${path}/mark`, { mark: pressed || null, ...(edited && { note: note.value }) }, output))) return;
    edited = false;
    load();
  });

  function show(run) {
    setText(parts.title, runName(run));
    setText(parts.summary, run.summary);
    setText(parts.when, [clock(run.started_at), lasted(run)].filter(Boolean).join(", for "));
    facts(parts.facts, [
      ["Name", [run.run_id, SOURCES[run.source]]],
      ["Mode", [run.mode]],
      ["Last step", [run.step_id]],
      ["Mark", [run.mark && `${sentence(spaced(run.mark))}, by ${run.marked_by}.`, run.note]],
    ]);
    if (!edited) note.value = run.note;
    const incident = (it) => [clock(it.onset_at), graded(it), make("a", { href: incidentLink(cell, it.id) }, it.headline), it.did, spaced(it.label)];
    list(parts.incidents, [run.incidents], (all) => table(["When", "How bad", "What", "What was done", "Label"], all.map(incident), "None."));
    list(parts.corrections, [run.corrections], (all) => table(["When", "What"], all.map((it) => [clock(it.at), it.text]), "None."));
    if (!run.recorded) setText(parts.caption, run.no_recording ? `No recording: ${run.no_recording}.` : "It has no recording.");
  }

  async function load() {
    try {
      const run = await get(path);
      show(run);
      if (run.recorded && !offered) {
        player.offer(await get(`${path}/recording`, { timeout_ms: 120000 }));
        parts.scrubber.value = parts.scrubber.max;
        player.draw();
        offered = true;
      }
      setText(parts.trouble, "");
    } catch (error) {
      setText(parts.trouble, sentence(error.message));
    }
  }

  whileShown(parts.root, load);
  return parts.root;
}

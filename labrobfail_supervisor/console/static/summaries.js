// The pages for shadow mode and for notifications, each with a card for every cell.

import { act, cellPath, get, incidentLink } from "./api.js";
import { clock, list, make, onSubmit, options, roughly, sentence, span, table, whileShown } from "./dom.js";

const failed = (error) => make("p", {}, sentence(error.message));
const card = (cell, ...children) => make("div", { class: "card" }, make("h2", {}, cell.title), ...children);

function shadowFigures(it) {
  const rate = (perHour) => (perHour ? `${roughly(perHour)} an hour` : "");
  const rows = [
    ["Time watched, without idle time", span(it.hours * 3600), ""],
    ["It would have stopped the arm", it.stops, rate(it.stops_per_hour)],
    ["It would have corrected it", it.corrections, ""],
    ["It would have held it", it.holds, ""],
    ["Of all those, confirmed", it.confirmed, ""],
    ["False alarms", it.false_alarms, rate(it.false_alarms_per_hour)],
    ["Not labelled yet", it.unlabelled, ""],
    ["Runs that it would have disturbed", `${it.runs_disturbed} of ${it.runs}`, ""],
    ["Failures that it missed", it.missed, ""],
  ];
  return it.hours || it.stops || it.holds ? table(["What", "Count", "Rate"], rows.map((row) => row.map(String))) : make("p", {}, it.text);
}

export function shadowPage(cells) {
  const days = make("select");
  options(days, [["36500", "All time"], ["30", "30 days"], ["7", "7 days"], ["1", "24 hours"]]);
  const cards = cells.map((cell) => {
    const figures = make("div");
    const load = async () =>
      figures.replaceChildren(await get(`${cellPath(cell.name)}/shadow?days=${days.value}`).then(shadowFigures, failed));
    days.addEventListener("change", load);
    load();
    return card(cell, figures);
  });
  const advice = "Label each alarm in the history. Enforce, on the Teach page, when you could live with the false ones and it misses nothing that matters.";
  const period = make("div", { class: "fields" }, make("label", {}, "Period ", days));
  return make("section", {}, make("h1", {}, "Shadow mode"), make("p", {}, advice), period, ...cards);
}

export function notificationsPage(cells) {
  const cards = cells.map((cell) => {
    const path = `${cellPath(cell.name)}/notifications`;
    const form = make("form", { class: "fields acts" }, make("button", {}, "Send a test"), make("output", { role: "status" }));
    const sent = make("div");
    onSubmit(form, (_, __, output) => act(`${path}/test`, {}, output, { anonymous: true, done: "The outcome appears below." }));
    const row = (it) => [
      clock(it.at),
      it.contact,
      it.incident ? make("a", { href: incidentLink(cell.name, it.incident) }, `${it.purpose} ${it.incident}`) : it.purpose,
      it.state === "waiting" && it.attempts ? `not through after ${it.attempts} tries; trying on` : it.state,
    ];
    whileShown(sent, () =>
      get(path).then(
        (notifications) => list(sent, [notifications], () => table(["When", "To", "What", "Outcome"], notifications.map(row))),
        (error) => list(sent, [error.message], () => failed(error)),
      ),
    );
    return card(cell, form, sent);
  });
  return make("section", {}, make("h1", {}, "Notifications"), ...cards);
}

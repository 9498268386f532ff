// Building and updating the page. Text is only ever set as text, never parsed as markup.

export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** A copy of a template: `root`, and each element that has a data-part under that name. */
export function fromTemplate(id) {
  const root = document.getElementById(id).content.firstElementChild.cloneNode(true);
  const named = [...root.querySelectorAll("[data-part]")].map((each) => [each.dataset.part, each]);
  return { root, ...Object.fromEntries(named) };
}

/** Setting the same text again would end a selection, and make a screen reader repeat it. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

const shown = new WeakMap();

/** Rebuilds the children only when `data` has changed, so that the focus stays where it is. */
export function list(element, data, build) {
  const version = JSON.stringify(data);
  if (shown.get(element) === version) return;
  shown.set(element, version);
  element.replaceChildren(...data.flatMap(build));
}

export function options(select, pairs) {
  list(select, pairs, ([value, text]) => make("option", { value }, text));
}

/** Fills a definition list. Each row is a name, its lines, and perhaps a class. Empty rows are left out. */
export function facts(element, rows) {
  const filled = rows.map(([name, lines, kind = ""]) => [name, lines.filter(Boolean), kind]).filter(([, lines]) => lines.length);
  list(element, filled, ([name, lines, kind]) => [
    make("dt", { class: kind }, name),
    make("dd", { class: kind }, ...lines.map((line) => make("p", {}, line))),
  ]);
}

export function table(headings, rows, ifEmpty = "Nothing yet.") {
  if (!rows.length) return make("p", { class: "quiet" }, ifEmpty);
  const cells = (row) => row.map((cell, n) => make("td", { "data-name": headings[n] }, cell));
  return make(
    "table",
    {},
    make("thead", {}, make("tr", {}, ...headings.map((text) => make("th", {}, text)))),
    make("tbody", {}, ...rows.map((row) => make("tr", {}, ...cells(row)))),
  );
}

/** `handle` is given the form's filled-in fields, the pressed button's value, and its output. */
export function onSubmit(form, handle) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handle(filledIn(form), event.submitter?.value, form.querySelector("output"));
  });
}

export const filledIn = (form) => Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ""));

/** Calls `load` each second, for as long as `element` is on the page. */
export async function whileShown(element, load) {
  do await load().then(() => pause(1000));
  while (element.isConnected);
}

export const counted = (count, thing) => `${count} ${thing}${count === 1 ? "" : "s"}`;
export const roughly = (value) => String(value >= 10 ? Math.round(value) : Number(value.toPrecision(2)));
export const named = (...names) => names.map((name) => [name, sentence(spaced(name))]);
export const spaced = (name) => (name ?? "").replaceAll("_", " ");
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const clock = (seconds) =>
  new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

export function span(seconds) {
  const [unit, size] = [["days", 86400], ["h", 3600], ["min", 60]].find(([, s]) => seconds >= 2 * s) ?? ["s", 1];
  return `${Math.max(0, Math.floor(seconds / size))} ${unit}`;
}

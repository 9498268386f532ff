// Signing in, asking how the cells stand, and choosing the page.

import { get, request, session, states } from "./api.js";
import { Banner, stateWord } from "./banner.js";
import { Cell } from "./cell.js";
import { onSubmit, pause, sentence, setText } from "./dom.js";
import { historyPage, incidentPage } from "./history.js";
import { runPage, runsPage } from "./runs.js";
import { notificationsPage, shadowPage } from "./summaries.js";
import { teachingPage } from "./teaching.js";
import { refreshViews } from "./views.js";

// Short requests and no open stream: a browser has only six connections, and a stop needs one.
const ASK_EVERY_MS = 160;
const LOST_AFTER_MS = 2000;
const PAGES = {
  runs: runsPage,
  run: runPage,
  history: historyPage,
  incident: incidentPage,
  teach: teachingPage,
  shadow: shadowPage,
  notifications: notificationsPage,
};
const WORST_FIRST = ["STOPPED", "NO CONTACT", "HOLDING", "RUNNING", "WATCHING", "IDLE"];

const byId = (id) => document.getElementById(id);
const shown = new Map();
let [cells, received_ms] = [[], 0];

function stopAll() {
  for (const { banner } of shown.values()) banner.stop();
}

/** The second click might land on the button that the first has brought up. */
function dropDoubleClick(event) {
  if (event.detail < 2 || !event.target.closest("button:not(.stop)")) return;
  event.preventDefault();
  event.stopPropagation();
}

/** What was last received is never passed off as the present. */
function unreachable(cell) {
  const reason = "this page cannot reach the console, so the arm may be moving";
  const cameras = cell.cameras.map((camera) => ({ ...camera, stale: true }));
  const unknown = { mode: null, stop: null, next_step: null, proposal: null, activity: null, stops_in_s: null };
  return { ...cell, ...unknown, state: "no_contact", reason, health: [], cameras };
}

function draw() {
  const lost = performance.now() - received_ms > LOST_AFTER_MS;
  const present = lost ? cells.map(unreachable) : cells;
  const known = shown.size;
  for (const cell of present) {
    states.set(cell.name, cell);
    if (!shown.has(cell.name)) {
      const [banner, panel] = [new Banner(cell.name), new Cell(cell.name)];
      shown.set(cell.name, { banner, panel });
      byId("banners").append(banner.parts.root);
      byId("live").append(panel.parts.root);
    }
    for (const part of Object.values(shown.get(cell.name))) part.show(cell);
  }
  document.body.classList.toggle("several", cells.length > 1);
  if (shown.size > known) route();
  byId("stop-all").hidden = cells.length < 2;
  byId("waiting").hidden = cells.length > 0;
  setText(byId("waiting"), lost ? "No contact with the console." : "No cell is connected yet. Is the supervisor running, in the same ROS domain?");
  const worst = WORST_FIRST.find((word) => present.some((cell) => stateWord(cell) === word));
  document.title = [worst, cells.length === 1 ? cells[0].title : "Supervisor"].filter(Boolean).join(" · ");
}

function route() {
  const [name, ...rest] = (location.hash.slice(1) || "live").split("/").map(decodeURIComponent);
  const page = Object.hasOwn(PAGES, name) && cells.length ? PAGES[name](cells, ...rest) : null;
  byId("live").hidden = Boolean(page);
  byId("page").replaceChildren(page ?? "");
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.hash === `#${name}` ? "page" : "false");
  }
  document.documentElement.style.scrollPaddingTop = `${byId("bar").offsetHeight + 8}px`;
  const target = name === "live" && shown.get(rest[0])?.panel.parts.root;
  if (target && cells.length > 1) target.scrollIntoView();
  else scrollTo(0, 0);
}

async function follow() {
  for (;;) {
    const [round, asked_ms] = [pause(ASK_EVERY_MS), performance.now()];
    try {
      const received = await get("api/cells", { timeout_ms: LOST_AFTER_MS });
      const gone = cells.filter((old) => !received.some((cell) => cell.name === old.name));
      [cells, received_ms] = [[...received, ...gone.map(unreachable)], asked_ms];
    } catch (error) {
      if (error.status === 401) return location.reload();
    }
    draw();
    await round;
  }
}

function offerSignIn() {
  byId("sign-in").hidden = false;
  byId("waiting").hidden = true;
  onSubmit(byId("sign-in"), (body, _, output) =>
    request("api/session", { method: "POST", body }).then(
      () => location.reload(),
      (error) => setText(output, sentence(error.message)),
    ),
  );
}

function showWho() {
  const [field, signedIn] = [byId("operator"), byId("signed-in")];
  byId("who").hidden = session.tokens;
  signedIn.hidden = !session.tokens;
  setText(signedIn.firstElementChild, `${session.name} (${session.role})`);
  signedIn.lastElementChild.onclick = () => request("api/session", { method: "DELETE" }).then(() => location.reload());
  field.value = localStorage.getItem("operator") ?? "";
  field.addEventListener("input", () => localStorage.setItem("operator", field.value));
  document.body.classList.toggle("viewer", session.role === "viewer");
}

let answer;
while (!(answer = await get("api/session").catch((error) => setText(byId("waiting"), sentence(error.message))))) {
  await pause(1000);
}
Object.assign(session, answer);
if (session.role) {
  showWho();
  byId("stop-all").addEventListener("click", stopAll);
  addEventListener("keydown", (event) => {
    if (!(event.altKey && !event.ctrlKey && event.code === "KeyS")) return;
    event.preventDefault();
    stopAll();
  });
  addEventListener("click", dropDoubleClick, true);
  addEventListener("hashchange", route);
  setInterval(draw, 500);
  refreshViews();
  follow();
} else {
  offerSignIn();
}

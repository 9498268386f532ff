// Talking to the console's server.

import { sentence, setText } from "./dom.js";

/** Who is signed in, the server's words, and how far its clock is ahead of this one's. */
export const session = { tokens: false, name: "", role: "", types: {}, severities: {}, ahead_s: 0 };

/** The latest state of each cell, by name. */
export const states = new Map();

export class Refusal extends Error {
  constructor(reason, status) {
    super(reason);
    this.status = status;
  }
}

export const cellPath = (cell) => `api/cells/${encodeURIComponent(cell)}`;
export const incidentPath = (cell, id) => `${cellPath(cell)}/incidents/${encodeURIComponent(id)}`;
export const incidentLink = (cell, id) => `#incident/${encodeURIComponent(cell)}/${id}`;
export const runLink = (cell, id) => `#run/${encodeURIComponent(cell)}/${id}`;
export const serverNow = () => Date.now() / 1000 + session.ahead_s;

export async function request(path, { method = "GET", body, timeout_ms = 20000 } = {}) {
  let response;
  try {
    response = await fetch(path, {
      method,
      // A browser has few connections to a host, and other tabs' polling may be using them all.
      priority: method === "GET" ? "auto" : "high",
      body: body && JSON.stringify(body),
      headers: body ? { "Content-Type": "application/json" } : {},
      signal: AbortSignal.timeout(timeout_ms),
    });
  } catch {
    throw new Refusal("the console does not answer", 0);
  }
  if (!response.ok) {
    const answer = await response.json().catch(() => ({}));
    throw new Refusal(answer.reason ?? `the console answered ${response.status}`, response.status);
  }
  const ahead_s = Date.parse(response.headers.get("Date")) / 1000 - Date.now() / 1000;
  session.ahead_s = Math.abs(ahead_s) > 3 ? ahead_s : 0;
  return response;
}

export const get = async (path, settings) => (await request(path, settings)).json();

/** Asks in the middle of the screen, as the field at the top may be out of sight. Stop stays in reach. */
function askName(field) {
  const form = document.getElementById("ask-name");
  form.onreset?.();
  form.hidden = false;
  form.elements.name.focus();
  return new Promise((done) => {
    const close = (given) => {
      Object.assign(form, { hidden: true, onreset: null });
      done(given);
    };
    form.onreset = () => close(false);
    form.onsubmit = (event) => {
      event.preventDefault();
      field.value = form.elements.name.value.trim();
      field.dispatchEvent(new Event("input"));
      close(true);
    };
  });
}

export function tell(output, text, refused = false) {
  output.classList.toggle("refused", refused);
  setText(output, text);
}

const awaited = new WeakSet();

/**
 * Do something in the operator's name, and say in `output` how it went. Gives the answer if done.
 * Unless it is `urgent`, a press does nothing while the last one still waits for its answer.
 */
export async function act(path, body, output, { done = "", anonymous = false, urgent = false, timeout_ms } = {}) {
  const name = document.getElementById("operator");
  if (!(session.tokens || anonymous || name.value.trim() || (await askName(name)))) return null;
  if (awaited.has(output) && !urgent) return null;
  awaited.add(output);
  tell(output, "");
  try {
    const answer = await get(path, { method: "POST", body: { ...body, operator: name.value }, timeout_ms });
    tell(output, sentence(answer.reason || done));
    return answer;
  } catch (error) {
    tell(output, `${error.status === 409 ? "Refused" : "Not done"}: ${error.message}`, true);
    if (!urgent) output.scrollIntoView({ block: "nearest" });
    return null;
  } finally {
    awaited.delete(output);
  }
}

// Talking to the console's server.

import { sentence, setText } from "./dom.js";

/** Who is signed in, the server's words, and how far its clock is ahead of this one's. */
export const session = { tokens: false, name: "", role: "", types: {}, severities: {}, ahead_s: 0 };

export class Refusal extends Error {
  constructor(reason, status) {
    super(reason);
    this.status = status;
  }
}

export const cellPath = (cell) => `api/cells/${encodeURIComponent(cell)}`;
export const incidentPath = (cell, id) => `${cellPath(cell)}/incidents/${encodeURIComponent(id)}`;
export const incidentLink = (cell, id) => `#incident/${encodeURIComponent(cell)}/${id}`;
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

/** Do something in the operator's name, and say in `output` how it went. Gives the answer if done. */
export async function act(path, body, output, { done = "", anonymous = false, timeout_ms } = {}) {
  const name = document.getElementById("operator");
  const tell = (text, refused) => {
    output.classList.toggle("refused", refused);
    setText(output, text);
  };
  if (!(session.tokens || anonymous || name.value.trim())) {
    tell("Type your name at the top first. The journal records who acts.", true);
    name.focus();
    return null;
  }
  tell("", false);
  try {
    const answer = await get(path, { method: "POST", body: { ...body, operator: name.value }, timeout_ms });
    tell(sentence(answer.reason || done), false);
    return answer;
  } catch (error) {
    tell(`${error.status === 409 ? "Refused" : "Not done"}: ${error.message}`, true);
    return null;
  }
}

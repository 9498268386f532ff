// Live pictures. One request at a time serves them all, so that none ever stands in a stop's way.

import { cellPath, request } from "./api.js";
import { make, pause, say, span } from "./dom.js";

const ROUND_MS = 200;
const STALE_S = 2;
const everyView = new Set();

export class View {
  constructor(cell, name) {
    this.path = `${cellPath(cell)}/views/${encodeURIComponent(name)}`;
    this.image = make("img", { alt: `Live view: ${name}`, hidden: "" });
    this.warning = make("strong");
    this.root = make("figure", { class: "view" }, this.image, this.warning, make("figcaption", {}, name));
    this.taken_ms = null;
    everyView.add(this);
  }

  /** The age is that of the picture on the screen, so a slow network shows too. */
  show(camera) {
    const age_s = (performance.now() - this.taken_ms) / 1000;
    const stale = this.taken_ms === null || age_s > STALE_S || camera.stale;
    this.root.classList.toggle("stale", stale);
    const since = this.taken_ms === null ? "NO PICTURE" : `NOT LIVE: ${span(age_s)} old`;
    say(this.warning, !stale ? "" : age_s <= STALE_S && camera.trouble ? `NOT LIVE: ${camera.trouble}` : since);
  }

  async refresh() {
    const asked_ms = performance.now();
    const response = await request(this.path, { timeout_ms: 3000 });
    const before = this.image.src;
    this.image.src = URL.createObjectURL(await response.blob());
    URL.revokeObjectURL(before);
    await this.image.decode();
    this.image.hidden = false;
    this.taken_ms = asked_ms - 1000 * response.headers.get("X-Age");
  }
}

export async function refreshViews() {
  for (;;) {
    const round = pause(ROUND_MS);
    for (const view of everyView) {
      if (!view.root.isConnected) everyView.delete(view);
      else if (view.root.offsetParent && !document.hidden) await view.refresh().catch(() => {});
    }
    await round;
  }
}

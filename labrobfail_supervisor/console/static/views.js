// Live pictures. One request at a time serves them all, so that none ever stands in a stop's way.

import { cellPath, request } from "./api.js";
import { list, make, pause, setText, span } from "./dom.js";

const ROUND_MS = 250;
const STALE_S = 2;
const everyCell = [];

class View {
  constructor(name) {
    this.image = make("img", { alt: `Live view: ${name}`, hidden: "" });
    this.warning = make("strong");
    this.root = make("figure", { class: "view" }, this.image, this.warning, make("figcaption", {}, name));
    this.taken_ms = null;
  }

  /** The age is that of the picture on the screen, so a slow network shows too. */
  show(camera) {
    const age_s = (performance.now() - this.taken_ms) / 1000;
    const stale = this.taken_ms === null || age_s > STALE_S || camera.stale;
    this.root.classList.toggle("stale", stale);
    const since = this.taken_ms === null ? "NO PICTURE" : `NOT LIVE: ${span(age_s)} old`;
    setText(this.warning, !stale ? "" : age_s <= STALE_S && camera.trouble ? `NOT LIVE: ${camera.trouble}` : since);
  }

  async take(file, asked_ms) {
    const before = this.image.src;
    this.image.src = URL.createObjectURL(file);
    URL.revokeObjectURL(before);
    await this.image.decode();
    this.image.hidden = false;
    this.taken_ms = asked_ms - 1000 * file.name;
  }
}

export class Views {
  constructor(name, parts) {
    Object.assign(this, { path: `${cellPath(name)}/views`, root: parts.views, views: [] });
    everyCell.push(this);
  }

  show({ cameras }) {
    list(this.root, cameras.map((camera) => camera.name), (name, number) => (this.views[number] = new View(name)).root);
    cameras.forEach((camera, number) => this.views[number].show(camera));
  }

  async refresh() {
    const asked_ms = performance.now();
    const files = await (await request(this.path, { timeout_ms: 3000 })).formData();
    await Promise.allSettled([...files].map(([number, file]) => this.views[number]?.take(file, asked_ms)));
  }
}

export async function refreshViews() {
  for (;;) {
    const round = pause(ROUND_MS);
    for (const views of everyCell) {
      if (views.root.offsetParent && !document.hidden) await views.refresh().catch(() => {});
    }
    await round;
  }
}

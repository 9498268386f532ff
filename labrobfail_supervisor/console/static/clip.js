// An alert's picture: the onset with its mark, or any moment of the clip.

import { get } from "./api.js";
import { options, pause, setText } from "./dom.js";

const ABSENT = {
  wanted: "The clip is being cut.",
  none: "There is no clip.",
  dropped: "The clip was dropped to save disk space.",
};

export class Clip {
  constructor(parts, path) {
    Object.assign(this, { parts, path, incident: null, atOnset: true, playing: false, loading: false });
    parts.scrubber.addEventListener("input", () => this.leaveOnset(false));
    parts.view.addEventListener("change", () => this.leaveOnset(this.playing));
    parts.play.addEventListener("click", () => this.play());
    parts.onset.addEventListener("click", () => {
      Object.assign(this, { atOnset: true, playing: false });
      this.draw();
    });
    for (const name of ["load", "error"]) {
      parts.picture.addEventListener(name, () => {
        this.loading = false;
        this.draw();
      });
    }
  }

  async show(incident) {
    const changed = incident.clip !== this.incident?.clip;
    this.incident = incident;
    this.draw();
    if (!changed) return;
    const { controls, scrubber, view, file } = this.parts;
    const views = incident.clip in ABSENT ? {} : await get(`${this.path}/clip`).catch(() => null);
    if (views === null) return pause(1000).then(() => (this.incident = { ...this.incident, clip: "" }));
    const [names, times] = [Object.keys(views).sort(), Object.values(views).flat()];
    controls.hidden = file.hidden = !times.length;
    if (!times.length) return;
    scrubber.min = Math.min(...times).toFixed(1);
    scrubber.max = Math.max(...times).toFixed(1);
    options(view, names.map((name) => [name, name]));
    this.draw();
  }

  leaveOnset(playing) {
    Object.assign(this, { atOnset: false, playing });
    this.draw();
  }

  async play() {
    const { scrubber } = this.parts;
    if (!this.playing && (this.atOnset || scrubber.value >= +scrubber.max)) scrubber.value = scrubber.min;
    this.leaveOnset(!this.playing);
    const turn = (this.turn = {});
    while (await pause(100).then(() => this.playing && this.turn === turn)) {
      scrubber.stepUp();
      this.leaveOnset(scrubber.value < +scrubber.max && scrubber.isConnected);
    }
  }

  /** While one frame loads, later wishes wait, so dragging never piles requests up. */
  draw() {
    const [{ picture, caption, scrubber, view, play }, { incident }] = [this.parts, this];
    const offset_s = +scrubber.value;
    let source = `${this.path}/frame.jpg?${new URLSearchParams({ view: view.value, offset_s })}`;
    let words = `${Math.abs(offset_s).toFixed(1)} s ${offset_s < 0 ? "before" : "after"} it began`;
    if (this.atOnset) {
      scrubber.value = 0;
      if ([...view.options].some((each) => each.value === incident.view)) view.value = incident.view;
      source = incident.has_picture ? `${this.path}/onset.jpg?at=${incident.onset_at},${incident.region}` : "";
      words = source ? `When it began${incident.region.length ? ", with the place marked" : ""}.` : "No picture.";
      words = `${words} ${ABSENT[incident.clip] ?? ""}`.trim();
    }
    setText(play, this.playing ? "Pause" : "Play");
    setText(caption, words);
    scrubber.setAttribute("aria-valuetext", words);
    picture.alt = words;
    picture.hidden = !source;
    if (source && !this.loading && picture.getAttribute("src") !== source) {
      this.loading = true;
      picture.src = source;
    }
  }
}

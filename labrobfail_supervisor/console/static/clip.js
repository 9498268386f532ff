// Playing an incident's clip or a run's recording, frame by frame.

import { get } from "./api.js";
import { options, pause, setText } from "./dom.js";

const ABSENT = {
  wanted: "The clip is being cut.",
  none: "There is no clip.",
  dropped: "The clip was dropped to save disk space.",
};

export class Player {
  constructor(parts, path) {
    Object.assign(this, { parts, path, playing: false, loading: false });
    parts.scrubber.addEventListener("input", () => this.move(false));
    parts.view.addEventListener("change", () => this.move(this.playing));
    parts.play.addEventListener("click", () => this.play());
    for (const name of ["load", "error"]) {
      parts.picture.addEventListener(name, () => {
        this.loading = false;
        this.draw();
      });
    }
  }

  /** `views` has, for each view, the times of its frames. */
  offer(views) {
    const { controls, scrubber, view, file } = this.parts;
    const [names, times] = [Object.keys(views).sort(), Object.values(views).flat()];
    controls.hidden = file.hidden = !times.length;
    if (!times.length) return;
    scrubber.min = Math.min(...times).toFixed(1);
    scrubber.max = Math.max(...times).toFixed(1);
    options(view, names.map((name) => [name, name]));
    this.draw();
  }

  move(playing) {
    this.playing = playing;
    this.draw();
  }

  async play(rewind = false) {
    const { scrubber } = this.parts;
    if (!this.playing && (rewind || scrubber.value >= +scrubber.max)) scrubber.value = scrubber.min;
    this.move(!this.playing);
    const turn = (this.turn = {});
    while (await pause(100).then(() => this.playing && this.turn === turn)) {
      scrubber.stepUp();
      this.move(scrubber.value < +scrubber.max && scrubber.isConnected);
    }
  }

  /** Gives the picture's address and its caption. */
  wanted() {
    const { scrubber, view } = this.parts;
    const offset_s = +scrubber.value;
    const source = `${this.path}/frame.jpg?${new URLSearchParams({ view: view.value, offset_s })}`;
    return [source, `${Math.abs(offset_s).toFixed(1)} s ${offset_s < 0 ? "before" : "after"} it began`];
  }

  /** While one frame loads, later wishes wait, so dragging never piles requests up. */
  draw() {
    const [{ picture, caption, scrubber, play }, [source, words]] = [this.parts, this.wanted()];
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

/** It rests on the onset, with its mark. */
export class IncidentClip extends Player {
  constructor(parts, path) {
    super(parts, path);
    Object.assign(this, { incident: null, atOnset: true });
    parts.onset.addEventListener("click", () => {
      Object.assign(this, { atOnset: true, playing: false });
      this.draw();
    });
  }

  async show(incident) {
    const changed = incident.clip !== this.incident?.clip;
    this.incident = incident;
    this.draw();
    if (!changed) return;
    const views = incident.clip in ABSENT ? {} : await get(`${this.path}/clip`).catch(() => null);
    if (views === null) return pause(1000).then(() => (this.incident = { ...this.incident, clip: "" }));
    this.offer(views);
  }

  move(playing) {
    this.atOnset = false;
    super.move(playing);
  }

  play() {
    return super.play(this.atOnset);
  }

  wanted() {
    if (!this.atOnset) return super.wanted();
    const [{ scrubber, view }, { incident }] = [this.parts, this];
    scrubber.value = 0;
    if ([...view.options].some((each) => each.value === incident.view)) view.value = incident.view;
    const source = incident.has_picture ? `${this.path}/onset.jpg?at=${incident.onset_at},${incident.region}` : "";
    const words = source ? `When it began${incident.region.length ? ", with the place marked" : ""}.` : "No picture.";
    return [source, `${words} ${ABSENT[incident.clip] ?? ""}`.trim()];
  }
}

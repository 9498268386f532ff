// Marking the places in a camera's picture that a model is to ignore.

import { act, cellPath } from "./api.js";
import { list, make } from "./dom.js";

const SMALLEST = 0.02;

function drawn(box, label = "") {
  const element = make("div", { class: "box" }, label);
  const [left, top, right, bottom] = box.map((share) => 100 * share);
  Object.assign(element.style, { left: `${left}%`, top: `${top}%`, width: `${right - left}%`, height: `${bottom - top}%` });
  return element;
}

export class Places {
  constructor(cell, camera) {
    Object.assign(this, { path: `${cellPath(cell)}/teaching/ignored`, camera, boxes: [], saved_ms: 0 });
    this.source = `${cellPath(cell)}/views/${encodeURIComponent(camera)}`;
    this.image = make("img", { alt: `The camera ${camera} has no picture` });
    [this.marks, this.sketch, this.buttons] = [make("div"), make("div"), make("span", { class: "fields acts" })];
    this.output = make("output", { role: "alert" });
    const picture = make("div", { class: "picture" }, this.image, this.marks, this.sketch);
    this.root = make("figure", {}, picture, make("figcaption", { class: "fields" }, camera, this.buttons, this.output));
    picture.addEventListener("pointerdown", (event) => this.drag(picture, event));
  }

  drag(picture, down) {
    const point = ({ clientX, clientY }) => {
      const { x, y, width, height } = picture.getBoundingClientRect();
      return [(clientX - x) / width, (clientY - y) / height].map((share) => +Math.min(Math.max(share, 0), 1).toFixed(3));
    };
    const start = point(down);
    const boxTo = (event) => [Math.min, Math.max].flatMap((pick) => point(event).map((share, n) => pick(share, start[n])));
    const end = () => {
      Object.assign(picture, { onpointermove: null, onpointerup: null });
      this.sketch.replaceChildren();
    };
    picture.setPointerCapture(down.pointerId);
    picture.onpointermove = (event) => this.sketch.replaceChildren(drawn(boxTo(event)));
    picture.onpointercancel = end;
    picture.onpointerup = (event) => {
      const box = boxTo(event);
      end();
      if (Math.min(box[2] - box[0], box[3] - box[1]) >= SMALLEST) this.save([...this.boxes, box]);
    };
  }

  async save(boxes) {
    if (!(await act(this.path, { camera: this.camera, boxes }, this.output))) return;
    this.saved_ms = performance.now();
    this.draw(boxes);
  }

  /** `boxes` are those that the server had at `asked_ms`. */
  show(boxes, asked_ms) {
    if (asked_ms > this.saved_ms) this.draw(boxes);
    if (this.image.complete) this.image.src = `${this.source}?at=${Math.round(asked_ms)}`;
  }

  draw(boxes) {
    this.boxes = boxes;
    list(this.marks, boxes, (box, n) => drawn(box, `${n + 1}`));
    list(this.buttons, boxes, (_, n) => {
      const button = make("button", {}, `Remove ${n + 1}`);
      button.addEventListener("click", () => this.save(this.boxes.toSpliced(n, 1)));
      return button;
    });
  }
}

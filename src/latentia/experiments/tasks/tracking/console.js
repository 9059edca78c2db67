// Robinson's console: two lights and a slider. The instructions show a second one to try.

import { element } from "../dom.js";
import { isPress } from "../screens.js";

const LARGE_STEP = { ArrowLeft: -5, ArrowDown: -5, ArrowRight: 5, ArrowUp: 5 };

export class Console {
  touched = false;
  lights = [element("span"), element("span")];
  slider = element("input", { type: "range", min: 0, max: 100, className: "slider", ariaLabel: "Per cent of flashes on the right" });
  #reading = element("output");

  constructor(container) {
    const { slider } = this;
    const scale = element("div", { className: "scale", ariaHidden: "true" });
    for (let value = 0; value <= 100; value += 2) {
      const mark = scale.appendChild(element("i"));
      mark.style.left = `${value}%`;
      if (value % 10 === 0) mark.dataset.label = value;
    }
    slider.oninput = () => this.set(slider.valueAsNumber, true);
    slider.onpointerdown = (event) => void (this.touched ||= isPress(event));
    slider.onkeydown = (event) => {
      if (!event.shiftKey || !(event.key in LARGE_STEP)) return;
      event.preventDefault();
      this.set(slider.valueAsNumber + LARGE_STEP[event.key], true);
    };
    const legend = [element("span", {}, "all left"), this.#reading, element("span", {}, "all right")];
    container.append(
      element("div", { className: "lights", ariaHidden: "true" }, ...this.lights),
      scale,
      slider,
      element("div", { className: "legend", ariaHidden: "true" }, ...legend),
    );
    this.set(50, false);
  }

  set(percent, touched) {
    this.slider.value = percent;
    this.#reading.value = this.slider.value;
    this.touched = touched;
  }

  /** Light the left (0) or the right (1) lamp, or neither (null). */
  light(side) {
    this.lights.forEach((lamp, index) => lamp.classList.toggle("on", index === side));
  }
}

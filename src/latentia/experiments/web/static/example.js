// Examples of a stimulus on the instructions' card. They play one at a time, for a few seconds.

import { element } from "./dom.js";
import { onFrame } from "./frames.js";
import { button } from "./screens.js";
import { unlock } from "./sound.js";
import { createPicture, createSound, levelAt } from "./stimulus.js";

const SECONDS = 3;

/** Return an element with each [stimulus, caption, corners, answer]. `signal` stops them. */
export function examples(list, run, signal) {
  let stop = null;
  signal.onabort = () => stop?.();

  function figure([stimulus, caption, corners, answer = 1]) {
    const picture = stimulus.sound ? null : createPicture(stimulus, answer);
    let drawn = 0;
    picture?.draw(levelAt(corners, SECONDS), 0);

    async function play() {
      if (stimulus.sound) await unlock();
      if (signal.aborted) return;
      stop?.();
      const [start, before] = [performance.now(), drawn];
      const sound = stimulus.sound && createSound(stimulus, answer);
      if (sound) sound.schedule(corners, SECONDS - 0.5, start);
      stop = () => {
        onFrame(null);
        if (sound) sound.stop();
        stop = null;
      };
      onFrame((now) => {
        const rate = run.update_rate || 1000;
        const seconds = Math.floor(((now - start) / 1000) * rate) / rate;
        if (seconds >= SECONDS) return stop();
        if (before + seconds > drawn) picture?.draw(levelAt(corners, seconds), (drawn = before + seconds));
      });
    }

    const canvas = picture ? element("div", { className: "grey" }, picture.canvas) : "";
    return element("figure", {}, canvas, element("figcaption", {}, caption), button("Play the example", play, "quiet"));
  }

  return element("div", { className: "examples" }, ...list.map(figure));
}

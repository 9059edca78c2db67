// Loading stimulus modules, built-in or the researcher's, and setting one up for a trial.
// docs/experiments.md describes what a module exports.

import { element } from "./dom.js";
import { FADE, audio, audioClock, follow, openOutput } from "./sound.js";

const DEFAULTS = { description: "something", question: "Left or right?", answers: ["Left", "Right"], size: 144 };

/** Return a condition's stimulus: its module's exports, with its `name` and `options`. */
export async function loadStimulus({ stimulus: name, options }, files) {
  try {
    const module = await import(name in files ? `../stimuli/${files[name]}` : `./stimuli/${name}.js`);
    if (typeof module.create !== "function") throw new Error("it exports no function called create");
    await module.load?.(options);
    return { ...DEFAULTS, ...module, sound: Boolean(module.sound), name, options };
  } catch (error) {
    throw broken(name, error);
  }
}

const broken = (name, error) => new Error(`The stimulus ${name} does not work (${error.message}). Please tell the researcher.`);

function guarded({ name }, action) {
  try {
    return action();
  } catch (error) {
    throw broken(name, error);
  }
}

/** Return the level at some seconds after onset, on straight lines through [seconds, level] `corners`. */
export function levelAt(corners, seconds) {
  const next = corners.findIndex(([time]) => time > seconds);
  if (next < 1) return corners.at(next)[1];
  const [[from, low], [to, high]] = [corners[next - 1], corners[next]];
  return low + ((high - low) * (seconds - from)) / (to - from);
}

/** Return a picture's `canvas` and its `draw(level, seconds)`. */
export function createPicture(stimulus, answer) {
  const { size, options } = stimulus;
  const canvas = element("canvas", { width: size, height: size, ariaHidden: "true" });
  canvas.style.width = canvas.style.height = `${size}px`;
  const made = guarded(stimulus, () => stimulus.create({ canvas, options, answer }));
  return { canvas, draw: (level, seconds) => guarded(stimulus, () => made.draw(level, seconds)) };
}

/** Start a sound's background, and return its `schedule(corners, duration, target)` and `stop()`. */
export function createSound(stimulus, answer) {
  const [output, fadeOut] = openOutput();
  const gate = new GainNode(audio, { gain: 0 });
  const level = new ConstantSourceNode(audio, { offset: 0 });
  gate.connect(output);
  level.start();
  const made = guarded(stimulus, () => stimulus.create({ audio, output, gate, level, answer, options: stimulus.options }));
  return {
    /** Aim the onset at a time on the page's clock, and return a function that tells when it really is. */
    schedule(corners, duration, target) {
      const start = Math.max((target - audioClock().offset) / 1000, audio.currentTime + 0.05);
      const [end, fade] = [start + duration, Math.min(FADE, duration)];
      const path = [...corners.filter(([time]) => time < duration), [duration, levelAt(corners, duration)]];
      if (duration) {
        follow(level.offset, path.map(([time, value]) => [start + time, value]));
        follow(gate.gain, [[start, 0], [start + fade, 1], [end, 1], [end + FADE, 0]]);
      }
      return () => 1000 * start + audioClock().offset;
    },
    stop() {
      fadeOut();
      level.stop(audio.currentTime + 10 * FADE);
      level.onended = () => {
        output.disconnect();
        guarded(stimulus, () => made?.stop?.());
      };
    },
  };
}

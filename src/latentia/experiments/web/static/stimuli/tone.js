// A tone in white noise. The level is its amplitude.

import { FULL_TONE, hiss } from "../sound.js";

export const description = "a tone in the hiss";
export const sound = true;

export function create({ audio, output, gate, level, options }) {
  const oscillator = new OscillatorNode(audio, { frequency: options.frequency });
  const amplitude = new GainNode(audio, { gain: 0 });
  level.connect(amplitude.gain);
  oscillator.connect(amplitude).connect(new GainNode(audio, { gain: FULL_TONE })).connect(gate);
  oscillator.start();
  const noise = hiss(output);
  return {
    stop() {
      oscillator.stop();
      noise.stop();
    },
  };
}

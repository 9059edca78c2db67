// Noise and tones, scheduled on the audio clock.

import { interrupt } from "./attention.js";

const NOISE = 0.05; // RMS, of full scale
const FULL_TONE = 0.3 * NOISE; // amplitude; by critical ratios, about four times the masked threshold
const FADE = 0.01; // s, which keeps a cut from clicking

let context;
let noise;

/** Start or resume the audio clock. Browsers allow this only after a gesture. */
export async function unlock() {
  if (!context) {
    context = new AudioContext({ sampleRate: 48000 });
    context.onstatechange = () => context.state !== "running" && interrupt("hidden");
    noise = context.createBuffer(1, 20 * context.sampleRate, context.sampleRate);
    const samples = noise.getChannelData(0);
    for (let i = 0; i < samples.length; i++) samples[i] = (2 * Math.random() - 1) * Math.sqrt(3) * NOISE;
  }
  await context.resume();
}

/** Play white noise, or a `soft` one like the sea, and return the function that stops it. */
export function startNoise(soft = false) {
  const source = new AudioBufferSourceNode(context, { buffer: noise, loop: true });
  const gain = new GainNode(context, { gain: 0 });
  const filtered = soft ? source.connect(new BiquadFilterNode(context, { frequency: 900 })) : source;
  filtered.connect(gain).connect(context.destination);
  gain.gain.setTargetAtTime(soft ? 3 : 1, context.currentTime, FADE);
  source.start(0, Math.random() * noise.duration);
  return () => {
    gain.gain.setTargetAtTime(0, context.currentTime, FADE);
    source.stop(context.currentTime + 10 * FADE);
  };
}

/** Play a tone whose amplitude follows straight lines through the [time, amplitude] `corners`. */
function play(frequency, corners) {
  const oscillator = new OscillatorNode(context, { frequency });
  const gain = new GainNode(context, { gain: 0 });
  oscillator.connect(gain).connect(context.destination);
  gain.gain.setValueAtTime(0, corners[0][0]);
  for (const [time, amplitude] of corners.slice(1)) gain.gain.linearRampToValueAtTime(amplitude, time);
  oscillator.start(corners[0][0]);
  oscillator.stop(corners.at(-1)[0]);
  return oscillator;
}

/** Play beeps as loud as a clearly heard stimulus, and wait for the last. */
export function beep(count) {
  const beeps = Array.from({ length: count }, (_, index) => {
    const start = context.currentTime + 0.6 + 0.5 * index;
    const level = 2 * FULL_TONE;
    return play(1000, [[start, 0], [start + FADE, level], [start + 0.25, level], [start + 0.25 + FADE, 0]]);
  });
  return new Promise((resolve) => (beeps.at(-1).onended = resolve));
}

/** What to add to an audio time, in ms, to get the moment that it is heard on the page's clock. */
function clockOffset() {
  const { contextTime, performanceTime } = context.getOutputTimestamp();
  return performanceTime - 1000 * contextTime;
}

/** Schedule a trial's rising tone to be heard at `target`; `onset()` tells when it really is. */
export function scheduleTone({ frequency, ramp, strength, duration }, target) {
  const start = Math.max((target - clockOffset()) / 1000, context.currentTime + 0.05);
  const rise = Math.min(duration, ramp);
  const reached = (FULL_TONE * strength * rise) / ramp;
  const end = start + duration;
  const oscillator = play(frequency, [[start, 0], [start + rise, reached], [end, reached], [end + FADE, 0]]);
  return { onset: () => 1000 * start + clockOffset(), cancel: () => oscillator.disconnect() };
}

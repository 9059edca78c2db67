// The audio clock, the masking noise, and the beeps of the sound check.

import { interrupt } from "./attention.js";
import { sleep } from "./dom.js";
import { waitFrames } from "./frames.js";

const NOISE = 0.05; // RMS, of full scale
export const FULL_TONE = 0.3 * NOISE; // amplitude; by critical ratios, about four times the masked threshold
export const FADE = 0.01; // s, which keeps a cut from clicking
const LATENCIES = [-50, 600]; // ms; the range that real outputs, wireless ones included, can have

export let audio;
let noise;

/** Start or resume the audio clock. Browsers allow this only after a gesture. */
export async function unlock() {
  if (!audio) {
    audio = new AudioContext({ sampleRate: 48000 });
    audio.onstatechange = () => audio.state !== "running" && interrupt("sound");
    noise = audio.createBuffer(1, 20 * audio.sampleRate, audio.sampleRate);
    const samples = noise.getChannelData(0);
    for (let i = 0; i < samples.length; i++) samples[i] = (2 * Math.random() - 1) * Math.sqrt(3) * NOISE;
  }
  await Promise.race([audio.resume(), sleep(3000)]); // without an output, it may never answer
}

export const silence = () => void audio?.suspend();

/** Return a node that leads to the headphones and fades in, and the function that fades it out. */
export function openOutput(gain = 1) {
  const output = new GainNode(audio, { gain: 0 });
  output.connect(audio.destination);
  output.gain.setTargetAtTime(gain, audio.currentTime, FADE);
  return [output, () => output.gain.setTargetAtTime(0, audio.currentTime, FADE)];
}

/** Play white noise into a node, and return its source. */
export function hiss(into) {
  const source = new AudioBufferSourceNode(audio, { buffer: noise, loop: true });
  source.connect(into);
  source.start(0, Math.random() * noise.duration);
  return source;
}

/** Play white noise, or a `soft` one like the sea, and return the function that stops it. */
export function startNoise(soft = false) {
  const [output, fadeOut] = openOutput(soft ? 3 : 1);
  const filter = soft && new BiquadFilterNode(audio, { frequency: 900 });
  if (filter) filter.connect(output);
  const source = hiss(filter || output);
  return () => {
    fadeOut();
    source.stop(audio.currentTime + 10 * FADE);
  };
}

/** Make a parameter follow straight lines through [audio time, value] `corners`. */
export function follow(parameter, corners) {
  parameter.setValueAtTime(corners[0][1], corners[0][0]);
  for (const [time, value] of corners.slice(1)) parameter.linearRampToValueAtTime(value, time);
}

/** Play clearly audible beeps. The wait is that for the `most`, so its length tells nothing. */
export function beep(count, most) {
  for (let index = 0; index < count; index++) {
    const [start, level] = [audio.currentTime + 0.6 + 0.45 * index, 2 * FULL_TONE];
    const oscillator = new OscillatorNode(audio, { frequency: 1000 });
    const gain = new GainNode(audio, { gain: 0 });
    oscillator.connect(gain).connect(audio.destination);
    follow(gain.gain, [[start, 0], [start + FADE, level], [start + 0.2, level], [start + 0.2 + FADE, 0]]);
    oscillator.start(start);
    oscillator.stop(start + 0.3);
  }
  return waitFrames(700 + 450 * most);
}

/**
 * Return the `offset` to add to an audio time, in ms, to get when it is heard on the page's clock.
 * The browser's own report is used only if it implies a possible latency: Safari's was far out
 * from version 15.1 until 2024.
 */
export function audioClock() {
  const withoutLatency = performance.now() - 1000 * audio.currentTime;
  const { contextTime, performanceTime } = audio.getOutputTimestamp?.() ?? {};
  const reported = performanceTime - 1000 * contextTime;
  const latency = reported - withoutLatency;
  // In a clock's first moments, a report that stays at zero would look like a latency.
  const running = contextTime > audio.currentTime / 2;
  if (running && latency > LATENCIES[0] && latency < LATENCIES[1]) return { offset: reported, source: "reported" };
  return { offset: withoutLatency + 1000 * ((audio.baseLatency ?? 0) + (audio.outputLatency ?? 0)), source: "estimated" };
}

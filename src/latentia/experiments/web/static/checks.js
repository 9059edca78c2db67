// The check of timing, screen size and volume that starts each visit.

import { measureFrames, moment } from "./frames.js";
import { choose, proceed, show } from "./screens.js";
import { beep, startNoise, unlock } from "./sound.js";

const COUNTS = [1, 2, 3, 4, 5];

/** Return once the device has passed. Failures are recorded too. */
export async function checkDevice(run, outbox) {
  let heard = false;
  for (;;) {
    show("Checking your screen", ["This takes a moment. Please keep this window in front."]);
    const { rate, dropped } = await measureFrames();
    const faults = faultsOf(run.display, rate, dropped);
    if (!faults.length && run.sound) heard = await checkVolume();
    outbox.add({
      kind: "device",
      at: moment(),
      passed: !faults.length,
      refresh_rate: rate,
      dropped_share: dropped,
      timer_resolution: timerResolution() / 1000,
      isolated: crossOriginIsolated,
      width: innerWidth,
      height: innerHeight,
      pixel_ratio: devicePixelRatio,
      volume_checked: heard,
    });
    if (!faults.length) return;
    await proceed("Your screen is not ready", faults, "Check again");
  }
}

function faultsOf(needs, rate, dropped) {
  return [
    (innerWidth < needs.min_width || innerHeight < needs.min_height) &&
      `This window is ${innerWidth} × ${innerHeight}, and must be at least ${needs.min_width} × ` +
        `${needs.min_height}. Please enlarge it, or use a larger screen.`,
    Math.round(rate) < needs.min_refresh_rate &&
      `The screen draws ${rate.toFixed(0)} frames a second, and must draw ${needs.min_refresh_rate}. ` +
        "Please switch off battery saving.",
    dropped > needs.max_dropped_frames &&
      `The browser missed ${(100 * dropped).toFixed(0)}% of its frames. Please close other programs and tabs.`,
  ].filter(Boolean);
}

/** Return the smallest step of the page's clock, in ms. */
function timerResolution() {
  let smallest = Infinity;
  for (let last = performance.now(), steps = 0, reads = 0; steps < 20 && reads < 1e6; reads++) {
    const now = performance.now();
    if (now > last) [smallest, last, steps] = [Math.min(smallest, now - last), now, steps + 1];
  }
  return Number.isFinite(smallest) ? smallest : 0;
}

async function checkVolume() {
  await proceed("Sound", ["Please put on headphones, and turn the volume low."], "Play a noise");
  await unlock();
  const stopNoise = startNoise();
  let advice = "Raise the volume until the hiss is clear but comfortable. Then leave it there.";
  for (;;) {
    await proceed("Set the volume", [advice, "Next, count some beeps in the hiss."], "Play the beeps");
    show("Listen", ["Count the beeps."]);
    const count = COUNTS[Math.floor(Math.random() * COUNTS.length)];
    await beep(count);
    const answer = await choose("How many beeps did you hear?", [], [...COUNTS.map(String), "None"], true);
    if (COUNTS[answer] === count) break;
    advice = "That was not the number. Check your headphones, and raise the volume a little.";
  }
  stopNoise();
  return true;
}

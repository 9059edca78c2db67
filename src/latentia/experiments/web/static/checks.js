// The check of timing, screen size and sound that starts each visit.

import { measureFrames, moment } from "./frames.js";
import { returnLink } from "./leaving.js";
import { recall, remember } from "./memory.js";
import { choose, end, proceed, show, usesTouch } from "./screens.js";
import { audioClock, beep, startNoise, unlock } from "./sound.js";

// Guessing passes one try in 6 × 6 × 6, and the server limits the tries.
const COUNTS = [1, 2, 3, 4, 5, 6];
const ROUNDS = 3;
const SAME_SITTING = 3600000; // ms, for which a browser that has passed is not asked again
const BROWSERS = {
  Edge: /Edg\w*\/(\d+)/,
  Opera: /OPR\/(\d+)/,
  "Samsung Internet": /SamsungBrowser\/(\d+)/,
  Firefox: /(?:Firefox|FxiOS)\/(\d+)/,
  Chrome: /(?:Chrome|CriOS)\/(\d+)/,
  Safari: /Version\/(\d+(?:\.\d+)?).*Safari/,
};

/** Return once the device has passed. Failures are recorded too. */
export async function checkDevice(run, outbox) {
  show("Checking your screen", ["This takes a moment. Please keep this window in front."]);
  const { rate, dropped } = await measureFrames();
  const record = (outcome) =>
    outbox.add({
      kind: "device",
      at: moment(),
      refresh_rate: rate,
      dropped_share: dropped,
      timer_resolution: timerResolution() / 1000,
      isolated: crossOriginIsolated,
      width: innerWidth,
      height: innerHeight,
      pixel_ratio: devicePixelRatio,
      browser: browserName(),
      touch: usesTouch(),
      volume_checked: false,
      ...outcome,
    });
  const faults = faultsOf(run.display, rate, dropped);
  if (faults.length) {
    record({ passed: false });
    await proceed("Your screen is not ready", [...faults, "To go on with another device, open this link there:", returnLink()], "Check again");
    location.reload(); // which also brings any limits that the researcher has relaxed
    return new Promise(() => {});
  }
  const checked = run.sound && (await checkSound(run, () => record({ passed: false, sound_failed: true })));
  record({ passed: true, ...(run.sound && { volume_checked: checked, audio_clock: audioClock().source }) });
}

export const isLargeEnough = (needs) => innerWidth >= needs.min_width && innerHeight >= needs.min_height;

const tooSmall = (needs) =>
  `This window is ${innerWidth} × ${innerHeight}, and must be at least ${needs.min_width} × ${needs.min_height}. ` +
  (usesTouch() ? "Please turn your device, or use a larger screen." : "Please enlarge it, or use a larger screen.");

/** Return once the window is large enough again. */
export async function waitForRoom(needs) {
  while (!isLargeEnough(needs)) {
    show("Paused", [tooSmall(needs)]);
    await new Promise((resolve) => addEventListener("resize", resolve, { once: true }));
  }
}

function faultsOf(needs, rate, dropped) {
  return [
    !isLargeEnough(needs) && tooSmall(needs),
    Math.round(rate) < needs.min_refresh_rate &&
      `The screen draws ${rate.toFixed(0)} frames a second, and must draw ${needs.min_refresh_rate}. ` +
        "Please switch off battery saving.",
    dropped > needs.max_dropped_frames &&
      `The browser missed ${(100 * dropped).toFixed(0)}% of its frames. Please close other programs and tabs.`,
  ].filter(Boolean);
}

/** Return the browser's name and version, and nothing else of what it says about the device. */
function browserName() {
  const found = Object.entries(BROWSERS).map(([name, pattern]) => [name, pattern.exec(navigator.userAgent)?.[1]]);
  return found.find(([, version]) => version)?.join(" ").slice(0, 64) ?? "other";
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

/** Return once the participant can hear, and say whether the volume may have been set for that. */
async function checkSound(run, onFailure) {
  const passed = recall("sound").find((each) => each.key === run.key);
  if (passed && Date.now() - Math.max(passed.at, run.begun ? run.lastTrialAt : 0) < SAME_SITTING) {
    await proceed("Sound", ["Please put your headphones back on, and leave the volume exactly as it was."]);
    await unlock();
    return false;
  }
  let [first, advice] = run.begun
    ? ["Please put on the same headphones as before, with the volume as it was.", "Change the volume only if the hiss is not as loud as before."]
    : ["Please put on headphones, and turn the volume low.", "Raise the volume until the hiss is clear but comfortable. Then leave it there."];
  if (run.sound_tries > 0) {
    await proceed("Sound", [first], "Play a noise");
    await unlock();
    const stopNoise = startNoise();
    for (let tries = run.sound_tries; tries > 0; tries--) {
      const task = `Next, count the beeps in the hiss, ${ROUNDS} times. You have ${tries} ${tries > 1 ? "tries" : "try"}.`;
      await proceed("Check the volume", [advice, task], "Play the beeps");
      if (await countsRightly()) {
        stopNoise();
        remember("sound", run.key, { key: run.key, at: Date.now() });
        return true;
      }
      onFailure();
      advice = "That was not the number. Check your headphones, and raise the volume a little.";
    }
    stopNoise();
  }
  end("The sound check has failed", ["This experiment needs working headphones. You may open your link again in an hour."]);
  return new Promise(() => {});
}

async function countsRightly() {
  for (let round = 1; round <= ROUNDS; round++) {
    show("Listen", [`Count the beeps (${round} of ${ROUNDS}).`]);
    const count = COUNTS[Math.floor(Math.random() * COUNTS.length)];
    await beep(count, COUNTS.at(-1));
    const answer = await choose("How many beeps did you hear?", [], [...COUNTS.map(String), "None"], true);
    if (COUNTS[answer] !== count) return false;
  }
  return true;
}

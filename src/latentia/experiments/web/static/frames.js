// The page's one animation loop. Times are in milliseconds on the clock of `performance.now`.

const REMEMBERED = 90; // frames

const intervals = [];
let previous = null;
let period = 0;
let listener = null;

function loop(now) {
  requestAnimationFrame(loop);
  const interval = now - (previous ?? now);
  previous = now;
  if (interval > 0 && intervals.push(interval) > REMEMBERED) intervals.shift();
  listener?.(now, period ? framesMissed(interval) : 0);
}
requestAnimationFrame(loop);

const framesMissed = (interval) => Math.max(0, Math.round(interval / period) - 1);

/** Call `tick(now, framesMissed)` on every frame from now on; null stops it. */
export function onFrame(tick) {
  listener = tick;
}

/** Return the length of a frame, from the latest ones: a window may move to another screen. */
export function framePeriod() {
  const median = [...intervals].sort((a, b) => a - b)[intervals.length >> 1];
  const ordinary = intervals.filter((interval) => Math.abs(interval - median) < median / 2);
  period = ordinary.reduce((sum, interval) => sum + interval) / ordinary.length;
  return period;
}

/** Watch some frames, and return their rate in Hz and the share that was dropped. */
export async function measureFrames() {
  intervals.length = 0;
  await new Promise((resolve) => onFrame(() => intervals.length === REMEMBERED && resolve()));
  onFrame(null);
  const rate = 1000 / framePeriod();
  const missed = intervals.reduce((sum, interval) => sum + framesMissed(interval), 0);
  return { rate, dropped: missed / (missed + intervals.length) };
}

/** Turn a time on the page's clock into seconds since 1970, which outlast a reload. */
export const moment = (time = performance.now()) => (performance.timeOrigin + time) / 1000;

/** Wait for some time, by the frames that the participant sees. */
export function waitFrames(milliseconds) {
  const until = performance.now() + milliseconds;
  return new Promise(function look(resolve) {
    requestAnimationFrame((now) => (now >= until ? resolve() : look(resolve)));
  });
}

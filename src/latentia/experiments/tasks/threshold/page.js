// One threshold trial: noise throughout, and in it evidence that builds up and is cut off.

import { onInterruption } from "../attention.js";
import { byId } from "../dom.js";
import { framePeriod, moment, onFrame } from "../frames.js";
import { patch } from "../patch.js";
import { proceed, reveal } from "../screens.js";
import { scheduleTone, startNoise } from "../sound.js";

const GAP = 600; // ms between trials
const GAP_TO_READ = 1600; // ms, after feedback
const STALL = 250; // ms; a patch that froze for longer is tried again

let onPress = null;
addEventListener("keydown", (event) => {
  if (event.key !== " " || byId("field").hidden) return;
  event.preventDefault();
  if (!event.repeat) onPress?.(event.timeStamp);
});
byId("field").onpointerdown = (event) => onPress?.(event.timeStamp);

export const warning = (run) =>
  run.patch &&
  "A small square will flicker. If flicker has ever given you a seizure or a migraine, please do " +
    "not take part. Escape stops it at any time.";

/** Show what comes before a trial, and say whether anything was shown. */
export async function introduce(step, run, previous) {
  if (previous?.slot === step.slot) return false;
  if (step.practice && step.slot === 0) {
    await proceed("Practice", ["These first trials are easy, and tell you how you did."], "Start");
  } else if (previous?.practice && !step.practice) {
    await proceed("The experiment", ["From now on it is harder, and you are not told how you did."], "Start");
  } else if (step.rest && previous) {
    const done = `You have done ${Math.round((100 * step.slot) / step.slots)}%. Go on when you are ready.`;
    await proceed("Take a rest", [done], "Continue", run.rest);
  } else {
    return false;
  }
  return true;
}

/** Run one trial, until it ends or is interrupted. */
export function present(step, run, outbox) {
  const frame = framePeriod();
  const draw = run.patch ? patch(step.orientation) : null;
  const wholeFrames = (seconds) => Math.max(1, Math.round((1000 * seconds) / frame)) * frame;
  const isTone = step.stimulus === "tone";
  const length = isTone || !step.duration ? 1000 * step.duration : wholeFrames(step.duration);
  const border = byId("frame").classList;
  let opens, target, onset, shown, press, tone, stopNoise;
  let dropped = 0;

  byId("count").textContent = `${step.practice ? "Practice" : `${Math.floor((100 * step.slot) / step.slots)}% done`}.`;
  byId("patch").style.opacity = run.patch ? 1 : 0;
  reveal("field");

  function open(now) {
    opens = now;
    target = now + wholeFrames(step.wait);
    byId("feedback").textContent = "";
    border.add("open");
    if (run.sound) stopNoise = startNoise();
    if (isTone) tone = scheduleTone(step, target);
    onPress = (time) => {
      if (time < opens || press !== undefined) return;
      press = time;
      border.add("pressed");
    };
  }

  function record(now, interrupted) {
    const began = onset ?? tone?.onset() ?? Math.max(target, now, press ?? now);
    const duration = (shown ?? Math.max(0, Math.min(now - began, tone ? length : Infinity))) / 1000;
    const window = duration + run.response_window;
    const time = press === undefined || press - began > 1000 * window ? null : (press - began) / 1000;
    outbox.add({
      kind: "trial",
      number: step.number,
      slot: step.slot,
      asked: step.duration,
      wait: Math.max(0, began - opens) / 1000,
      target: moment(target),
      onset: moment(began),
      frame: frame / 1000,
      time: time && Math.min(time, window),
      duration,
      window,
      dropped,
      interrupted,
    });
    if (!interrupted) byId("feedback").textContent = feedback(time, step.practice);
  }

  return new Promise((resolve) => {
    function finish(now, interrupted) {
      onFrame(null);
      onInterruption(null);
      onPress = null;
      tone?.cancel();
      stopNoise?.();
      border.remove("open", "pressed");
      byId("photodiode").classList.remove("on");
      if (target !== undefined) record(now, interrupted);
      resolve();
    }

    onInterruption(() => finish(performance.now(), true));
    onFrame((now, missed) => {
      opens ??= now + (byId("feedback").textContent ? GAP_TO_READ : GAP);
      if (now < opens) return;
      if (target === undefined) open(now);
      else dropped += missed;
      if (press < (onset ?? tone?.onset() ?? Infinity)) return finish(now, false);
      if (!tone && onset !== undefined && shown === undefined && missed * frame > STALL) return finish(now, true);

      if (onset === undefined && now >= (tone?.onset() ?? target) - frame / 2) onset = tone?.onset() ?? now;
      // A press does not cut the stimulus short, or its duration would depend on the response.
      if (shown === undefined && now - onset >= length - (tone ? 0 : frame / 2)) shown = tone ? length : now - onset;
      const on = onset !== undefined && shown === undefined;
      draw?.(on && !tone ? step.strength * Math.min(1, (now - onset) / 1000 / step.ramp) : 0);
      byId("photodiode").classList.toggle("on", on);

      const over = press !== undefined || now >= onset + shown + 1000 * run.response_window;
      if (shown !== undefined && over) finish(now, false);
    });
  });
}

function feedback(time, practice) {
  if (time !== null && time <= 0) return "Too soon. Wait until you notice it.";
  if (!practice) return "";
  return time === null ? "It was there that time." : "Yes, it was there.";
}

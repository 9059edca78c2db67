// What tasks made of separate trials share: the stage, the cards, and the timing of one trial.

import { interrupt, onInterruption } from "./attention.js";
import { byId, element } from "./dom.js";
import { framePeriod, moment, onFrame } from "./frames.js";
import { addStage, proceed } from "./screens.js";
import { createPicture, createSound, levelAt, loadStimulus } from "./stimulus.js";

const GAP = 600; // ms between trials
const READING = 1200; // ms for which feedback stands
const STALL = 250; // ms; a picture that froze for longer is tried again
const LATEST_SOUND = 1500; // ms after its target; by then the audio clock has stopped

const frame = element("div", { id: "frame" });
const feedback = element("p", { id: "feedback", role: "status" });
export const field = element("main", { id: "field" }, frame, feedback);
const showField = addStage(field);
let onResponse = null;

/** Pass on a press, with the answer that it stands for. */
export const respond = (event, answer) => onResponse?.(event.timeStamp, answer);

/** Call `action(event)` when one of these keys goes down on the stage. */
export function onKeys(keys, action) {
  addEventListener("keydown", (event) => {
    if (!keys.includes(event.key) || field.hidden) return;
    event.preventDefault();
    if (!event.repeat) action(event);
  });
}

export async function prepare(run) {
  run.stimuli = await Promise.all(run.conditions.map((condition) => loadStimulus(condition, run.stimulus_files)));
  run.sound = run.stimuli.some((stimulus) => stimulus.sound);
  const size = Math.max(144, ...run.stimuli.filter((stimulus) => !stimulus.sound).map((stimulus) => stimulus.size));
  frame.style.width = frame.style.height = `${size}px`;
}

/** Return the stimuli that differ in more than their options. */
export const distinctStimuli = (run) =>
  run.stimuli.filter((each) => each === run.stimuli.find((other) => other.name === each.name));

/** Show what comes before a trial, and say whether anything was shown. */
export async function introduce(step, run, previous) {
  if (previous?.place === step.place) return false;
  if (step.practice && step.place === 0) {
    await proceed("Practice", ["These first trials are easy, and tell you how you did."], "Start");
  } else if (step.practice_over) {
    await proceed("The experiment", [`From now on it is harder${run.feedback ? "" : ", and you are not told how you did"}.`], "Start");
  } else if (step.rest) {
    const done = `You have done ${Math.round((100 * step.place) / step.size)}%. Go on when you are ready.`;
    await proceed("Take a rest", [done], "Continue", run.lastTrialAt + 1000 * run.rest);
  } else {
    return false;
  }
  return true;
}

/** Show the server's word on the last trial, before anything else. */
export function conclude(step) {
  if (!step.feedback) return null;
  feedback.textContent = step.feedback;
  const until = performance.now() + READING;
  return new Promise((resolve) => {
    function finish() {
      onFrame(null);
      onInterruption(null);
      feedback.textContent = "";
      resolve();
    }
    onInterruption(finish);
    onFrame((now) => now >= until && finish());
  });
}

/**
 * Run one trial until it ends or is interrupted, and call `save(record, answer)`.
 * From its onset the level follows `corners`. With `background`, the stimulus also runs at level 0
 * before and after, beside one for the other sense, so that nothing tells what will come or when.
 */
export function runTrial(step, run, { corners, answer = 1, background = false, hint, save }) {
  const period = framePeriod();
  // Pictures change at one rate on every screen, and begin and end on such a change.
  const update = Math.max(period, run.update_rate ? 1000 / run.update_rate : 0);
  const whole = (seconds, unit) => Math.max(1, Math.round((1000 * seconds) / unit)) * unit;
  const own = run.stimuli[step.condition];
  const playing = [own, background && run.stimuli.find((other) => other.sound !== own.sound)].filter(Boolean);
  const [seen, heard] = [false, true].map((sound) => playing.find((each) => each.sound === sound));
  const picture = seen && createPicture(seen, answer);
  const length = own.sound || !step.duration ? 1000 * step.duration : whole(step.duration, update);
  let opens, target, onset, shown, press, sound, soundOnset, drawn;
  let dropped = 0;

  frame.replaceChildren(picture?.canvas ?? "");
  showField(`${step.practice ? "Practice" : `${Math.floor((100 * step.place) / step.size)}% done`}. ${hint}`);

  function open(now) {
    opens = now;
    target = now + Math.round(whole(step.wait, update) / period) * period;
    frame.classList.add("open");
    sound = heard && createSound(heard, answer);
    if (own.sound) soundOnset = sound.schedule(corners, step.duration, target);
    onResponse = (time, chosen) => {
      if (time < opens || press) return;
      press = { time, chosen };
      frame.classList.add("pressed");
    };
  }

  function record(now, interrupted) {
    const began = onset ?? soundOnset?.() ?? Math.max(target, now, press?.time ?? now);
    const duration = (shown ?? Math.max(0, Math.min(now - began, own.sound ? length : Infinity))) / 1000;
    const window = duration + run.response_window;
    const inTime = press && press.time - began <= 1000 * window;
    const common = {
      number: step.number,
      slot: step.place,
      wait: Math.max(0, began - opens) / 1000,
      target: moment(target),
      onset: moment(began),
      frame: period / 1000,
      time: inTime ? Math.min((press.time - began) / 1000, window) : null,
      duration,
      window,
      dropped,
      interrupted,
    };
    save(common, inTime ? press.chosen : null);
  }

  function draw(now, on) {
    const visible = background || on;
    frame.classList.toggle("showing", Boolean(picture) && visible);
    const origin = own.sound ? target : (onset ?? target);
    const tick = Math.floor((now - origin + period / 2) / update);
    if (!picture || !visible || tick === drawn) return;
    drawn = tick;
    const level = on && !own.sound ? levelAt(corners, (tick * update) / 1000) : 0;
    picture.draw(level, (now - opens) / 1000);
  }

  return new Promise((resolve) => {
    function finish(now, interrupted) {
      onFrame(null);
      onInterruption(null);
      onResponse = null;
      sound?.stop();
      frame.className = "";
      byId("photodiode").classList.remove("on");
      if (target !== undefined) record(now, interrupted);
      resolve();
    }

    onInterruption(() => finish(performance.now(), true));
    onFrame((now, missed) => {
      opens ??= now + GAP;
      if (now < opens) return;
      if (target === undefined) open(now);
      else dropped += missed;
      if (press?.time < (onset ?? soundOnset?.() ?? Infinity)) return finish(now, false);
      if (!own.sound && onset !== undefined && shown === undefined && missed * period > STALL) return finish(now, true);

      if (onset === undefined && now >= (soundOnset?.() ?? target) - period / 2) onset = soundOnset?.() ?? now;
      if (onset === undefined && now > target + LATEST_SOUND) return interrupt("sound");
      // A press does not cut the stimulus short, or its duration would depend on the response.
      if (shown === undefined && now - onset >= length - (own.sound ? 0 : period / 2)) shown = own.sound ? length : now - onset;
      const on = onset !== undefined && shown === undefined;
      draw(now, on);
      byId("photodiode").classList.toggle("on", on);

      const over = press || now >= onset + shown + 1000 * run.response_window;
      if (shown !== undefined && over) finish(now, false);
    });
  });
}

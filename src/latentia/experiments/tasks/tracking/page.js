// Robinson's console: two lights and a slider.

import { onInterruption } from "../attention.js";
import { byId, element } from "../dom.js";
import { framePeriod, moment, onFrame } from "../frames.js";
import { copyable, proceed, reveal } from "../screens.js";
import { startNoise } from "../sound.js";

const LEAD_IN = 1500; // ms from the console's appearance to the first flash
const STALL = 1000; // ms; a longer gap breaks the sequence as a pause would
const LARGE_STEP = { ArrowLeft: -5, ArrowDown: -5, ArrowRight: 5, ArrowUp: 5 };

const slider = byId("slider");
const lights = [byId("left"), byId("right")];
let touched = false;

for (let value = 0; value <= 100; value += 2) {
  const mark = byId("scale").appendChild(element("i"));
  mark.style.left = `${value}%`;
  if (value % 10 === 0) mark.dataset.label = value;
}
slider.oninput = slider.onpointerdown = () => setSlider(slider.valueAsNumber, true);
slider.onkeydown = (event) => {
  if (!event.shiftKey || !(event.key in LARGE_STEP)) return;
  event.preventDefault();
  setSlider(slider.valueAsNumber + LARGE_STEP[event.key], true);
};
// A stray click must not take the keyboard away from the slider.
byId("console").onmousedown = (event) => event.target === slider || event.preventDefault();

function setSlider(value, byHand) {
  slider.value = value;
  byId("reading").value = slider.value;
  touched = byHand;
}

export const warning = () =>
  "The lights are small, but may flash quickly. If flashing lights have ever given you a seizure " +
  "or a migraine, please do not take part. Escape stops them at any time.";

/** Show what comes before a block, and say whether anything was shown. */
export async function introduce(step, run, previous) {
  if (step.resumed || previous?.block === step.block) return false;
  if (step.new_session && previous) {
    const advice = "You may close this page now. For the next session, come back by this link:";
    await proceed("This session is complete", [step.pay, advice, copyable(location.href)], "Go on now", run.rest);
  } else if (step.rest && previous) {
    await proceed("Take a rest", [step.pay, "Go on when you are ready."], "Continue", run.rest);
  }
  const minutes = Math.max(1, Math.round(step.outcomes.length / step.rate / 60));
  const length = `This block lasts about ${minutes} minute${minutes > 1 ? "s" : ""}. The slider starts at 50.`;
  const title = `Block ${step.block} of ${step.blocks}${step.practice ? ": practice" : ""}`;
  await proceed(title, [length], "Start");
  return true;
}

/** Flash the rest of a block, until it ends or is interrupted. */
export function present(step, run, outbox) {
  const frame = framePeriod();
  const period = 1000 / step.rate;
  const wanted = Math.round((1000 * run.flash_duration) / frame);
  const litFrames = Math.max(1, Math.min(wanted, Math.floor(period / frame) - 1));
  const stopNoise = run.sound ? startNoise(true) : null;
  let origin = null;
  let slot = 0; // flashes are due at origin + slot * period, so errors cannot add up
  let shown = 0;
  let flash = null; // the latest, whose estimate is still to be read

  setSlider(Math.round(100 * step.slider), step.touched);
  reveal("console");
  slider.focus();

  function light(side) {
    lights.forEach((lamp, index) => lamp.classList.toggle("on", index === side));
    byId("photodiode").classList.toggle("on", side !== null);
  }

  function readSlider(interrupted) {
    if (!flash) return;
    const { number, target, onset, offset = performance.now(), dropped, resumed } = flash;
    flash = null;
    outbox.add({
      kind: "flash",
      number,
      target: moment(target),
      onset: moment(onset),
      duration: Math.max(0, offset - onset) / 1000,
      frame: frame / 1000,
      estimate: slider.valueAsNumber / 100,
      dropped,
      touched,
      resumed,
      interrupted,
    });
  }

  return new Promise((resolve) => {
    function finish(interrupted) {
      onFrame(null);
      onInterruption(null);
      light(null);
      stopNoise?.();
      readSlider(interrupted);
      resolve();
    }

    onInterruption(() => finish(true));
    onFrame((now, missed) => {
      origin ??= now + Math.round(LEAD_IN / frame) * frame;
      if (flash) flash.dropped += missed;
      if (flash && flash.offset === undefined) {
        if (now - flash.onset < (litFrames - 0.5) * frame) return;
        light(null);
        flash.offset = now;
        return; // which leaves at least one dark frame
      }
      const target = origin + slot * period;
      if (now < target - frame / 2) return;
      if (shown === step.outcomes.length) return finish(false);
      light(step.outcomes[shown]);
      readSlider(false);
      const resumed = shown ? now - target > STALL : step.resumed;
      flash = { number: step.number + shown++, target, onset: now, dropped: 0, resumed };
      // After a stall, skip the slots that it used up; do not catch up in a burst.
      slot = Math.max(slot + 1, Math.ceil((now - origin) / period + 0.5));
    });
  });
}

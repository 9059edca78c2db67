// The tracking task: blocks of flashes, with rests, pay and the ends of sessions between them.

import { interrupt, onInterruption } from "../attention.js";
import { byId, element } from "../dom.js";
import { framePeriod, moment, onFrame } from "../frames.js";
import { returnLink } from "../leaving.js";
import { addStage, button, proceed, usesTouch } from "../screens.js";
import { startNoise } from "../sound.js";
import { Console } from "./console.js";

const LEAD_IN = 1500; // ms from the console's appearance to the first flash
const STALL = 1000; // ms; a longer gap breaks the sequence as a pause would
const EXAMPLE = [1, 1, 0, 1, 1, 1, 0, 1, 0, 1];

const stage = element("main", { id: "console" });
const panel = new Console(stage);
const showStage = addStage(stage);
[panel.lights[0].id, panel.lights[1].id, panel.slider.id] = ["left", "right", "slider"];
// A stray click must not take the keyboard away from the slider.
stage.onmousedown = (event) => event.target === panel.slider || event.preventDefault();

await new Promise((onload, reject) => {
  const onerror = () => reject(new Error("This page did not load fully. Please reload it."));
  document.head.append(element("link", { rel: "stylesheet", href: new URL("page.css", import.meta.url), onload, onerror }));
});

export const prepare = () => {};
export const instructions = (run) => run.instructions;
const howToMove = () =>
  usesTouch() ? "Drag the slider with a finger." : "Drag the slider, or use the arrow keys (with Shift for larger steps).";
export const controls = () => `${howToMove()} ${usesTouch() ? "The Pause button stops" : "Escape pauses"} the task.`;

/** Return a console to try, on which ten flashes can be played. */
export function example(run, signal) {
  const box = element("div", { className: "try" });
  const model = new Console(box);
  model.light(1);
  signal.onabort = () => onFrame(null);
  function play() {
    const start = performance.now();
    model.slider.focus({ preventScroll: true });
    onFrame((now) => {
      const flashes = (now - start) / 500 - 1;
      model.light(flashes % 1 < 0.1 ? EXAMPLE[Math.floor(flashes)] : null);
    });
  }
  const caption = element("figcaption", {}, "Try the slider here. In the example, 7 flashes in 10 are on the right.");
  return element("div", { className: "examples" }, element("figure", { className: "wide" }, box, caption, button("Play the example", play, "quiet")));
}

/** Return the pay so far as a table whose lines add up. */
export function summary({ pay }) {
  const line = ([what, amount]) => element("tr", {}, element("th", { scope: "row" }, what), element("td", {}, amount));
  return pay && element("table", { className: "pay" }, ...pay.map(line));
}

/** Show what comes before a block, and say whether anything was shown. */
export async function introduce(step, run, previous) {
  if (step.resumed || previous?.place === step.place) return false;
  const rested = run.lastTrialAt + 1000 * run.rest;
  if (step.ended) {
    const advice = `Next is ${step.session.toLowerCase()}, which takes ${step.session_length}. You may start it now, or close this page and come back by this link:`;
    await proceed(`${step.ended} is complete`, [summary(step), advice, returnLink()], "Start the next session", rested);
  } else if (step.rest) {
    await proceed("Take a rest", [summary(step), "Go on when you are ready."], "Continue", rested);
  }
  const session = step.session && `${step.session} takes ${step.session_length} in all.`;
  const title = `Block ${step.block} of ${step.blocks}${step.practice ? ": practice" : ""}`;
  await proceed(title, [session, `This block lasts ${step.block_length}. The slider starts at 50.`], "Start");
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

  panel.set(Math.round(100 * step.slider), step.touched);
  showStage(`${step.session ? `${step.session}. ` : ""}${howToMove()}`);
  panel.slider.focus();

  function light(side) {
    panel.light(side);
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
      estimate: panel.slider.valueAsNumber / 100,
      touched: panel.touched,
      dropped,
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
      // Decided before the light goes on: one put out again within this frame would never be seen.
      if (outbox.full) return interrupt("unsaved");
      light(step.outcomes[shown]);
      readSlider(false);
      const resumed = shown ? now - target > STALL : step.resumed;
      flash = { number: step.number + shown++, target, onset: now, dropped: 0, resumed };
      // After a stall, skip the slots that it used up; do not catch up in a burst.
      slot = Math.max(slot + 1, Math.ceil((now - origin) / period + 0.5));
    });
  });
}

// The threshold task: noise throughout, and in it evidence that builds up and is cut off.

import { examples } from "../example.js";
import { isPress, usesTouch } from "../screens.js";
import { distinctStimuli, field, onKeys, respond, runTrial } from "../trials.js";

export { conclude, introduce, prepare } from "../trials.js";

const EXAMPLE = [[0, 0], [0.7, 0], [2.2, 1]];

onKeys([" "], respond);
field.onpointerdown = (event) => isPress(event) && respond(event);

const action = () => (usesTouch() ? "Touch the screen" : "Press the space bar");

export const instructions = (run) =>
  `Each trial begins with a short wait. Then ${distinctStimuli(run).map((each) => each.description).join(", or ")}` +
  " may slowly become noticeable. Respond as soon as you notice it. Be as quick as you can, but do not guess.\n\n" +
  "Often there will be nothing to notice. Then simply wait, and the next trial will start by itself.";

export const controls = () =>
  usesTouch() ? "To respond, touch the screen anywhere. The Pause button stops the task." : "To respond, press the space bar or click. Escape pauses the task.";

export const example = (run, signal) =>
  examples(distinctStimuli(run).map((each) => [each, `A clear example of ${each.description}`, EXAMPLE]), run, signal);

export const present = (step, run, outbox) =>
  runTrial(step, run, {
    corners: [[0, 0], [step.ramp, step.strength]],
    background: true,
    hint: `${action()} when you notice it.`,
    save: (record) => outbox.add({ kind: "trial", asked: step.duration, ...record }),
  });

// The two-choice task: a brief stimulus at one level, and an answer by key, click or touch.

import { element } from "../dom.js";
import { examples } from "../example.js";
import { isPress, proceed, usesTouch } from "../screens.js";
import * as trials from "../trials.js";

export { conclude, prepare } from "../trials.js";

const KEYS = ["ArrowLeft", "ArrowRight"];

const buttons = KEYS.map((_, answer) =>
  element("button", { tabIndex: -1, onpointerdown: (event) => isPress(event) && trials.respond(event, answer) }),
);
trials.field.append(element("div", { id: "answers" }, ...buttons));
trials.field.dataset.fixation = "";
trials.onKeys(KEYS, (event) => trials.respond(event, KEYS.indexOf(event.key)));

const questions = (run) => [...new Set(run.stimuli.map((stimulus) => stimulus.question))].join(" ");

export const instructions = (run) =>
  `Each trial begins with a short wait, and then something is presented briefly. ${questions(run)}\n\n` +
  "It will often be hard to tell. Answer every time, and guess if you are unsure. Being right matters more than being quick.";

export const controls = () =>
  usesTouch()
    ? "To answer, touch one of the two buttons. The Pause button stops the task."
    : "To answer, press the left or the right arrow key, or click a button. Escape pauses the task.";

export function example(run, signal) {
  const both = (stimulus) => stimulus.answers.map((label, answer) => [stimulus, `The answer here is: ${label}`, [[0, run.highest]], answer]);
  return examples(trials.distinctStimuli(run).flatMap(both), run, signal);
}

export async function introduce(step, run, previous) {
  if (!step.unattended || previous?.number === step.number) return trials.introduce(step, run, previous);
  await proceed("Are you still there?", ["The last few trials had no answer.", controls()]);
  return true;
}

export function present(step, run, outbox) {
  const { question, answers } = run.stimuli[step.condition];
  buttons.forEach((button, answer) => (button.textContent = usesTouch() ? answers[answer] : [`← ${answers[0]}`, `${answers[1]} →`][answer]));
  return trials.runTrial(step, run, {
    corners: [[0, step.level]],
    answer: step.answer,
    hint: question,
    save: (record, chosen) => outbox.add({ kind: "choice", level: step.level, answer: step.answer, chosen, ...record }),
  });
}

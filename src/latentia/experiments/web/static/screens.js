// The card of text between stimuli, and the stages on which stimuli appear.

import { interrupt } from "./attention.js";
import { byId, element, sleep } from "./dom.js";

const QUIET = 600; // ms without a press, before a new card's buttons work

let ended = false;
let footer = "";
let presses = 0;
let touch = matchMedia("(pointer: coarse)").matches;

addEventListener("pointerdown", (event) => {
  presses++;
  touch = event.pointerType !== "mouse";
}, true);
addEventListener("keydown", (event) => {
  if (event.key !== "Tab") presses++;
  if (event.repeat && event.target.matches?.("button") && event.key !== "Tab") event.preventDefault();
}, true);

/** Whether the participant works the page by touch. */
export const usesTouch = () => touch;

/** Show one of the page's main parts, and hide the others. */
export function reveal(part) {
  for (const each of document.querySelectorAll("main")) each.hidden = each !== part;
}

/** Add a stage to the page, and return the function that shows it with a hint. */
export function addStage(stage) {
  const hint = element("p", { className: "hint" });
  const pause = element("button", { className: "pause", tabIndex: -1 }, "Pause");
  pause.onpointerdown = (event) => event.stopPropagation(); // it is no response
  pause.onclick = () => interrupt("button");
  Object.assign(stage, { className: "stage", hidden: true, oncontextmenu: () => false }).append(hint, pause);
  document.body.prepend(stage);
  return (text) => {
    hint.textContent = touch ? text : `${text} Escape pauses.`;
    reveal(stage);
  };
}

/** Whether a pointer event is a touch or a plain left click. With Control, a Mac's is a right click. */
export const isPress = (event) => event.button === 0 && !event.ctrlKey;

/** Put this under every card from now on. */
export function setFooter(node) {
  footer = node;
}

export const button = (label, onclick, className = "") => element("button", { onclick, className }, label);

/**
 * Fill a card or a dialog. A string is plain text, in which a blank line starts a paragraph.
 * No button has the focus, and none works until the participant has stopped pressing and any
 * `wait` is over, so a held key or a late response cannot skip what is shown.
 */
export function fill(container, title, parts, buttons, wait) {
  const heading = element("h1", { tabIndex: -1 }, title);
  const body = parts.filter(Boolean).flatMap((part) =>
    typeof part === "string" ? part.trim().split(/\n\s*\n/).map((text) => element("p", {}, text)) : part,
  );
  container.replaceChildren(heading, ...body, element("div", { className: "actions" }, ...buttons));
  heading.focus();
  arm(buttons, wait);
}

async function arm(buttons, wait) {
  for (const each of buttons) each.disabled = true;
  for (let seen = null; buttons.length && seen !== presses; ) {
    seen = presses;
    await Promise.all([sleep(QUIET), wait]);
  }
  for (const each of buttons) each.disabled = false;
}

/** Show a card. */
export function show(title, parts = [], buttons = [], wait = null) {
  if (ended) return;
  reveal(byId("card"));
  fill(byId("card"), title, parts, buttons, wait);
  byId("card").append(footer);
  scrollTo(0, 0);
}

/** Show a last card, in place of any other. Only another call of `end` replaces it. */
export function end(title, parts) {
  ended = false;
  show(title, parts);
  ended = true;
}

export const hasEnded = () => ended;

/** Show a card and return the index of the answer chosen. The first stands out unless all are `equal`. */
export function choose(title, parts, answers, equal = false) {
  return new Promise((resolve) =>
    show(title, parts, answers.map((label, index) => button(label, () => resolve(index), index || equal ? "quiet" : ""))),
  );
}

/** Show a card until its one button is pressed, which cannot be done before the time `until`. */
export function proceed(title, parts, label = "Continue", until = 0) {
  return new Promise((resolve) => {
    const onward = button(label, resolve);
    show(title, parts, [onward], countDown(onward, label, until));
  });
}

async function countDown(onward, label, until) {
  while (Date.now() < until) {
    onward.textContent = `${label} in ${Math.ceil((until - Date.now()) / 1000)} s`;
    await sleep(Math.min(1000, until - Date.now()));
  }
  onward.textContent = label;
}

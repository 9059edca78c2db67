// The card of text between stimuli, and switching to a stage.

import { byId, element, sleep } from "./dom.js";

let ended = false;

/** Show one of the page's main parts, and hide the others. */
export function reveal(id) {
  for (const part of document.querySelectorAll("main")) part.hidden = part.id !== id;
}

/** Show a card. A string is plain text, in which a blank line starts a paragraph. */
export function show(title, parts = [], buttons = []) {
  if (ended) return;
  const heading = element("h1", { tabIndex: -1 }, title);
  const body = parts.filter(Boolean).flatMap((part) =>
    typeof part === "string"
      ? part.trim().split(/\n\s*\n/).map((text) => element("p", {}, text))
      : part,
  );
  byId("card").replaceChildren(heading, ...body, element("div", { className: "actions" }, ...buttons));
  reveal("card");
  scrollTo(0, 0);
  heading.focus();
}

/** Show a card that nothing replaces. */
export function end(title, parts) {
  show(title, parts);
  ended = true;
}

export const copyable = (text) => element("p", { className: "copy" }, text);

/** Show a card and return the index of the answer chosen. None has the focus at first. */
export function choose(title, parts, answers, equal = false) {
  return new Promise((resolve) => {
    const button = (label, index) =>
      element("button", { className: index || equal ? "quiet" : "", onclick: () => resolve(index) }, label);
    show(title, parts, answers.map(button));
  });
}

/** Show a card until its one button is pressed, which takes at least `seconds`. */
export async function proceed(title, parts, label = "Continue", seconds = 0) {
  const button = element("button", { disabled: true });
  show(title, parts, [button]);
  const until = Date.now() + 1000 * seconds;
  while (Date.now() < until) {
    button.textContent = `${label} in ${Math.ceil((until - Date.now()) / 1000)} s`;
    await sleep(Math.min(250, until - Date.now()));
  }
  Object.assign(button, { disabled: false, textContent: label }).focus({ preventScroll: true });
  await new Promise((resolve) => (button.onclick = resolve));
}

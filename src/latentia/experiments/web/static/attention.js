// Whatever must stop a stimulus: a hidden tab, lost focus, Escape, or data that are not being saved.

let reason = null;
let stop = null;

export function interrupt(why) {
  reason ??= why;
  stop?.(); // at once, since a page that is closing runs no later task
}

/** Return why the task must pause, if it must. */
export const interruption = () => reason;

/** The participant has asked to go on. */
export function carryOn() {
  reason = null;
}

/** Call `halt` on any interruption from now on; null stops it. */
export function onInterruption(halt) {
  stop = halt;
}

addEventListener("blur", () => interrupt("blur"));
addEventListener("pagehide", () => interrupt("hidden"));
document.addEventListener("visibilitychange", () => document.hidden && interrupt("hidden"));
addEventListener("keydown", (event) => event.key === "Escape" && interrupt("escape"));

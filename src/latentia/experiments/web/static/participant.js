// A participant's visit, from the link to the completion code.
//
// A task's page.js exports: `prepare(run)`; `instructions(run)` and `controls(run)`, which are text;
// `example(run, signal)`, an element; `introduce(step, run, previous)`, which shows any cards that
// are due and says whether it did; `present(step, run, outbox)`; and optionally `conclude(step)`,
// which follows each presentation, and `summary(step)`, an element for the last card.

import { carryOn, interrupt, interruption } from "./attention.js";
import { checkDevice, isLargeEnough, waitForRoom } from "./checks.js";
import { byId, copyText, element, sleep } from "./dom.js";
import { askConsent, enterByGeneralLink, notMe, rememberRun } from "./entry.js";
import { decline, deliverDepartures, offerLeaving, offerWithdrawal, returnLink } from "./leaving.js";
import { forgetRun } from "./memory.js";
import { Outbox } from "./outbox.js";
import { button, choose, end, hasEnded, proceed, setFooter, show } from "./screens.js";
import { silence, unlock } from "./sound.js";

const SLOW = 4000; // ms
const REDIRECT_AFTER = 5000; // ms
const GONE = 410;
const PAUSES = {
  hidden: "The task stopped because this page was hidden.",
  blur: "The task stopped because another window was in use.",
  escape: "You paused the task.",
  button: "You paused the task.",
  resized: "The task stopped because this window became too small.",
  sound: "The task stopped because the sound did. Please check your headphones.",
  unsaved: "The task stopped because your responses could not be saved. They are saved now.",
};

async function visit() {
  show("Loading");
  await deliverDepartures();
  const general = !location.hash.slice(1) && new URLSearchParams(location.search).has("join");
  let [key, isNew] = general ? await enterByGeneralLink() : [location.hash.slice(1), false];
  if (!/^[0-9a-f]{32}$/.test(key)) throw new Error("Please open the whole link that the researcher gave you.");
  history.replaceState(null, "", `${location.pathname}#${key}`);

  const [run, outbox] = await Outbox.open(key, fail);
  if (hasEnded()) return outbox.close();
  if (run.general) rememberRun(key);
  run.lastTrialAt = Date.now() - 1000 * run.since_last_trial;
  if (run.preview) run.title = `Preview: ${run.title}`;
  document.title = run.title;
  if (run.consent) {
    if (!isNew) await askConsent(run, () => decline({ key }, outbox));
    isNew = true;
    outbox.note("consent");
  }
  let step = await outbox.next();
  const task = await import(`./${run.task}/page.js`);
  const unfinished = step.kind !== "done";
  if (unfinished) {
    offerLeaving(run, outbox);
    await task.prepare(run);
    await checkDevice(run, outbox);
    await instruct(task, run, outbox, isNew);
    step = await perform(task, step, run, outbox);
  }
  outbox.close();
  offerWithdrawal(run, outbox);
  await complete(task, step, unfinished);
}

async function instruct(task, run, outbox, isNew) {
  const shown = new AbortController();
  const advice = run.begun ? "You will go on where you left off." : run.general && "Please note this down, in case you need to come back.";
  const who = element("p", { className: "who" }, "You are participant ", element("strong", {}, run.subject), ". ", advice || "");
  const parts = [who, run.own_instructions ?? task.instructions(run), task.controls(run), task.example(run, shown.signal)];
  const answers = isNew ? ["Continue"] : ["Continue", "This is not me"];
  const answer = await choose(run.begun ? "Welcome back" : "Instructions", parts, answers);
  shown.abort();
  if (answer) {
    setFooter("");
    notMe(run, outbox);
    await new Promise(() => {});
  }
  outbox.note("instructed");
}

/** Present steps until the server says that there are no more, and return its last word. */
async function perform(task, step, run, outbox) {
  const watchSize = () => isLargeEnough(run.display) || interrupt("resized");
  addEventListener("resize", watchSize);
  carryOn();
  byId("photodiode").hidden = !run.display.photodiode;
  for (let previous = null; step.kind !== "done"; ) {
    if (await task.introduce(step, run, previous)) carryOn();
    if (run.sound) await unlock();
    watchSize();
    if (!interruption()) await task.present(step, run, outbox);
    run.lastTrialAt = Date.now();
    previous = step;
    const paused = interruption();
    if (paused) {
      outbox.note(paused);
      showWaiting();
    }
    step = await nextStep(outbox);
    if (!interruption()) await task.conclude?.(step);
    if (paused && step.kind !== "done") {
      await waitForRoom(run.display);
      await proceed("Paused", [PAUSES[paused], "You will go on where you left off. If you close this page, come back by this link:", returnLink()]);
      carryOn();
    }
  }
  return step;
}

const showWaiting = () => show("Paused", ["Waiting until your responses are saved. Please keep this page open."]);

/** Fetch the next step. If that is slow, leave the stage, so that it cannot start unawares. */
async function nextStep(outbox) {
  const timer = setTimeout(() => {
    interrupt("unsaved");
    showWaiting();
  }, SLOW);
  return outbox.next().finally(() => clearTimeout(timer));
}

async function complete(task, step, justNow) {
  if (hasEnded()) return;
  byId("photodiode").hidden = true;
  const automatic = step.redirect && justNow;
  const note = element("span", { hidden: !automatic }, " (this happens by itself in a few seconds)");
  const onward = step.redirect && element("p", {}, element("a", { href: step.redirect }, "Continue"), note);
  const copy = button("Copy", () => copyText(copy, step.code), "link");
  const code = element("p", { className: "code" }, "Your completion code: ", element("strong", {}, step.code), copy);
  end("Finished", [!justNow && "You have finished this experiment already.", step.thanks, task.summary?.(step), code, onward]);
  if (!automatic) return;
  byId("card").querySelector("footer button").addEventListener("click", () => (note.hidden = true));
  await sleep(REDIRECT_AFTER);
  if (!note.hidden) location.assign(step.redirect);
}

function fail(error) {
  if (error.status === GONE) forgetRun(location.hash.slice(1));
  if (hasEnded()) return;
  if (error.status === GONE) setFooter("");
  interrupt("unsaved");
  silence();
  end("This page cannot go on", [error.message]);
}

addEventListener("hashchange", () => location.reload());
addEventListener("error", (event) => fail(event.error ?? event)); // such as full storage, inside a frame
visit().catch(fail);

// A participant's visit, from the link to the completion code.

import { carryOn, interrupt, interruption } from "./attention.js";
import { checkDevice } from "./checks.js";
import { byId, element, sleep } from "./dom.js";
import { moment } from "./frames.js";
import { Outbox, insist, newSecret } from "./outbox.js";
import { choose, copyable, end, proceed, show } from "./screens.js";
import { unlock } from "./sound.js";

const REMEMBERED = "latentia 1 run ";
const SLOW = 4000; // ms
const PAUSES = {
  hidden: "The task stopped because this page was hidden.",
  blur: "The task stopped because another window was in use.",
  escape: "You stopped the task.",
  unsaved: "The task stopped because your responses could not be saved. They are saved now.",
};

async function visit() {
  show("Loading");
  let key = location.hash.slice(1);
  let consented = false;
  const query = new URLSearchParams(location.search);
  if (!key && query.has("join")) [key, consented] = await join(query);
  if (!/^[0-9a-f]{32}$/.test(key)) throw new Error("Please open the whole link that the researcher gave you.");
  history.replaceState(null, "", `${location.pathname}#${key}`);

  const [run, outbox] = await Outbox.open(key, fail);
  const note = (kind) => outbox.add({ kind, at: moment() });
  document.title = run.preview ? `Preview: ${run.title}` : run.title;
  if (run.consent) {
    if (!consented) await askConsent(run);
    note("consent");
  }
  let step = await outbox.next();
  if (step.kind !== "done") {
    await checkDevice(run, outbox);
    step = await perform(step, run, outbox, note);
  }
  outbox.close();
  await complete(step, key);
}

/** Start a run from the general link, or find the one that this browser began. */
async function join(query) {
  const code = query.get("join");
  const welcome = await insist(`api/welcome?join=${encodeURIComponent(code)}`);
  const subject = query.get(welcome.id_parameter) || null;
  const name = `${REMEMBERED}${code} ${subject ?? ""}`;
  const earlier = JSON.parse(localStorage.getItem(name));
  document.title = welcome.title;
  if (earlier?.joined && (subject || (!earlier.finished && (await isSamePerson())))) return [earlier.key, false];
  await askConsent(welcome);
  // The key is kept first, so that a reload before the reply finds the same run.
  const key = earlier && !earlier.joined ? earlier.key : newSecret();
  localStorage.setItem(name, JSON.stringify({ key }));
  await insist("api/join", { code, key, subject });
  localStorage.setItem(name, JSON.stringify({ key, joined: true }));
  return [key, true];
}

async function isSamePerson() {
  const question = "Somebody began this experiment in this browser, and has not finished. Was it you?";
  return (await choose("Welcome", [question], ["Yes, continue", "No, I am new"])) === 0;
}

async function askConsent({ title, consent }) {
  if ((await choose(title, [consent], ["I agree", "I do not agree"])) === 0) return;
  end("Thank you", ["You have not taken part. You may close this page."]);
  await new Promise(() => {});
}

/** Present steps until the server says that there are no more, and return its last word. */
async function perform(step, run, outbox, note) {
  const task = await import(`./${run.task}/page.js`);
  const title = run.instructed ? "Welcome back" : "Instructions";
  await proceed(title, [run.instructions, task.warning(run), run.instructed && "You will go on where you left off."]);
  note("instructed");
  carryOn();
  byId("photodiode").hidden = !run.display.photodiode;
  for (let previous = null; step.kind !== "done"; ) {
    if (await task.introduce(step, run, previous)) carryOn();
    if (run.sound) await unlock();
    if (!interruption()) await task.present(step, run, outbox);
    previous = step;
    const paused = interruption();
    if (paused) {
      note(paused);
      showWaiting();
    }
    step = await nextStep(outbox);
    if (paused && step.kind !== "done") {
      await proceed("Paused", [PAUSES[paused], "You will go on where you left off."]);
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

async function complete(step, key) {
  for (const name of Object.keys(localStorage).filter((name) => name.startsWith(REMEMBERED))) {
    const run = JSON.parse(localStorage.getItem(name));
    if (run.key === key) localStorage.setItem(name, JSON.stringify({ ...run, finished: true }));
  }
  byId("photodiode").hidden = true;
  const onward = step.redirect && element("p", {}, element("a", { href: step.redirect }, "Continue"), " (this happens by itself in a few seconds)");
  end("Finished", [step.thanks, step.pay, "Your completion code:", copyable(step.code), onward]);
  if (!step.redirect) return;
  await sleep(5000);
  location.assign(step.redirect);
}

function fail(error) {
  end("The experiment has stopped", [error.message]);
  interrupt("unsaved");
}

addEventListener("hashchange", () => location.reload());
addEventListener("error", fail); // such as the browser's storage being full, inside a frame
visit().catch(fail);

// From a link to a run: which run is this person's, and their consent.

import { element } from "./dom.js";
import { decline } from "./leaving.js";
import { recall, remember } from "./memory.js";
import { newSecret } from "./outbox.js";
import { insist } from "./request.js";
import { button, choose, end, hasEnded, show, usesTouch } from "./screens.js";

const MOST_KEYS = 1000;
const WHEN = { weekday: "short", day: "numeric", month: "short", hour: "numeric", minute: "2-digit" };

/** Find the visitor's run or start one, and return its key and whether they have just agreed. */
export async function enterByGeneralLink() {
  const query = new URLSearchParams(location.search);
  const keys = recall("run").map((run) => run.key).slice(-MOST_KEYS);
  let welcome = await insist("api/welcome", { query: `${query}`, keys });
  while (welcome.id_problem) {
    query.set(welcome.id_parameter, await askId(welcome));
    history.replaceState(null, "", `?${query}`);
    welcome = await insist("api/welcome", { query: `${query}`, keys });
  }
  const own = welcome.own ?? (welcome.earlier.length ? await askWho(welcome) : null);
  if (own) return [own, false];
  if (welcome.refusal) throw new Error(welcome.refusal);

  const joining = { code: query.get("join"), key: newSecret() };
  await askConsent(welcome, () => decline(joining));
  // The key is kept first, so that a reload before the reply finds the same run.
  const link = new URLSearchParams({ join: joining.code, ...(welcome.subject && { [welcome.id_parameter]: "" }) });
  remember("run", joining.key, { key: joining.key, link: `?${link}` });
  await insist("api/join", { ...joining, subject: welcome.subject });
  return hasEnded() ? new Promise(() => {}) : [joining.key, true];
}

/** Know a run that began elsewhere, so that the general link does not start its owner again. */
export function rememberRun(key) {
  if (!recall("run").some((run) => run.key === key)) remember("run", key, { key });
}

function askId({ title, id_problem }) {
  const field = element("input", { id: "id", autocomplete: "off", spellcheck: false });
  const form = element("form", { id: "ask-id" }, element("label", { htmlFor: "id" }, "Your participant id"), field);
  const onward = button("Continue", () => form.requestSubmit());
  show(title, [`${id_problem} Please type or paste it exactly, so that your part can be credited to you.`, form], [onward]);
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve(field.value);
    };
  });
}

/** Ask a visitor to a browser that has been used before, and return their key if they have one. */
async function askWho({ title, earlier }) {
  const labels = earlier.map(({ name, began, finished, progress }) => {
    const state = finished ? "finished" : `${Math.floor(100 * progress)}% done`;
    return `I am ${name} (began ${new Date(1000 * began).toLocaleString("en-GB", WHEN)}, ${state})`;
  });
  const question =
    "This browser has been used for this experiment before. Each person may take part only once.\n\n" +
    "If you have begun or finished already, choose your own participant number, and check the time.";
  return earlier[(await choose(title, [question], ["I have not taken part before", ...labels], true)) - 1]?.key;
}

/** Warn, ask, and return on agreement. The participant can still decline until the card is replaced. */
export async function askConsent({ title, warning, consent, length }, onDecline) {
  document.title = title;
  const refusal = (label) => button(label, onDecline, "quiet");
  if (warning) {
    const risk =
      "If flashing or flicker has ever given you a seizure or a migraine, please do not take part.\n\n" +
      `You can stop the task at any time with ${usesTouch() ? "the Pause button" : "Escape"}.`;
    await new Promise((resolve) =>
      show("A warning about flashing", [warning, risk], [button("I understand", resolve), refusal("I will not take part")]),
    );
  }
  const agree = button("I agree");
  show(title, [consent, length], [agree, refusal("I do not agree")]);
  await new Promise((resolve) => (agree.onclick = resolve));
  Object.assign(agree, { disabled: true, textContent: "Starting…" });
}

/** Send away somebody who has found another person's run open. */
export function notMe(run, outbox) {
  const link = recall("run").find((each) => each.key === run.key)?.link;
  outbox.close();
  if (link) return location.assign(link);
  history.replaceState(null, "", location.pathname);
  end("This is another person's link", ["Please open the link that the researcher gave you."]);
}

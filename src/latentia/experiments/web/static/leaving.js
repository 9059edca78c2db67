// Declining, leaving early, and withdrawing one's data.

import { byId, copyable, element } from "./dom.js";
import { forget, forgetRun, recall, remember } from "./memory.js";
import { insist } from "./request.js";
import { button, end, fill, setFooter } from "./screens.js";
import { silence } from "./sound.js";

/** Keep a refusal or a withdrawal until the server has it, through reloads and outages. */
async function depart(message) {
  forgetRun(message.key);
  remember("departure", message.key, message);
  await insist("api/depart", message);
  forget("departure", message.key);
}

/** Deliver what an earlier page could not. Another experiment at this address refuses it. */
export const deliverDepartures = () => Promise.allSettled(recall("departure").map(depart));

export async function decline({ key, code }, outbox) {
  outbox?.close();
  end("Thank you", ["You have not taken part, and you may close this page."]);
  await depart({ key, code, reason: "declined" }).catch(() => forget("departure", key));
}

export const returnLink = () => copyable("Your link", location.href);

/** From now on, name the participant under every card and let them leave. */
export function offerLeaving(run, outbox) {
  const leave = button("Leave the experiment", () => askHow(run, outbox), "link");
  setFooter(footer(run, leave));
}

/** Once the task is over, offer only to delete the data. */
export function offerWithdrawal(run, outbox) {
  setFooter(footer(run, button("Withdraw my data", () => confirmWithdrawal(run, outbox), "link")));
}

const footer = (run, action) => element("footer", {}, element("span", {}, `Participant ${run.subject}`), action);

function ask(title, parts, buttons) {
  const dialog = byId("dialog");
  if (!dialog.open) dialog.showModal();
  fill(dialog, title, parts, [button("Go back", () => dialog.close()), ...buttons]);
}

function askHow(run, outbox) {
  const text =
    "You may leave at any time, without giving a reason.\n\n" +
    "If you keep your data in the study, the researcher can use your responses so far, and you can come back to finish.\n\n" +
    "If you withdraw your data, they are deleted from the study's database.";
  ask("Leave the experiment?", [text, run.leaving], [
    button("Leave and keep my data", () => leave(run, outbox), "quiet"),
    button("Leave and withdraw my data", () => confirmWithdrawal(run, outbox), "quiet"),
  ]);
}

function confirmWithdrawal(run, outbox) {
  const text =
    "Your responses, your id, and the record of any completion code or pay will be deleted. This cannot be undone.\n\n" +
    "A copy that the researcher has already downloaded is not deleted by this, but they are asked to replace it.";
  ask("Delete your data?", [text, run.leaving], [button("Delete my data", () => withdraw(run, outbox), "danger")]);
}

function stop(title) {
  byId("dialog").close();
  byId("photodiode").hidden = true;
  silence();
  end(title, ["Please keep this page open for a moment."]);
}

async function leave(run, outbox) {
  offerWithdrawal(run, outbox);
  stop("Saving your responses");
  outbox.note("left");
  try {
    await outbox.next();
    const text = "Your responses so far are saved. To finish later, or to withdraw your data, come back by this link:";
    end("You have left the experiment", [text, returnLink(), run.leaving]);
  } catch (error) {
    end("This page cannot go on", [error.message]);
  }
  outbox.close();
}

async function withdraw(run, outbox) {
  outbox.close();
  setFooter("");
  stop("Deleting your data");
  try {
    await depart({ key: run.key, reason: "withdrew" });
    end("Your data have been deleted", ["Thank you for your time. You may close this page.", run.leaving]);
  } catch (error) {
    end("Your data could not be deleted", [error.message, `Please ask the researcher to remove ${run.subject}.`]);
  }
}

// The researcher's page, which asks the server for news every two seconds.

import { byId, copyText, element, sleep } from "./dom.js";
import { plot } from "./plot.js";
import { receive, request } from "./request.js";
import { pinned, updateTable, write } from "./runs.js";

const MOST_PLOTS = 4; // besides those that are pinned
const STATES = ["running", "done", "between sessions", "away", "left", "not started", "failed check", "declined", "withdrew", "removed"];

const at = (path, more = {}) => `researcher/${path}?${new URLSearchParams([...new URLSearchParams(location.search), ...Object.entries(more)])}`;
const figures = new Map();
let base = new URL(".", location).href;
let refreshed = Promise.resolve();

/** Fetch the news and show them. Calls take turns, so that older news never replace newer. */
const refresh = () => (refreshed = refreshed.then(update).catch((error) => write(byId("banner"), error.message)));

async function update() {
  const status = await request(at("status"));
  if (status.address) base = status.address.replace(/\/?$/, "/");
  document.title = byId("title").textContent = status.title;
  write(byId("banner"), status.trouble && `Nothing can be saved (${status.trouble}). Participants are paused; free some disk space.`);

  const people = [...status.runs.filter((run) => run.link !== "preview"), ...status.departures];
  const counts = STATES.map((state) => [people.filter((run) => run.state === state).length, state]);
  write(byId("counts"), counts.filter(([count], place) => count || place < 2).map((pair) => pair.join(" ")).join(" · "));
  updateRecruitment(status);
  updateEdits(status);
  list(byId("notices"), status.notices);
  updateTable(status, { link: (run) => `${base}#${run.key}`, report: (run) => at("wait", { run: run.id, name: run.subject }), remove });
  await updatePlots(status.runs.filter((run) => run.trials));
}

function updateRecruitment({ join, id_parameter, needs_id, recruiting, places_taken, max_runs }) {
  byId("general").hidden = !join;
  const link = `${base}?join=${join}`;
  if (byId("link").value !== link) byId("link").value = link;
  write(byId("with-id"), `To pass an id, add &${id_parameter}=ID.${needs_id ? " Whoever comes without one is asked for it." : ""}`, "note");
  const places = `${places_taken} of ${max_runs} places are taken.`;
  const closed = "The general link is closed to new people. Those under way can go on, and personal links work.";
  write(byId("recruiting"), recruiting ? `${places_taken < max_runs ? "Open" : "Full"}: ${places}` : closed, recruiting ? "" : "poor");
  write(byId("recruit"), recruiting ? "Close recruitment" : "Reopen recruitment", "quiet");
  byId("recruit").onclick = () => act("recruitment", { open: !recruiting });
}

function updateEdits({ edits, settings, file_edited }) {
  const lines = edits.map((edit) => `Version ${edit.to} differs from ${edit.from}: ${edit.changes.join("; ")}.`);
  if (lines.length) lines.push(`New runs get version ${settings}. A run keeps the version of its first trial.`);
  if (file_edited) lines.push("The settings file has changed since the server started. Restart the server to apply it.");
  byId("settings").hidden = !lines.length;
  list(byId("edits"), lines);
}

function list(node, lines) {
  if (node.textContent !== lines.join("")) node.replaceChildren(...lines.map((line) => element("li", {}, line)));
}

async function updatePlots(runs) {
  const newest = runs.toSorted((a, b) => (b.state === "running") - (a.state === "running") || b.id - a.id);
  const wanted = newest.filter((run, place) => place < MOST_PLOTS || pinned.has(run.id));
  for (const run of wanted) {
    if (figures.get(run.id)?.trials === run.trials) continue;
    const figure = element("figure", {}, element("figcaption", {}, run.subject), plot(await request(at(`plot/${run.id}`))));
    figures.set(run.id, { figure, trials: run.trials });
  }
  byId("plots").replaceChildren(...wanted.map((run) => figures.get(run.id).figure));
}

/** Post a message, and show what `describe` makes of the reply, or else why it was refused. */
async function act(path, message, describe = () => "") {
  const text = await request(at(path), message).then(describe, (error) => error.message);
  byId("invited").replaceChildren(text);
  if (text) byId("invited").scrollIntoView({ block: "nearest" });
  await refresh();
}

function remove(run) {
  const dialog = byId("removal");
  byId("removal-title").textContent = `Remove ${run.subject}?`;
  byId("removal-text").textContent =
    `This run (${run.state}, ${run.trials} trials) will be deleted from the database, with its id, code and pay. ` +
    "That cannot be undone. Downloads that you made earlier still hold it.";
  dialog.returnValue = "keep";
  dialog.onclose = () => dialog.returnValue === "remove" && act("remove", { run: run.id });
  dialog.showModal();
}

async function download(format) {
  const note = byId("downloading");
  note.replaceChildren(element("progress"), "Preparing the download…");
  try {
    const [name, blob] = await receive(at(`download/${format}`), {}, async (reply) => [
      reply.headers.get("Content-Disposition").split('"')[1],
      await reply.blob(),
    ]);
    const link = element("a", { href: URL.createObjectURL(blob), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
    note.textContent = `Downloaded ${name}.`;
  } catch (error) {
    note.textContent = error.message;
  }
  await refresh();
}

function invited({ subject, key, exists }) {
  if (!key) return `${subject}\talready exists: choose another id, or copy that run's link from its row`;
  return `${subject}\t${base}#${key}${exists ? "\talready exists, and is unused: the same link as before" : ""}`;
}

for (const button of document.querySelectorAll("[data-download]")) button.onclick = () => download(button.dataset.download);
byId("copy").onclick = async () => (await copyText(byId("copy"), byId("link").value)) || byId("link").select();
byId("preview").onclick = () =>
  act("preview", {}, ({ key }) => {
    open(`./#${key}`, "_blank", "noopener");
    return `Preview\t${base}#${key}`;
  });
byId("invite").onsubmit = (event) => {
  event.preventDefault();
  act("invite", { subjects: byId("ids").value.split("\n") }, (links) => links.map(invited).join("\n"));
};

for (;;) {
  await refresh();
  await sleep(2000);
}

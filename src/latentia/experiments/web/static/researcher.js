// The researcher's page, which asks the server for news every two seconds.

import { byId, element, sleep } from "./dom.js";
import { plot } from "./plot.js";
import { request } from "./request.js";

const MOST_PLOTS = 4; // besides those that are pinned
const POOR = 0.95; // of onsets on time

const at = (path) => `researcher/${path}${location.search}`;
const rows = new Map();
const figures = new Map();
const pinned = new Set();
let base = new URL(".", location).href;

async function refresh() {
  const status = await request(at("status"));
  if (status.address) base = status.address.replace(/\/?$/, "/");
  document.title = byId("title").textContent = status.title;
  byId("banner").textContent = status.trouble && `Nothing can be saved (${status.trouble}). Participants are paused; free some disk space.`;
  byId("general").hidden = !status.join;
  const link = `${base}?join=${status.join}`;
  if (byId("link").value !== link) byId("link").value = link;
  write(byId("with-id"), `To pass an id, add &${status.id_parameter}=ID.`, "note");

  const people = status.runs.filter((run) => run.link !== "preview");
  const count = (state) => `${people.filter((run) => run.state === state).length} ${state}`;
  write(byId("counts"), ["running", "done", "away", "invited"].map(count).join(" · "));
  for (const format of ["csv", "bids"]) byId(format).hidden = !people.some((run) => run.trials);
  status.runs.forEach(updateRow);
  await updatePlots(status.runs.filter((run) => run.trials));
}

// Rows are changed in place, so that the keyboard's focus and any selection survive.
function write(node, text, className = "") {
  if (node.textContent !== text) node.textContent = text;
  node.className = className;
}

function addRow(run) {
  const cells = Object.fromEntries(
    ["state", "progress", "seen", "screen", "timing", "dropped", "pauses", "actions"].map((name) => [name, element("td")]),
  );
  const copy = element("button", { className: "quiet", onclick: () => copyText(copy, `${base}#${run.key}`) }, "Copy link");
  const pin = element("button", { className: "quiet", ariaPressed: "false" }, "Plot");
  pin.onclick = () => (pin.ariaPressed = String(!pinned.delete(run.id) && Boolean(pinned.add(run.id))));
  const report = element("a", { className: "button quiet", href: at(`report/${run.id}`), target: "_blank" }, "Report");
  const row = { ...cells, pin, report, bar: element("progress", { ariaLabel: "progress" }), share: element("span") };
  cells.progress.append(row.bar, row.share);
  cells.actions.append(copy, pin, report);
  byId("runs").append(element("tr", {}, element("th", { scope: "row" }, run.subject), ...Object.values(cells)));
  rows.set(run.id, row);
  return row;
}

function updateRow(run) {
  const row = rows.get(run.id) ?? addRow(run);
  const { device } = run;
  const onTime = 1 - run.late / run.trials;
  write(row.state, run.state, run.state);
  row.bar.value = run.progress;
  write(row.share, `${Math.floor(100 * run.progress)}%`);
  write(row.seen, run.silent === null ? "" : ago(run.silent));
  const screen = device && `${device.refresh_rate.toFixed(0)} Hz, ${device.width} × ${device.height}${device.passed ? "" : ", failed"}`;
  write(row.screen, screen ?? "", device?.passed ? "" : "poor");
  write(row.timing, run.trials ? `${(100 * onTime).toFixed(1)}% of ${run.trials}` : "", onTime < POOR ? "poor" : "");
  write(row.dropped, run.trials ? String(run.dropped) : "");
  write(row.pauses, run.trials ? String(run.interrupted) : "");
  row.pin.hidden = row.report.hidden = !run.trials;
}

function ago(seconds) {
  const [unit, size] = [["days", 86400], ["h", 3600], ["min", 60]].find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${Math.floor(seconds / size)} ${unit} ago`;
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

async function copyText(button, text) {
  if (!navigator.clipboard) return prompt("Copy this link:", text); // plain HTTP has no clipboard
  await navigator.clipboard.writeText(text);
  const label = button.dataset.label ??= button.textContent;
  button.textContent = "Copied";
  await sleep(1200);
  button.textContent = label;
}

async function act(path, message, describe) {
  const text = await request(at(path), message).then(describe, (error) => error.message);
  byId("invited").replaceChildren(text);
}

byId("csv").href = at("download/csv");
byId("bids").href = at("download/bids");
byId("copy").onclick = () => copyText(byId("copy"), byId("link").value);
byId("preview").onclick = () =>
  act("preview", {}, ({ key }) => {
    open(`./#${key}`, "_blank", "noopener");
    return `Preview\t${base}#${key}`;
  });
byId("invite").onsubmit = (event) => {
  event.preventDefault();
  const subjects = byId("ids").value.split("\n").map((id) => id.trim()).filter(Boolean);
  act("invite", { subjects }, ({ keys }) => keys.map((key, i) => `${subjects[i]}\t${base}#${key}`).join("\n"));
};

for (;;) {
  await refresh().catch((error) => (byId("banner").textContent = error.message));
  await sleep(2000);
}

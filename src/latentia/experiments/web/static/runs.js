// The researcher's table of participants. Rows change in place, so that focus and selection survive.

import { byId, copyText, element } from "./dom.js";

const POOR = 0.95; // of onsets on time
const CELLS = ["state", "progress", "device", "timing", "pauses", "settings", "code", "pay", "actions"];

const rows = new Map();
export const pinned = new Set();

export function write(node, text, className = "") {
  if (node.textContent !== text) node.textContent = text;
  node.className = className;
}

/** Bring the table up to date. `actions` gives a run's `link` and `report`, and can `remove` it. */
export function updateTable({ runs, departures, settings }, actions) {
  const present = new Set(runs.map((run) => run.id));
  for (const [id, row] of rows) {
    if (!present.has(id) && rows.delete(id)) row.element.remove();
  }
  for (const run of runs) updateRow(rows.get(run.id) ?? addRow(run, actions), run, settings);
  const states = [...new Set(departures.map((each) => each.state))];
  byId("departures").replaceChildren(...states.map((state) => departedRow(state, departures.filter((each) => each.state === state))));
}

function departedRow(state, people) {
  const who = `${people.length} ${people.length > 1 ? "people" : "person"}`;
  const advice = state === "declined" ? "" : " Replace any download or export from before then.";
  const note = `Nothing else is stored. The latest was ${ago(people.at(-1).silent)}.${advice}`;
  return element("tr", {}, element("th", { scope: "row" }, who), element("td", {}, state), element("td", { colSpan: CELLS.length - 1 }, note));
}

function addRow(run, actions) {
  const cells = Object.fromEntries(CELLS.map((name) => {
    const [main, aside] = [element("span"), element("small")];
    return [name, { cell: element("td", {}, main, aside), main, aside }];
  }));
  const row = { ...cells, bar: element("progress", { ariaLabel: "progress" }) };
  const action = (label, onclick) => element("button", { className: "quiet", onclick }, label);
  const copy = action("Copy link", async () => (await copyText(copy, actions.link(row.run))) || prompt("Copy this link:", actions.link(row.run)));
  row.pin = action("Plot", () => (row.pin.ariaPressed = String(!pinned.delete(run.id) && Boolean(pinned.add(run.id)))));
  row.pin.ariaPressed = "false";
  row.report = element("a", { className: "button quiet", href: actions.report(run), target: "_blank" }, "Report");
  row.progress.cell.prepend(row.bar);
  row.actions.main.append(copy, row.pin, row.report, action("Remove", () => actions.remove(row.run)));
  const alias = run.pseudonym === run.subject ? "" : element("small", {}, `${run.pseudonym} in exports`);
  row.element = element("tr", {}, element("th", { scope: "row" }, run.subject, alias), ...CELLS.map((name) => cells[name].cell));
  byId("runs").append(row.element);
  rows.set(run.id, row);
  return row;
}

function updateRow(row, run, currentSettings) {
  const { device, trials } = (row.run = run);
  const onTime = 1 - run.late / trials;
  const cell = (name, main, aside, className) => {
    write(row[name].main, main || "", className);
    write(row[name].aside, aside || "");
  };
  row.bar.value = run.progress;
  cell("state", run.state, run.silent !== null && `seen ${ago(run.silent)}`, run.state.replace(" ", "-"));
  cell("progress", `${Math.floor(100 * run.progress)}%`);
  const screen = device && `${device.refresh_rate.toFixed(0)} Hz, ${device.width} × ${device.height}`;
  const fault = device && !device.passed && (device.sound_failed ? "failed on sound" : "failed on screen");
  cell("device", screen, device && [device.browser, fault].filter(Boolean).join(", "), fault ? "poor" : "");
  cell("timing", trials && `${(100 * onTime).toFixed(1)}% of ${trials}`, trials && `${run.dropped} frames dropped`, onTime < POOR ? "poor" : "");
  cell("pauses", trials && String(run.interrupted));
  cell("settings", run.settings && `version ${run.settings}`, run.settings && run.settings !== currentSettings && "since edited");
  cell("code", run.code);
  cell("pay", run.pay, run.pay && run.state !== "done" && "so far");
  row.pin.hidden = row.report.hidden = !trials;
}

function ago(seconds) {
  const [unit, size] = [["days", 86400], ["h", 3600], ["min", 60]].find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${Math.floor(seconds / size)} ${unit} ago`;
}

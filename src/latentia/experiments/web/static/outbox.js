// Records stay in the browser's storage until the server says that it has committed them.

import { interrupt } from "./attention.js";
import { byId, sleep } from "./dom.js";
import { request } from "./request.js";

const LONGEST_BATCH = 200; // records
const MOST_UNSENT = 480; // a minute at the fastest rate; then the task pauses
const SEND_EVERY = 1000; // ms
const REPORT_EVERY = 10000; // ms, with nothing to send
const DISK_FULL = 507;

export const newSecret = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** Repeat a request until it succeeds or is refused for good. Every request may be repeated. */
export async function insist(path, message) {
  for (let failures = 0; ; failures++) {
    try {
      const reply = await request(path, message);
      byId("banner").textContent = "";
      return reply;
    } catch (error) {
      if (error.status && error.status < 500 && error.status !== 429) throw error;
      const full = error.status === DISK_FULL;
      if (full) interrupt("unsaved");
      if (full || failures > 1) {
        const advice = full ? "Please tell the researcher." : "Nothing is lost.";
        byId("banner").textContent = `${error.message} ${advice} Trying again…`;
      }
      await sleep(Math.min(3000, 200 * 1.5 ** failures) * (0.5 + Math.random()));
    }
  }
}

export class Outbox {
  #log; // key, tab, first and records, as the server takes them
  #queue = Promise.resolve();
  #busy = 0;
  #timer;
  #lastSent = Date.now();

  constructor(log) {
    this.#log = log;
  }

  /** Deliver what earlier pages left behind, take over the run, and return it with its outbox. */
  static async open(key, onFailure) {
    for (const name of Object.keys(localStorage).filter((name) => name.startsWith(storageName(key, "")))) {
      const left = JSON.parse(localStorage.getItem(name));
      // If another tab has gone on since, the server refuses these: those trials were run again.
      if (left) await new Outbox(left).#deliver(false).catch(() => localStorage.removeItem(name));
    }
    const tab = newSecret();
    const run = await insist("api/claim", { key, tab });
    const outbox = new Outbox({ key, tab, first: run.saved, records: [] });
    outbox.#timer = setInterval(() => {
      outbox.#sendIfDue()?.catch((error) => {
        outbox.close();
        onFailure(error);
      });
    }, SEND_EVERY);
    return [run, outbox];
  }

  add(record) {
    this.#log.records.push(record);
    this.#keep();
    if (this.#log.records.length === MOST_UNSENT) queueMicrotask(() => interrupt("unsaved"));
  }

  /** Wait until all is saved, and return the next step. */
  next() {
    return this.#send(true);
  }

  close() {
    clearInterval(this.#timer);
  }

  #sendIfDue() {
    const due = this.#log.records.length || Date.now() - this.#lastSent > REPORT_EVERY;
    return due && !this.#busy ? this.#send(false) : null;
  }

  #send(next) {
    this.#busy++;
    this.#queue = this.#queue.then(() => this.#deliver(next)).finally(() => this.#busy--);
    return this.#queue;
  }

  async #deliver(wantsStep) {
    const log = this.#log;
    for (;;) {
      const last = log.records.length <= LONGEST_BATCH;
      const records = log.records.slice(0, LONGEST_BATCH);
      const { saved, step } = await insist("api/records", { ...log, records, next: wantsStep && last });
      log.records.splice(0, saved - log.first);
      log.first = saved;
      this.#keep();
      this.#lastSent = Date.now();
      if (last) return step;
    }
  }

  #keep() {
    const name = storageName(this.#log.key, this.#log.tab);
    if (this.#log.records.length) localStorage.setItem(name, JSON.stringify(this.#log));
    else localStorage.removeItem(name);
  }
}

const storageName = (key, tab) => `latentia 1 outbox ${key} ${tab}`;

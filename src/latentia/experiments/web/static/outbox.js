// Records stay in the browser's storage until the server says that it has committed them.

import { interrupt } from "./attention.js";
import { moment } from "./frames.js";
import { forget, recall, remember } from "./memory.js";
import { insist, posting } from "./request.js";

const LONGEST_BATCH = 200; // records
const LONGEST_FAREWELL = 100; // records; a closing page may send only 64 kB
const MOST_UNSENT = 480; // a minute at the fastest rate
const SEND_EVERY = 1000; // ms
const REPORT_EVERY = 10000; // ms, with nothing to send

export const newSecret = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

export class Outbox {
  #log; // key, tab, first and records, as the server takes them
  #queue = Promise.resolve();
  #busy = 0;
  #timer;
  #lastSent = Date.now();
  #closed = false;

  constructor(log) {
    this.#log = log;
  }

  /** Deliver what earlier pages left behind, take over the run, and return it with its outbox. */
  static async open(key, onFailure) {
    for (const left of recall("outbox").filter((log) => log.key === key)) {
      // If another tab has gone on since, the server refuses these: those trials were run again.
      await new Outbox(left).#deliver(false).catch(() => forget("outbox", `${key} ${left.tab}`));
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
    addEventListener("pagehide", () => outbox.#sayFarewell());
    return [{ ...run, key }, outbox];
  }

  /** Whether so much is unsent that nothing more should be presented. */
  get full() {
    return this.#log.records.length >= MOST_UNSENT;
  }

  add(record) {
    if (this.#closed) return;
    this.#log.records.push(record);
    this.#keep();
  }

  /** Record an event that happens now. */
  note(kind) {
    this.add({ kind, at: moment() });
  }

  /** Wait until all is saved, and return the next step. */
  next() {
    return this.#send(true);
  }

  /** Take, send and keep nothing more. */
  close() {
    this.#closed = true;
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
    while (!this.#closed) {
      const last = log.records.length <= LONGEST_BATCH;
      const batch = { ...log, records: log.records.slice(0, LONGEST_BATCH), next: wantsStep && last };
      const { saved, step } = await insist("api/records", batch, () => interrupt("unsaved"));
      if (this.#closed) break;
      log.records.splice(0, saved - log.first);
      log.first = saved;
      this.#keep();
      this.#lastSent = Date.now();
      if (last) return step;
    }
    return new Promise(() => {}); // the visit is over, so whoever waits for a step goes no further
  }

  /** Tell the server at once that the participant is away. */
  #sayFarewell() {
    if (this.#closed) return;
    const batch = { ...this.#log, records: this.#log.records.slice(0, LONGEST_FAREWELL), closing: true };
    fetch("api/records", { ...posting(batch), keepalive: true }).catch(() => {});
  }

  #keep() {
    const id = `${this.#log.key} ${this.#log.tab}`;
    if (this.#log.records.length) remember("outbox", id, this.#log);
    else forget("outbox", id);
  }
}

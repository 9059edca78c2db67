import { byId, sleep } from "./dom.js";

const TIMEOUT = 15000; // ms
const DISK_FULL = 507;

export const posting = (message) => ({
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(message),
});

/** Fetch, and `read` the reply. A failure carries the HTTP status, which is 0 without a reply. */
export async function receive(path, options, read) {
  let status = 0;
  let reason = "The server cannot be reached.";
  try {
    const response = await fetch(path, options);
    if (response.ok) return await read(response);
    status = response.status;
    reason = (await response.json()).error ?? reason;
  } catch {
    // No reply, half of one, or a proxy's own error page: the status says all that is known.
  }
  throw Object.assign(new Error(reason), { status });
}

/** GET, or POST a message, and return the reply's JSON. */
export const request = (path, message) =>
  receive(path, { signal: AbortSignal.timeout(TIMEOUT), ...(message && posting(message)) }, (reply) => reply.json());

/** Repeat a request until it succeeds or is refused for good. Every request may be repeated. */
export async function insist(path, message, onDiskFull) {
  for (let failures = 0; ; failures++) {
    try {
      const reply = await request(path, message);
      byId("banner").textContent = "";
      return reply;
    } catch (error) {
      if (error.status && error.status < 500 && error.status !== 429) {
        byId("banner").textContent = "";
        throw error;
      }
      const full = error.status === DISK_FULL;
      if (full) onDiskFull?.();
      if (full || failures > 1) {
        const advice = full ? "Please tell the researcher." : "Nothing is lost.";
        byId("banner").textContent = `${error.message} ${advice} Trying again…`;
      }
      await sleep(Math.min(2000, 200 * 1.5 ** failures) * (0.5 + Math.random()));
    }
  }
}

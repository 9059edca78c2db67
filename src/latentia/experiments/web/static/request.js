const TIMEOUT = 15000; // ms

/** GET, or POST a message. A failure carries the HTTP status, which is 0 without a reply. */
export async function request(path, message) {
  const posting = message && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(message),
  };
  let status = 0;
  let reason = "The server cannot be reached.";
  try {
    const response = await fetch(path, { signal: AbortSignal.timeout(TIMEOUT), ...posting });
    if (response.ok) return await response.json();
    status = response.status;
    reason = (await response.json()).error ?? reason;
  } catch {
    // No reply, half of one, or a proxy's own error page: the status says all that is known.
  }
  throw Object.assign(new Error(reason), { status });
}

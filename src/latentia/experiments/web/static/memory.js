// What the browser keeps between visits. The 1 in each name is the version of the format.

const name = (kind, id) => `latentia 1 ${kind} ${id}`;
const names = (prefix) => Object.keys(localStorage).filter((each) => each.startsWith(prefix));

export const remember = (kind, id, value) => localStorage.setItem(name(kind, id), JSON.stringify(value));
export const forget = (kind, id) => localStorage.removeItem(name(kind, id));

/** Return all that is kept of a kind. Each value holds the `key` of its run. */
export const recall = (kind) => names(name(kind, "")).map((each) => JSON.parse(localStorage.getItem(each))).filter(Boolean);

/** Leave nothing of a run in this browser. */
export function forgetRun(key) {
  for (const each of names("latentia 1 ")) {
    if (JSON.parse(localStorage.getItem(each))?.key === key) localStorage.removeItem(each);
  }
}

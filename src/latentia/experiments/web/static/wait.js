// Stands in for a report while the server makes it, and is then replaced by it.

import { byId, element } from "./dom.js";
import { receive } from "./request.js";

const query = new URLSearchParams(location.search);
const [heading, progress] = [byId("heading"), byId("progress")];
const seconds = element("span", { ariaHidden: "true" });
const start = Date.now();
const clock = setInterval(() => (seconds.textContent = ` ${Math.round((Date.now() - start) / 1000)} s so far.`), 1000);

document.title = heading.textContent = `Making the report for ${query.get("name")}`;
progress.append(element("progress"), "Fitting and drawing. Participants' trials come first, so this can take a minute.", seconds);
try {
  const report = await receive(`report/${Number(query.get("run"))}${location.search}`, {}, (reply) => reply.text());
  document.documentElement.replaceWith(new DOMParser().parseFromString(report, "text/html").documentElement);
} catch (error) {
  document.title = heading.textContent = `No report for ${query.get("name")}`;
  progress.textContent = error.message;
}
clearInterval(clock);

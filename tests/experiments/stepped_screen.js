// A screen whose clock moves only when the test says so, which a busy machine cannot disturb.
(() => {
  const frame = 1000 / window.refreshRate;
  let frames = 0;
  let now = 0;
  let waiting = [];

  performance.now = () => now;
  Object.defineProperty(Event.prototype, "timeStamp", { get: () => now });
  window.requestAnimationFrame = (callback) => waiting.push(callback);
  window.byId = (id) => document.getElementById(id);
  window.lit = (id) => byId(id).classList.contains("on");

  // Short timers run early. Long ones, and all while `holding` is set, wait for `fireTimers`.
  const { setTimeout: after, setInterval: every, clearTimeout: cancel } = window;
  const held = new Map();
  window.setTimeout = (callback, delay) => {
    if (delay <= 3000 && !window.holding) return after(callback, delay / 30);
    const id = after(() => {});
    held.set(id, callback);
    return id;
  };
  window.clearTimeout = (id) => held.delete(id) || cancel(id);
  window.setInterval = (callback, delay) => every(callback, delay / 10);
  window.fireTimers = () => [...held].forEach(([id, callback]) => held.delete(id) && callback());

  // The audio clock follows the screen's, and its sound is heard 40 ms later.
  const audioTime = () => (window.audioStoppedAt ?? now) / 1000;
  Object.defineProperty(BaseAudioContext.prototype, "currentTime", { get: audioTime });
  Object.defineProperty(AudioContext.prototype, "baseLatency", { get: () => 0.01 });
  Object.defineProperty(AudioContext.prototype, "outputLatency", { get: () => 0.03 });
  AudioContext.prototype.resume = async () => {};
  Object.defineProperty(BaseAudioContext.prototype, "onstatechange", { set() {} });
  AudioContext.prototype.getOutputTimestamp = () => ({ contextTime: audioTime() - 0.04, performanceTime: now });

  window.draw = () => {
    now = ++frames * frame;
    for (const callback of waiting.splice(0)) callback(now);
  };

  /** Let time pass, ending between two frames if need be. */
  window.pass = (milliseconds) => {
    const end = now + milliseconds;
    while ((frames + 1) * frame <= end) draw();
    now = end;
  };

  window.drop = (count) => void (frames += count);

  // While the page waits for the next step, no frames pass: the server seems to answer at once.
  let asking = 0;
  const fetch = window.fetch;
  window.fetch = (path, options) => {
    if (!options?.body?.includes('"next":true')) return fetch(path, options);
    asking++;
    return fetch(path, options).finally(() => asking--);
  };

  /** Draw frames until a condition holds, with breaks in which the page's other work gets done. */
  window.drawUntil = async (condition) => {
    const deadline = Date.now() + 120000;
    for (let count = 1; !condition(); count++) {
      if (Date.now() > deadline) throw new Error(`Never ${condition}: ${document.body.innerText}`);
      if (!asking) draw();
      await (count % 200 && !asking ? null : new Promise((wake) => after(wake, 5)));
    }
    return now;
  };
})();

"""Timing in Chromium, and 200 participants at once, against a real `latentia serve` on loopback.

    python benchmarks/browser.py [--short] [--only flashes|responses|load]

The full run takes about 12 minutes and needs a quiet machine. It exits 1 if a target is missed.
"""

import argparse
import http.client
import json
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from playwright.sync_api import sync_playwright

from latentia.experiments.storage.store import Store

PARTICIPANTS = 200
ARRIVAL = 10  # seconds over which they join
HISTORY = 20  # threshold trials before timing starts: the design's opening ones cost it less
DISPLAY = "[display]\nphotodiode = true\nmax_dropped_frames = 1\n"

# Stands in for a photodiode: it notes each onset on the system's clock, which the page never reads.
WATCH = """() => {
  const patch = document.getElementById("photodiode");
  window.onsets = [];
  let on = false;
  new MutationObserver(() => {
    if (on !== (on = patch.classList.contains("on")) && on) onsets.push(Date.now() / 1000);
  }).observe(patch, { attributes: true });
}"""


@contextmanager
def served(settings):
    """Yield the two links, and a function that reads every run's stored trials."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "study.toml")
        path.write_text(settings)

        def stored():
            with Store.reading(path.with_suffix(".sqlite")) as store:
                return {run.key: store.trials(run) for run in store.runs()}

        command = [sys.executable, "-m", "latentia", "serve", path, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                yield *(server.stdout.readline().split()[-1] for _ in range(2)), stored
            finally:
                server.kill()


@contextmanager
def visit(link, buttons):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium-headless-shell") or shutil.which("chromium")
        ).new_page()
        page.goto(link)
        page.evaluate(WATCH)
        for name in buttons:
            page.get_by_role("button", name=name, exact=True).click()
        yield page


def verdict(text, met):
    print(f"{'met   ' if met else 'MISSED'} {text}", flush=True)
    return met


def flashes(seconds):
    settings = f"{DISPLAY}[[tracking.blocks]]\nrate = 8\nlength = {8 * seconds}"
    with (
        served(settings) as (link, _, stored),
        visit(link, ["I understand", "I agree", "Continue", "Start"]) as page,
    ):
        page.wait_for_timeout(1000 * seconds)
        page.get_by_role("heading", name="Finished").wait_for()
        [records], seen = stored().values(), np.array(page.evaluate("onsets"))
    frame = records[0].frame
    logged = np.mean([not record.late for record in records])
    error = seen - seen[0] - [record.target - records[0].target for record in records]
    observed = np.mean(np.abs(error - np.median(error)) <= frame)
    behind = seen - seen[0] - np.arange(len(seen)) / 8
    drift = np.median(behind[-40:]) - np.median(behind[:40])
    return [
        verdict(
            f"{len(seen)} flashes at {1 / frame:.1f} Hz; within a frame of target: {logged:.2%} as "
            f"logged, {observed:.2%} as observed; {sum(r.dropped for r in records)} frames dropped",
            min(logged, observed) >= 0.99,
        ),
        verdict(f"drift over {seconds} s: {1000 * drift:+.1f} ms", abs(drift) < frame),
    ]


def responses(trials):
    settings = (
        f"{DISPLAY}[threshold]\nshortest = 0.2\nlongest = 1\ntrials = {trials}\npractice = 0\n"
        "catch_rate = 0\nmin_wait = 0.3\nmax_wait = 0.6\nrest_every = 1000"
    )
    measured = {}
    with (
        served(settings) as (link, _, stored),
        visit(link, ["I understand", "I agree", "Continue"]) as page,
    ):
        for trial, delay in enumerate(np.random.default_rng(0).uniform(0.25, 0.9, trials)):
            onset = page.wait_for_function(f"() => onsets[{trial}]", polling=50).json_value()
            time.sleep(max(0, onset + delay - time.time()))
            measured[trial] = time.time() - onset
            page.keyboard.press("Space")
        page.get_by_role("heading", name="Finished").wait_for()
        [records] = stored().values()
    error = np.array([record.time - measured[record.number] for record in records])
    return [
        verdict(
            f"{len(error)} response times less the imposed delay: median "
            f"{1000 * np.median(error):+.1f} ms, largest {1000 * np.abs(error).max():.1f} ms",
            np.abs(error).max() <= records[0].frame,
        )
    ]


class Client:
    """One connection, which times every reply."""

    def __init__(self, link):
        address = urlsplit(link)
        self.connection = http.client.HTTPConnection("127.0.0.1", address.port, timeout=120)
        self.query, self.waits = address.query, []

    def ask(self, path, message=None):
        body, start = message and json.dumps(message), time.perf_counter()
        self.connection.request(
            "POST" if body else "GET", path, body, {"Content-Type": "application/json"}
        )
        reply = self.connection.getresponse()
        content = reply.read()
        self.waits.append(time.perf_counter() - start)
        assert reply.status == 200, content
        return content


class Participant(Client):
    """Sends what the page sends, at the fastest pace that it can."""

    def __init__(self, link, number):
        super().__init__(link)
        self.rng = np.random.default_rng(number)
        self.identity = {"key": secrets.token_hex(16), "tab": secrets.token_hex(16)}
        self.sent = []
        time.sleep(self.rng.uniform(0, ARRIVAL))
        self.ask("/api/welcome", {"query": self.query})
        self.ask("/api/join", {"code": self.query.partition("=")[2], "key": self.identity["key"]})
        self.ask("/api/claim", self.identity)
        self.send([{"kind": "consent", "at": time.time()}], True)

    def send(self, records, next_step):
        batch = {"first": len(self.sent), "records": records, "next": next_step}
        reply = json.loads(self.ask("/api/records", self.identity | batch))
        self.sent += records
        if next_step:
            self.step = reply["step"]

    def act(self):
        """Send a second's flashes or one trial, and return the seconds until the next."""
        step, number, now = self.step, len(self.sent) - 1, time.time()
        shown = {"target": now, "onset": now, "frame": 1 / 60, "dropped": 0, "interrupted": False}
        if step["kind"] == "block":
            flash = shown | {"kind": "flash", "duration": 1 / 60, "touched": True, "resumed": False}
            estimates = enumerate(self.rng.random(8), number)
            self.send([flash | {"number": n, "estimate": e} for n, e in estimates], False)
            return 1
        duration, noticing = step["duration"], self.rng.lognormal(0, 0.3)
        reply = noticing + min(2, 0.3 * self.rng.lognormal(0, 0.2)) if noticing < duration else None
        trial = {"kind": "trial", "number": number, "slot": step["place"], "wait": step["wait"]}
        times = {"asked": duration, "duration": duration, "window": duration + 3, "time": reply}
        self.send([shown | trial | times], True)
        return 0.6 + step["wait"] + max(duration, reply or 0)

    def play(self, until):
        self.waits = []
        time.sleep(self.rng.uniform(0, 1 if self.step["kind"] == "block" else 3))
        while time.time() < until:
            time.sleep(self.act())


def keep_asking(link, paths, pause, until):
    client = Client(link)
    while time.time() < until:
        for path in paths:
            client.ask(f"/researcher/{path}?{client.query}")
        time.sleep(pause)
    return len(client.waits)


def load(task, seconds):
    settings = {
        "tracking": "[tracking]\npay_per_minute = 0.25\n[[tracking.blocks]]\nrate = 8",
        "threshold": "[threshold]\nshortest = 0.2\nlongest = 5\ntrials = 320\npractice = 0",
    }[task]
    with (
        served(settings) as (link, researcher, stored),
        ThreadPoolExecutor(PARTICIPANTS + 2) as pool,
    ):
        people = list(pool.map(lambda number: Participant(link, number), range(PARTICIPANTS)))
        joining = 1000 * np.percentile([wait for person in people for wait in person.waits], 99)
        for person in people:
            for _ in range(HISTORY if task == "threshold" else 1):
                person.act()
        until = time.time() + seconds
        reports = pool.submit(keep_asking, researcher, ["report/1"], 0, until)
        watched = ["status", *(f"plot/{run}" for run in range(1, 5))]
        watching = pool.submit(keep_asking, researcher, watched, 2, until)
        list(pool.map(lambda person: person.play(until), people))
        drawn, _ = reports.result(), watching.result()
        kept = stored()
    intact = all([dict(record) for record in kept[p.identity["key"]]] == p.sent[1:] for p in people)
    waits = 1000 * np.array([wait for person in people for wait in person.waits])
    median, slow = np.percentile(waits, [50, 99])
    return [
        verdict(f"{task}: {sum(len(p.sent) - 1 for p in people):,} records stored as sent", intact),
        verdict(
            f"{task}: {len(waits):,} replies to {PARTICIPANTS} participants, with {drawn} reports "
            f"drawn: median {median:.0f} ms, 99th percentile {slow:.0f} ms ({joining:.0f} ms "
            "while joining)",
            max(slow, joining) < 250,
        ),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="about two minutes in all")
    parser.add_argument("--only", choices=["flashes", "responses", "load"])
    options = parser.parse_args()
    seconds, trials, busy = (15, 10, 12) if options.short else (300, 100, 60)
    parts = {
        "flashes": lambda: flashes(seconds),
        "responses": lambda: responses(trials),
        "load": lambda: load("tracking", busy) + load("threshold", busy),
    }
    met = [all(part()) for name, part in parts.items() if options.only in (None, name)]
    return int(not all(met))


if __name__ == "__main__":
    raise SystemExit(main())

import secrets
import socket
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pandas as pd
import pytest

from latentia.experiments.storage.store import Store
from latentia.experiments.web.server import open_site

TIMEOUT = 120  # seconds; generous, so that a busy machine is slow but not wrong
FRAME = 1 / 60


@pytest.fixture
def settings_file(tmp_path):
    def write(text):
        (tmp_path / "study.toml").write_text(text, encoding="utf-8")
        return tmp_path / "study.toml"

    return write


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def eventually():
    """Wait until a function returns something true, and return that."""

    def wait(condition):
        deadline = time.monotonic() + TIMEOUT
        while not (value := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return value

    return wait


@contextmanager
def running(path, port, options):
    with open_site(path, port, **options) as site:
        thread = threading.Thread(target=site.run)
        thread.start()
        try:
            yield site
        finally:
            site.server.should_exit = True
            thread.join()


class Client(httpx.Client):
    """Requests to a site, with the researcher's among them."""

    def __init__(self, port, token):
        address = f"http://127.0.0.1:{port}"
        super().__init__(base_url=address, timeout=TIMEOUT, trust_env=False, verify=False)
        self.token = {"token": token}

    def look(self, path):
        return self.get(f"/researcher/{path}", params=self.token)

    def order(self, path, **message):
        return self.post(f"/researcher/{path}", params=self.token, json=message)

    def states(self):
        status = self.look("status").json()
        departed = [each["state"] for each in status["departures"]]
        return {run["subject"]: run["state"] for run in status["runs"]}, departed


@pytest.fixture
def serve(settings_file):
    """Serve these settings on loopback from a thread, in place of any served before."""
    with ExitStack() as stack:

        def start(text, port=0, **options):
            stack.close()
            site = stack.enter_context(running(settings_file(text), port, options))
            client = Client(site.listener.getsockname()[1], site.host.token)
            return site, stack.enter_context(client)

        start.stop = stack.close
        yield start


@pytest.fixture
def stored(tmp_path):
    """Return the flashes or trials that the database holds for a run, or its other records."""

    def read(run_id=1, events=False):
        with Store.reading(tmp_path / "study.sqlite") as store:
            return (store.events if events else store.trials)(store.find(id=run_id))

    return read


@pytest.fixture
def exported(run, tmp_path):
    """Export the study, and return one of its tables."""

    def read(name="trials.csv", *options):
        finished = run("export", tmp_path / "study.toml", *options)
        assert finished.status == 0, finished.err
        return pd.read_csv(tmp_path / "study-csv" / name, dtype={"subject": str, "id": str})

    return read


class Tab:
    """What the page does, without a browser."""

    def __init__(self, site, client, subject=None, key=None, agree=True):
        self.client, self.key, self.tab = (
            client,
            key or secrets.token_hex(16),
            secrets.token_hex(16),
        )
        if key is None:
            joining = {"code": site.host.join_code, "key": self.key, "subject": subject}
            client.post("/api/join", json=joining).raise_for_status()
        claim = client.post("/api/claim", json={"key": self.key, "tab": self.tab})
        self.run = claim.raise_for_status().json()
        self.saved = self.run["saved"]
        if agree and self.run["consent"]:
            self.send({"kind": "consent", "at": 1.8e9})

    def post(self, records, **changes):
        batch = {"key": self.key, "tab": self.tab, "first": self.saved, "records": records}
        return self.client.post("/api/records", json=batch | {"next": True} | changes)

    def send(self, *records):
        reply = self.post(records).raise_for_status().json()
        self.saved = reply["saved"]
        return reply["step"]

    def close(self):
        self.post([], closing=True, next=False).raise_for_status()

    def depart(self, reason):
        self.client.post("/api/depart", json={"key": self.key, "reason": reason}).raise_for_status()

    @staticmethod
    def device(**changes):
        screen = {"refresh_rate": 60, "width": 800, "height": 600, "pixel_ratio": 1}
        clock = {"dropped_share": 0, "timer_resolution": 5e-6, "isolated": True}
        outcome = {"kind": "device", "at": 1.8e9, "passed": True, "volume_checked": False}
        return outcome | screen | clock | changes

    @staticmethod
    def flash(number, estimate=0.5, **changes):
        return _presented("flash", number, FRAME) | {
            "estimate": estimate,
            "touched": True,
            "resumed": False,
            **changes,
        }

    @staticmethod
    def trial(step, time=None, **changes):
        return _attempt("trial", step, time) | {"asked": step["duration"], **changes}

    @staticmethod
    def choice(step, correct=True, **changes):
        shown = {"level": step["level"], "answer": step["answer"]}
        chosen = step["answer"] if correct else 1 - step["answer"]
        return _attempt("choice", step, 0.6) | shown | {"chosen": chosen, **changes}

    def finish(self):
        """Play to the end with a running average, or with thresholds from 0.6 to 1.5."""
        step = self.send()
        while step["kind"] != "done":
            if "level" in step:
                step = self.send(self.choice(step, step["level"] > 0.2 or step["number"] % 2))
            elif step["kind"] == "trial":
                noticed = 0.6 + 0.09 * (7 * step["number"] % 11)
                time = noticed + 0.3 + 0.01 * (step["number"] % 5)
                step = self.send(self.trial(step, time if step["duration"] > noticed else None))
            else:
                belief, flashes = step["slider"], []
                for number, outcome in enumerate(step["outcomes"][:200], step["number"]):
                    belief += 0.1 * (outcome - belief)
                    flashes.append(self.flash(number, round(belief, 2)))
                step = self.send(*flashes)
        return step


def _presented(kind, number, duration):
    moments = dict.fromkeys(["target", "onset"], 1.8e9 + number)
    rest = {"duration": duration, "frame": FRAME, "dropped": 0, "interrupted": False}
    return {"kind": kind, "number": number, **moments, **rest}


def _attempt(kind, step, time):
    times = {"wait": step["wait"], "window": step["duration"] + 3, "time": time}
    return _presented(kind, step["number"], step["duration"]) | {"slot": step["place"], **times}


@pytest.fixture
def tab():
    return Tab


class Visitor:
    """A person at a page. Input is real; frames come from stepped_screen.js when asked for."""

    def __init__(self, page, touch):
        self.page, self.touch = page, touch

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def heading(self, name):
        self.page.get_by_role("heading", name=name).wait_for()

    def reads(self, text):
        self.page.get_by_text(text).filter(visible=True).first.wait_for()

    def press(self, *names):
        """Work some buttons in turn, by touch or else with the keyboard."""
        for name in names:
            button = self.button(name).and_(self.page.locator(":enabled"))
            button.tap() if self.touch else button.press("Enter")

    def until(self, condition):
        """Draw frames until a JavaScript expression holds, and return the time in seconds."""
        return self.page.evaluate(f"drawUntil(() => {condition})") / 1000

    def until_card(self, title):
        self.until(f"!byId('card').hidden && byId('card').innerText.startsWith({title!r})")

    def wait(self, seconds):
        self.page.evaluate("seconds => pass(1000 * seconds)", seconds)

    def check_screen(self):
        self.heading("Checking your screen")
        self.until("!byId('card').textContent.includes('Checking')")

    def agree(self):
        self.press("I understand", "I agree")
        self.check_screen()

    def begin(self, link):
        self.page.goto(link)
        self.agree()
        self.press("Continue", "Start")

    def come_back(self):
        self.check_screen()
        self.heading("Welcome back")
        self.press("Continue")

    def next_flash(self):
        """Return the side of the next flash, or None once the console has gone."""
        return self.page.evaluate(
            """async () => {
              await drawUntil(() => !lit('left') && !lit('right'));
              await drawUntil(() => lit('left') || lit('right') || !byId('card').hidden);
              return byId('card').hidden ? Number(lit('right')) : null;
            }"""
        )

    def pause(self):
        self.page.keyboard.press("Escape")
        self.reads("You paused the task.")


@pytest.fixture
def visitor(chromium):
    """Open a page with a stepped screen. Pages on the same `device` share their storage."""
    contexts, errors = {}, []

    def open_page(refresh_rate=60, device="laptop", size=(800, 600), **options):
        touch = device == "tablet"
        if device not in contexts:
            viewport = dict(zip(["width", "height"], size, strict=True))
            contexts[device] = chromium.new_context(viewport=viewport, has_touch=touch, **options)
            contexts[device].set_default_timeout(1000 * TIMEOUT)
        page = contexts[device].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        if refresh_rate:
            script = Path(__file__).with_name("stepped_screen.js").read_text()
            page.add_init_script(f"window.refreshRate = {refresh_rate};\n{script}")
        return Visitor(page, touch)

    open_page.errors = errors
    yield open_page
    for context in contexts.values():
        context.close()
    assert not errors

import os
import secrets
import shutil
import socket
import threading
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx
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


@pytest.fixture
def serve(settings_file):
    """Serve these settings on loopback from a thread, in place of any served before."""
    with ExitStack() as stack:

        def start(text, port=0, **options):
            stack.close()
            site = stack.enter_context(running(settings_file(text), port, options))
            address = f"http://127.0.0.1:{site.listener.getsockname()[1]}"
            client = httpx.Client(base_url=address, timeout=TIMEOUT, trust_env=False)
            return site, stack.enter_context(client)

        yield start


@pytest.fixture
def stored(tmp_path):
    """Return the flashes or trials that the database holds for a run."""

    def read(run_id=1):
        with closing(Store(tmp_path / "study.sqlite")) as store:
            return store.trials(store.find(id=run_id))

    return read


class Tab:
    """What the page does, without a browser."""

    def __init__(self, site, client, subject=None, key=None):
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

    def post(self, records, **changes):
        batch = {"key": self.key, "tab": self.tab, "first": self.saved, "records": records}
        return self.client.post("/api/records", json=batch | {"next": True} | changes)

    def send(self, *records):
        reply = self.post(records).raise_for_status().json()
        self.saved = reply["saved"]
        return reply["step"]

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
        return _presented("trial", step["number"], step["duration"]) | {
            "slot": step["slot"],
            "asked": step["duration"],
            "wait": step["wait"],
            "window": step["duration"] + 3,
            "time": time,
            **changes,
        }

    def finish(self):
        """Play to the end with a running average, or with thresholds from 0.6 to 1.5."""
        step = self.send({"kind": "consent", "at": 1.8e9})
        while step["kind"] == "trial":
            noticed = 0.6 + 0.09 * (7 * step["number"] % 11)
            time = noticed + 0.3 + 0.01 * (step["number"] % 5)
            step = self.send(self.trial(step, time if step["duration"] > noticed else None))
        while step["kind"] == "block":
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


@pytest.fixture
def tab():
    return Tab


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium")
    if program is None:
        advice = "Chromium is not on PATH; install it, for example with `apt install chromium`"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        yield browser
        browser.close()


class Visitor:
    """A person at a page. Input is real; frames come from stepped_screen.js when asked for."""

    def __init__(self, page):
        self.page = page

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def heading(self, name):
        self.page.get_by_role("heading", name=name).wait_for()

    def press(self, name):
        """Work a button with the keyboard."""
        self.button(name).press("Enter")

    def until(self, condition):
        """Draw frames until a JavaScript expression holds, and return the time in seconds."""
        return self.page.evaluate(f"drawUntil(() => {condition})") / 1000

    def wait(self, seconds):
        self.page.evaluate("seconds => pass(1000 * seconds)", seconds)

    def check_screen(self):
        self.heading("Checking your screen")
        self.until("!byId('card').textContent.includes('Checking')")

    def begin(self, link):
        self.page.goto(link)
        self.press("I agree")
        self.check_screen()
        self.press("Continue")
        self.press("Start")

    def next_flash(self):
        """Return the side of the next flash, or None once the console has gone."""
        self.until("!lit('left') && !lit('right')")
        self.until("lit('left') || lit('right') || !byId('card').hidden")
        return self.page.evaluate("byId('card').hidden ? Number(lit('right')) : null")


@pytest.fixture
def visitor(chromium):
    """Open a page, by default with a stepped screen of this refresh rate."""
    context = chromium.new_context(viewport={"width": 800, "height": 600}, has_touch=True)
    context.set_default_timeout(1000 * TIMEOUT)
    errors = []

    def open_page(refresh_rate=60):
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        if refresh_rate:
            script = Path(__file__).with_name("stepped_screen.js").read_text()
            page.add_init_script(f"window.refreshRate = {refresh_rate};\n{script}")
        return Visitor(page)

    yield open_page
    context.close()
    assert not errors

import subprocess
import sys
from contextlib import closing, contextmanager

import numpy as np
import pandas as pd

from latentia.experiments.storage.store import Store

SETTINGS = "[[tracking.blocks]]\nrate = 8\nlength = {}\n"


@contextmanager
def doomed_server(path, port):
    """Yield a real `latentia serve`'s participant link, then kill it without warning."""
    command = [sys.executable, "-m", "latentia", "serve", path, "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


def track(person, flashes, seen):
    """Follow some flashes with the arrow keys, noting each and where the slider was left."""
    for _ in range(flashes):
        outcome = person.next_flash()
        person.page.keyboard.press("ArrowRight" if outcome else "ArrowLeft")
        seen.append(
            (outcome, int(np.clip((seen[-1][1] if seen else 50) + 2 * outcome - 1, 0, 100)))
        )


def come_back(person):
    person.check_screen()
    person.heading("Welcome back")
    person.press("Continue")


def assert_exported(run, folder, seen):
    rows = pd.read_csv(run("export", folder / "study.toml").out.strip())
    assert list(rows["trial"]) == list(range(1, len(seen) + 1))
    assert list(zip(rows["outcome"], (100 * rows["estimate"]).round(), strict=True)) == seen


def test_twenty_kills_and_some_reloads(settings_file, free_port, visitor, run, tmp_path):
    path, person, seen = settings_file(SETTINGS.format(20 * 6 + 1)), visitor(), []
    person.page.add_init_script(
        """const parse = Response.prototype.json;
        Response.prototype.json = async function () {
          const reply = await parse.call(this);
          if (reply.saved) sessionStorage.acknowledged = reply.saved;
          return reply;
        };"""
    )
    for kill in range(20):
        with doomed_server(path, free_port) as link:
            if kill == 0:
                person.begin(link)
            elif kill % 5 == 0:  # with flashes still unsent
                person.page.reload()
                come_back(person)
            track(person, 3, seen)
            person.page.wait_for_event("request")
            person.page.wait_for_timeout((0, 2, 5, 100)[kill % 4])  # before or after the commit
        acknowledged = int(person.page.evaluate("sessionStorage.acknowledged"))
        with closing(Store(tmp_path / "study.sqlite")) as store:
            assert store.runs()[0].saved >= acknowledged
        track(person, 3, seen)
    with doomed_server(path, free_port):
        track(person, 1, seen)
        assert person.next_flash() is None
        person.heading("Finished")
    assert_exported(run, tmp_path, seen)


def test_lost_replies_and_a_second_tab(serve, visitor, run, tmp_path):
    site, _ = serve(SETTINGS.format(12))
    first, second, seen = visitor(), visitor(), []
    first.begin(site.participant_link)

    def lose_reply(route):
        route.fetch()
        route.abort()

    first.page.route("**/api/records", lose_reply)
    track(first, 6, seen)
    first.page.get_by_text("The server cannot be reached.").wait_for()
    first.page.keyboard.press("Escape")
    second.page.goto(site.participant_link)
    second.press("Yes, continue")
    come_back(second)
    first.page.unroute_all(behavior="wait")
    first.page.get_by_text("opened in another tab").wait_for()
    track(second, 6, seen)
    assert second.next_flash() is None
    second.heading("Finished")
    assert_exported(run, tmp_path, seen)


def test_a_full_disk_stops_the_task_until_there_is_room(serve, visitor, run, tmp_path):
    site, client = serve(SETTINGS.format(300))
    person = visitor()
    person.begin(site.participant_link)

    def limit(pages):
        site.host.store.connection.execute(f"PRAGMA max_page_count = {pages}").fetchall()

    limit(1)  # SQLite takes this as the present size, and reports a full disk beyond it
    person.wait(20)
    person.page.get_by_text("its disk may be full").wait_for()
    person.heading("Paused")
    assert not person.button("Continue").is_visible()
    assert "full" in client.get(f"/researcher/status?token={site.host.token}").json()["trouble"]
    limit(10**6)
    person.press("Continue")
    person.until("!byId('card').hidden")
    person.heading("Finished")
    rows = pd.read_csv(run("export", tmp_path / "study.toml").out.strip())
    assert list(rows["trial"]) == list(range(1, 301))

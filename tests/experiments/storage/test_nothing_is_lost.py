import multiprocessing
import os
import shutil
import signal
import socket
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import numpy as np
import pandas as pd
import pytest

from latentia.experiments.storage.store import Store
from latentia.experiments.web import server

SETTINGS = "[[tracking.blocks]]\nrate = 8\nlength = {}\n"


@pytest.fixture
def doomed_server(free_port, eventually):
    """Run `serve` in a process of its own, which is killed without warning at the end."""
    processes = multiprocessing.get_context("forkserver")  # which imports everything only once
    processes.set_forkserver_preload(["pytest", "filelock", server.__name__])

    def answers():
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", free_port)) == 0:
                probe.sendall(b"HEAD / HTTP/1.0\r\n\r\n")
                return probe.recv(1)
        return False

    @contextmanager
    def start(path):
        process = processes.Process(target=server.serve, args=(path, free_port))
        inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
        process.start()
        signal.signal(signal.SIGHUP, inherited)
        try:
            eventually(answers)
            with Store.reading(path.with_suffix(".sqlite")) as store:
                link = f"http://127.0.0.1:{free_port}/?join={store.fact('join')}"
            yield link, process
        finally:
            process.kill()
            process.join()

    return start


def track(person, flashes, seen):
    """Follow some flashes with the arrow keys, noting each and where the slider was left."""
    for _ in range(flashes):
        outcome = person.next_flash()
        person.page.keyboard.press("ArrowRight" if outcome else "ArrowLeft")
        seen.append(
            (outcome, int(np.clip((seen[-1][1] if seen else 50) + 2 * outcome - 1, 0, 100)))
        )


def assert_exported(run, folder, seen):
    rows = pd.read_csv(run("export", folder / "study.toml").out.strip())
    assert list(rows["trial"]) == list(range(1, len(seen) + 1))
    assert list(zip(rows["outcome"], (100 * rows["estimate"]).round(), strict=True)) == seen


def test_twenty_kills_and_some_reloads(settings_file, doomed_server, visitor, run, tmp_path):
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
        with doomed_server(path) as (link, _):
            if kill == 0:
                person.begin(link)
            elif kill % 5 == 0:  # with flashes still unsent
                person.page.reload()
                person.come_back()
            track(person, 3, seen)
            with person.page.expect_request(lambda request: "flash" in (request.post_data or "")):
                track(person, 1, seen)
            person.page.wait_for_timeout((0, 2, 5, 100)[kill % 4])  # before or after the commit
        acknowledged = int(person.page.evaluate("sessionStorage.acknowledged"))
        with Store.reading(tmp_path / "study.sqlite") as store:
            assert store.runs()[0].saved >= acknowledged
        track(person, 2, seen)
    with doomed_server(path):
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
    second.page.get_by_role("button", name="I am P001").click()
    second.come_back()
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
    person.until("!byId('console').hidden")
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


def test_after_a_long_outage_only_flashes_that_were_painted_are_stored(serve, visitor, stored):
    site, _ = serve(SETTINGS.format(600))
    person = visitor()
    person.begin(site.participant_link)
    person.page.route("**/api/records", lambda route: route.abort())
    painted = person.page.evaluate(
        """async () => {
          let count = 0;
          for (let before = false; byId("card").hidden; ) {
            draw();
            for (let turn = 0; turn < 5; turn++) await null; // what runs before the paint
            const on = lit("left") || lit("right");
            [count, before] = [count + (on && !before), on];
          }
          return count;
        }"""
    )
    person.page.unroute_all(behavior="wait")
    person.reads("They are saved now.")
    assert 470 < painted == len(stored()) < 490
    assert min(flash.duration for flash in stored()) > 0.016


@pytest.mark.parametrize("how", ["SIGTERM", "SIGHUP", "SIGINT", "SIGKILL"])
def test_a_stopped_server_leaves_one_whole_file(
    how, settings_file, doomed_server, tab, run, tmp_path, eventually
):
    path, copy = settings_file(SETTINGS.format(560)), tmp_path / "elsewhere/study.sqlite"
    with doomed_server(path) as (link, process):
        address, _, code = link.partition("/?join=")
        with httpx.Client(base_url=address, trust_env=False, verify=False) as client:
            tab(SimpleNamespace(host=SimpleNamespace(join_code=code)), client).finish()
        assert "Another `latentia serve`" in run("serve", path, "--port", 0).err
        if how == "SIGKILL":  # which is survived too, a moment after the last trial
            eventually(lambda: not (tmp_path / "study.sqlite-wal").stat().st_size)
        os.kill(process.pid, getattr(signal, how))
        eventually(lambda: not process.is_alive())
    if how != "SIGKILL":
        assert sorted(file.name for file in tmp_path.iterdir()) == ["study.sqlite", "study.toml"]
    copy.parent.mkdir()
    shutil.copy(tmp_path / "study.sqlite", copy)
    assert len(pd.read_csv(run("export", copy).out.strip())) == 560

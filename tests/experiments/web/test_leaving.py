"""Declining, leaving, withdrawing and removing."""

import io
import re
import sqlite3
from contextlib import closing

import pytest

TRACKING = "[text]\nleaving = 'Write to the lab.'\n[[tracking.blocks]]\nrate = 8\nlength = 300\n"


def database_bytes(folder):
    return b"".join(file.read_bytes() for file in folder.glob("study.sqlite*"))


def test_leaving_keeps_the_data_and_withdrawing_deletes_them(serve, visitor, exported, tmp_path):
    site, client = serve(TRACKING)
    person = visitor()
    person.begin(site.participant_link + "&participant=ann-5f3a")
    person.next_flash()
    person.pause()
    person.press("Leave the experiment")
    person.reads("Write to the lab.")
    person.press("Leave and keep my data")
    person.heading("You have left the experiment")
    assert client.states()[0] == {"ann-5f3a": "left"}
    assert len(exported()) == 1

    person.page.reload()
    person.come_back()
    person.next_flash()
    person.page.route("**/api/*", lambda route: route.abort())
    person.page.keyboard.press("Escape")
    person.press("Leave the experiment", "Leave and withdraw my data", "Delete my data")
    person.heading("Deleting your data")
    link = person.page.url
    person.page.close()  # before the server has heard of it
    assert b"ann-5f3a" in database_bytes(tmp_path)

    again = visitor()
    again.page.goto(link)
    again.reads("You have withdrawn from this experiment")
    assert again.page.evaluate("localStorage.length") == 0
    assert not re.search(b'ann-5f3a|"kind"', database_bytes(tmp_path))
    assert client.states() == ({}, ["withdrew"])
    assert list(exported("../study-private.csv")["id"]) == []
    assert {file.name for file in (tmp_path / "study-csv").iterdir()} == {
        "export.json",
        "notices.txt",
    }


@pytest.mark.parametrize("pending", ["join", "claim", "records", "records of a personal link"])
def test_declining_counts_while_the_agreement_is_on_its_way(serve, visitor, tmp_path, pending):
    site, client = serve(TRACKING)
    person, held = visitor(), []
    link, expected = site.participant_link + "&participant=ann-5f3a", ({}, ["declined"])
    if "personal" in pending:
        link = f"{site.address}/#{client.order('invite', subjects=['bob']).json()[0]['key']}"
        expected = ({"bob": "declined"}, [])
    path = f"**/api/{pending.split()[0]}"
    person.page.route(path, lambda route: held.append(route))
    person.page.goto(link)
    person.press("I understand", "I agree")
    while not held:
        person.page.wait_for_timeout(10)
    with person.page.expect_response("**/api/depart"):
        person.press("I do not agree")
    held[0].fulfill(response=held[0].fetch())

    person.wait(5)
    assert person.page.get_by_role("heading").inner_text() == "Thank you"
    assert client.states() == expected
    assert not re.search(b'ann-5f3a|"kind"', database_bytes(tmp_path))
    person.page.wait_for_function("() => !localStorage.length", polling=20)


def test_a_removed_run_leaves_no_trace_and_its_number_is_not_used_again(
    serve, tab, run, tmp_path, monkeypatch, exported
):
    site, client = serve(TRACKING)
    site.host.store.connection.execute("PRAGMA secure_delete = OFF").fetchall()  # as 0.1.0 could be
    people = [tab(site, client, subject) for subject in (None, "ann-5f3a", None)]
    for number in range(0, 300, 20):  # in turns, so that the runs share pages of the file
        for person, estimate in zip(people, (0.11, 0.654321, 0.11), strict=True):
            step = person.send(*(tab.flash(n, estimate) for n in range(number, number + 20)))
    traces = [b"ann-5f3a", b"0.654321", people[1].key.encode(), step["code"].encode(), b"P002"]

    for answer in ("", "no\n"):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        refused = run("remove", tmp_path / "study.toml", "ANN-5f3a")
        assert (refused.status, "done, 300 trials" in refused.err) == (2, True)
    assert "no run called 'bob'" in run("remove", tmp_path / "study.toml", "bob", "--yes").err
    assert all(trace in database_bytes(tmp_path) for trace in traces)
    monkeypatch.setattr("sys.stdin", io.StringIO("yes\n"))
    assert run("remove", tmp_path / "study.toml", "ann-5f3a").status == 0
    assert b"0.654321" not in database_bytes(tmp_path)
    assert [person.post([]).status_code for person in people] == [200, 410, 200]
    serve.stop()
    assert run("remove", tmp_path / "study.sqlite", "P002", "--yes").status == 0
    assert not any(trace in database_bytes(tmp_path) for trace in traces)

    site, client = serve(TRACKING)
    assert tab(site, client).run["subject"] == "P003"
    assert exported()["subject"].value_counts().to_dict() == {"P001": 300}


def test_a_reader_only_delays_the_erasure(serve, tab, tmp_path, eventually):
    site, client = serve(TRACKING)
    person = tab(site, client, "ann-5f3a")
    person.finish()
    with closing(sqlite3.connect(tmp_path / "study.sqlite")) as reader:
        reader.executescript("BEGIN; SELECT * FROM runs;")
        person.depart("withdrew")
        assert person.post([]).status_code == 410
    eventually(lambda: b"ann-5f3a" not in database_bytes(tmp_path))

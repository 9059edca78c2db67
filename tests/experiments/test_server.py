import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from latentia.errors import LatentiaError

TRACKING = "[[tracking.blocks]]\nlength = 30\n[[tracking.blocks]]\nlength = 20\n"
THRESHOLD = "[threshold]\nshortest = 0.2\nlongest = 5\ntrials = 30\npractice = 0\n"
RESEARCHER = ["", "/status", "/plot/1", "/report/1", "/download/csv", "/download/bids"]


def join(site, client, number, **changes):
    message = {"code": site.host.join_code, "key": f"{number:032x}"}
    return client.post("/api/join", json=message | changes)


def test_repeats_do_no_harm_and_gaps_are_refused(serve, tab, stored):
    person = tab(*serve(TRACKING))
    flashes = [tab.flash(n, n / 100) for n in range(6)]
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(person.post, [flashes[:2], flashes[:4]] * 4))
    assert {reply.status_code for reply in replies} == {200}
    assert person.post(flashes[5:], first=5).status_code == 409
    assert person.post([flashes[4], flashes[4]], first=4).status_code == 422
    assert person.post(flashes[1:], first=1).json()["saved"] == 6
    assert [flash.estimate for flash in stored()] == [n / 100 for n in range(6)]


def test_only_the_latest_tab_may_write(serve, tab, stored):
    site, client = serve(TRACKING)
    first = tab(site, client)
    first.send(tab.flash(0, 0.1))
    second = tab(site, client, key=first.key)
    assert first.post([tab.flash(1, 0.9)]).status_code == 409
    assert second.send(tab.flash(1, 0.2))["slider"] == 0.2
    assert [flash.estimate for flash in stored()] == [0.1, 0.2]


@pytest.mark.parametrize(
    "changes",
    [{"estimate": 1.5}, {"estimate": "NaN"}, {"number": 1}, {"kind": "trial"}, {"extra": 1}],
)
def test_bad_records_are_refused_whole(serve, tab, changes):
    person = tab(*serve(TRACKING))
    records = [{"kind": "consent", "at": 1.0}, tab.flash(0) | changes]
    assert person.post(records).status_code == 422
    assert person.post([]).json()["saved"] == 0


def test_a_finished_run_takes_no_more_and_keeps_its_code(serve, tab):
    redirect = '[completion]\nredirect = "https://example.org/?id={participant}&c={code}"\n'
    person = tab(*serve(TRACKING + redirect), subject="a&b/{code}")
    done = person.finish()
    assert done["redirect"] == f"https://example.org/?id=a%26b%2F%7Bcode%7D&c={done['code']}"
    assert person.post([tab.flash(50)]).status_code == 422
    assert person.send() == done


def test_a_restart_with_edited_settings_changes_only_runs_not_begun(serve, tab):
    site, client = serve(THRESHOLD)
    person, idle = tab(site, client), tab(site, client)
    step = person.send()
    for _ in range(25):
        step = person.send(tab.trial(step, 1.4 if step["duration"] > 1 else None))
    links = site.host.token, site.host.join_code

    site, client = serve('title = "New"\n' + THRESHOLD.replace("5", "9"))
    assert (site.host.token, site.host.join_code) == links
    again = tab(site, client, key=person.key)
    assert (again.run["title"], again.send()) == ("Experiment", step)
    assert tab(site, client, key=idle.key).run["title"] == "New"

    site, client = serve(THRESHOLD, new_links=True)
    assert not {site.host.token, site.host.join_code} & set(links)
    with pytest.raises(LatentiaError, match="holds threshold data"):
        serve(TRACKING)


def test_seeds_give_each_person_their_own_flashes_unless_asked(serve, tab):
    def flashes(text):
        site, client = serve(text + "[[tracking.blocks]]\n")
        return {tuple(tab(site, client).send()["outcomes"]) for _ in range(2)}

    assert len(flashes("")) == len(flashes("seed = 1\n")) == 2
    assert len(flashes("seed = 1\n[tracking]\nsame_sequences = true\n")) == 1


def test_a_participant_learns_nothing_hidden(serve, tab):
    site, client = serve('[completion]\ncode = "SECRET"\n' + TRACKING)
    person = tab(site, client, subject="ann")
    step = person.send()
    sent = json.dumps([person.run, step])
    assert not any(word in sent for word in ("probability", "seed", "SECRET", site.host.token))
    assert [name for name, value in step.items() if isinstance(value, list)] == ["outcomes"]
    assert len(step["outcomes"]) == 30
    assert join(site, client, 1, subject="ann").status_code == 409
    assert person.post([], key="0" * 32).status_code == 404


def test_the_researchers_pages_need_the_token(serve, tab):
    site, client = serve(TRACKING)
    person = tab(site, client)
    for token in ("", "é", person.key, site.host.join_code, site.host.token[:-1]):
        replies = [client.get(f"/researcher{path}", params={"token": token}) for path in RESEARCHER]
        for path in ("invite", "preview"):
            replies.append(client.post(f"/researcher/{path}", params={"token": token}, json={}))
        assert {reply.status_code for reply in replies} == {403}
    for path in ("/plot/1", "/report/1", f"/report/{10**30}", "/download/other"):
        assert client.get(f"/researcher{path}?token={site.host.token}").status_code == 404


def test_guards_and_headers(serve, tmp_path):
    site, client = serve(TRACKING + '[server]\npublic_url = "https://lab.example.org/study/"\n')
    assert site.listener.getsockname()[0] == "127.0.0.1"
    assert site.participant_link.startswith("https://lab.example.org/study/?join=")
    as_json = {"content-type": "application/json"}
    proxied = {"host": "lab.example.org", "origin": "https://lab.example.org"}
    replies = [
        (200, client.get("/", headers=proxied)),
        (200, client.get("/static/frames.js")),
        (400, client.get("/", headers={"host": "other.example"})),
        (403, client.post("/api/join", headers={"origin": "https://other.example"})),
        (403, client.post("/api/join", headers={"origin": "http://127.0.0.1:1"})),
        (403, client.get("/api/welcome?join=guess")),
        (404, client.get("/static/..%2Fstore.py")),
        (405, client.get("/api/records")),
        (413, client.post("/api/join", headers=as_json, content=b" " * 200_000)),
        (413, client.post("/api/join", headers=as_json, content=iter([b" " * 50_000] * 4))),
        (415, client.post("/api/join", content=b"{}")),
        (422, client.post("/api/join", headers=as_json, content=b"[" * 5000)),
        (422, join(site, client, 1, subject="two\nlines")),
        (200, join(site, client, 1)),
    ]
    for status, reply in replies:
        assert reply.status_code == status
        assert reply.headers["cross-origin-opener-policy"] == "same-origin"
        assert reply.headers["cross-origin-embedder-policy"] == "require-corp"
    assert replies[1][1].headers["content-type"].startswith("text/javascript")
    assert not any(b"127.0.0.1" in file.read_bytes() for file in tmp_path.glob("*.sqlite*"))


@pytest.mark.parametrize(
    ("setting", "statuses"),
    [
        ("new_runs_per_minute = 2", [200, 200, 429, 200]),
        ("max_runs = 2", [200, 200, 403, 200]),
        ("general_link = false", [403] * 4),
    ],
)
def test_the_general_link_has_limits(serve, setting, statuses):
    site, client = serve(f"{TRACKING}[server]\n{setting}")
    assert [join(site, client, number).status_code for number in (1, 2, 3, 1)] == statuses


def test_a_taken_port_and_foreign_databases_are_refused(serve, run, settings_file, tmp_path):
    site, _ = serve(TRACKING)
    port = site.listener.getsockname()[1]
    assert "Choose another with --port" in run("serve", tmp_path / "study.toml", "--port", port).err
    site.host.store.connection.execute("PRAGMA user_version = 2")
    assert "schema version 2" in run("export", tmp_path / "study.toml").err
    with closing(sqlite3.connect(tmp_path / "other.sqlite")) as other:
        other.execute("CREATE TABLE mine (x)")
    path = settings_file(TRACKING + '[server]\ndatabase = "other.sqlite"')
    assert "not a Latentia database" in run("serve", path, "--port", 0).err

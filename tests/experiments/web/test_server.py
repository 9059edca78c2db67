import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from latentia.errors import LatentiaError
from latentia.threshold import Design

TRACKING = "[[tracking.blocks]]\nlength = 30\n[[tracking.blocks]]\nlength = 20\n"
THRESHOLD = "[threshold]\nshortest = 0.2\nlongest = 5\ntrials = 30\npractice = 0\n"
RESEARCHER = ["", "/status", "/wait", "/plot/1", "/report/1", "/download/csv", "/download/private"]


def join(site, client, number, **changes):
    message = {"code": site.host.join_code, "key": f"{number:032x}"}
    return client.post("/api/join", json=message | changes)


def test_repeats_do_no_harm_and_gaps_are_refused(serve, tab, stored):
    person = tab(*serve(TRACKING))
    flashes = [tab.flash(n, n / 100) for n in range(6)]
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(person.post, [flashes[:2], flashes[:4]] * 4))
    assert {reply.status_code for reply in replies} == {200}
    assert person.post(flashes[5:], first=6).status_code == 409
    assert person.post([flashes[4], flashes[4]], first=5).status_code == 422
    assert person.post(flashes[1:], first=2).json()["saved"] == 7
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
    person = tab(*serve(TRACKING), agree=False)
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
    step = person.send(tab.flash(0))
    sent = json.dumps([person.run, step])
    assert not any(word in sent for word in ("probability", "seed", "SECRET", site.host.token))
    assert [name for name, value in step.items() if isinstance(value, list)] == ["outcomes"]
    assert len(step["outcomes"]) == 29
    assert join(site, client, 1, subject="ann").status_code == 409
    assert person.post([], key="0" * 32).status_code == 404


def test_the_researchers_pages_need_the_token(serve, tab):
    site, client = serve(TRACKING)
    person = tab(site, client)
    for token in ("", "é", person.key, site.host.join_code, site.host.token[:-1]):
        replies = [client.get(f"/researcher{path}", params={"token": token}) for path in RESEARCHER]
        for path in ("invite", "preview", "remove", "recruitment"):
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
        (403, client.post("/api/welcome", json={"query": "join=guess"})),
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


def test_a_browser_is_never_shown_json(serve, tab):
    site, client = serve(TRACKING)
    tab(site, client)
    pages = ["/researcher?token=old", "/nowhere", "/api/records", "/static/none.js"]
    for path in [*pages, f"/researcher/report/1?token={site.host.token}"]:
        reply = client.get(path, headers={"accept": "text/html,*/*"})
        assert reply.is_client_error
        assert reply.headers["content-type"].startswith("text/html")
        assert "{" not in reply.text


def test_a_code_takes_consent_and_every_trial_in_turn(serve, tab):
    site, client = serve(THRESHOLD)
    person = tab(site, client, agree=False)
    step = person.send()
    assert person.post([tab.trial(step)]).status_code == 403
    person.send({"kind": "consent", "at": 1.8e9})
    for slot in (1, 29, 30):
        assert person.post([tab.trial(step, slot=slot)]).status_code == 422
    assert person.post([tab.flash(0)]).status_code == 422
    assert person.send(tab.trial(step))["place"] == 1
    assert person.post([tab.trial(step, number=1)]).status_code == 422


def test_the_slots_of_a_finished_condition_are_passed_over(serve, tab, exported, monkeypatch):
    # A design is done once it has had a yes; only the second condition ever gets one.
    monkeypatch.setattr(Design, "finished", property(lambda design: design._trials().yes.any()))
    settings = THRESHOLD.replace("30", "5") + 'conditions = [{name = "a"}, {name = "b"}]'
    person = tab(*serve(settings))
    step = person.send()
    while step["kind"] != "done":
        record = tab.trial(step, 1.0 if step["condition"] else None)
        step = person.send(record)
        if step["kind"] != "done" and step["place"] > record["slot"] + 1:
            person = tab(*serve(settings), key=person.key)  # the skip outlasts a restart
    assert [len(exported(f"trials-{name}.csv")) for name in "ab"] == [5, 1]


def test_a_taken_port_and_foreign_databases_are_refused(serve, run, settings_file, tmp_path):
    site, _ = serve(TRACKING)
    path = settings_file(TRACKING + '[server]\ndatabase = "other.sqlite"')
    with closing(sqlite3.connect(tmp_path / "other.sqlite")) as other:
        other.execute("CREATE TABLE mine (x)")
    port = site.listener.getsockname()[1]
    assert "Choose another with --port" in run("serve", path, "--port", port).err
    assert "not a Latentia database" in run("serve", path, "--port", 0).err
    serve.stop()
    with closing(sqlite3.connect(tmp_path / "study.sqlite")) as later:
        later.execute("PRAGMA user_version = 99")
    assert "schema version 99" in run("export", tmp_path / "study.sqlite").err

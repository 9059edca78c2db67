"""One person, one run; and who fills the places."""

import time

import httpx
import pytest

TRACKING = "[[tracking.blocks]]\nrate = 8\nlength = 6\n"


def refusal(tab, *arguments, **options):
    with pytest.raises(httpx.HTTPStatusError) as caught:
        tab(*arguments, **options)
    return caught.value.response.json()["error"]


def track(person, flashes, key):
    for _ in range(flashes):
        person.next_flash()
        person.page.keyboard.press(key)


def test_two_people_in_one_browser_each_find_their_own_run(serve, visitor, stored):
    site, client = serve(TRACKING)
    link, person = site.participant_link, visitor()

    def be(name):
        person.page.goto(link)
        person.page.get_by_role("button", name=name).click()

    person.page.goto(link)
    for name, key, flashes in (("P001", "ArrowRight", 3), ("P002", "ArrowLeft", 1)):
        person.agree()
        person.reads(f"You are participant {name}.")
        person.press("Continue", "Start")
        track(person, flashes, key)
        person.pause()
        be("I have not taken part before")

    be("I am P002")  # by mistake
    person.check_screen()
    person.press("This is not me")
    person.page.get_by_role("button", name="50% done").filter(has_text="I am P001 (began").click()
    person.come_back()
    track(person, 3, "ArrowRight")
    person.until_card("Finished")
    code = person.page.locator(".code strong").inner_text()
    assert [flash.estimate for flash in stored(1)] == [0.51, 0.52, 0.53, 0.54, 0.55, 0.56]
    assert [flash.estimate for flash in stored(2)] == [0.49]

    link_of_own, person = person.page.url, visitor(device="desktop")
    person.page.goto(link_of_own)
    person.heading("Finished")
    be("finished)")
    person.reads("You have finished this experiment already.")
    person.reads(code)
    assert list(client.states()[0]) == ["P001", "P002"]


def test_a_failed_check_can_move_to_a_larger_screen_or_be_admitted(
    serve, visitor, free_port, eventually
):
    strict = f"[display]\nmin_width = 900\n{TRACKING}[server]\nmax_runs = 1"
    site, client = serve(strict, free_port)
    small, large = visitor(), visitor(device="desktop", size=(1000, 600))
    for subject in ("ann", "bob"):
        small.page.goto(f"{site.participant_link}&participant={subject}")
        small.agree()
        small.heading("Your screen is not ready")
        eventually(lambda: set(client.states()[0].values()) == {"failed check"})

    site, client = serve(strict.replace("900", "700").replace("runs = 1", "runs = 2"), free_port)
    small.press("Check again")
    small.check_screen()
    small.heading("Instructions")
    large.begin(f"{site.participant_link}&participant=ANN")
    large.until_card("Finished")
    eventually(lambda: client.states() == ({"ann": "done", "bob": "not started"}, []))


def test_a_missing_id_is_asked_for(serve, visitor):
    site, client = serve(f'{TRACKING}[server]\nid_parameter = "PROLIFIC_PID"')
    joining = {"code": site.host.join_code, "key": "0" * 32}
    assert client.post("/api/join", json=joining).status_code == 422
    person = visitor()
    for ending in ("", "&PROLIFIC_PID=", "&PROLIFIC_PID={{%PROLIFIC_PID%}}"):
        person.page.goto(site.participant_link + ending)
        person.reads("Your link did not bring your participant id.")
    for typed, reply in (("x" * 70, "at most 64 characters"), (" 5f3a ", "A warning about")):
        person.page.get_by_label("Your participant id").fill(typed)
        person.press("Continue")
        person.reads(reply)
    person.agree()
    assert list(client.states()[0]) == ["5f3a"]
    person.page.goto(site.participant_link + "&prolific_pid=5F3A")
    person.check_screen()
    person.reads("You are participant 5f3a.")


def test_an_id_never_opens_somebody_elses_run(serve, tab):
    site, client = serve(TRACKING)
    tab(site, client)
    for subject in ("Ann Lee", "Zoë"):
        tab(site, client, subject).send(tab.flash(0))
    pseudonym = client.look("status").json()["runs"][1]["pseudonym"]
    [invited] = client.order("invite", subjects=["P002", " "]).json()
    taken = ["P001", "p001", "Ann  Lee", "Zoe\u0308", pseudonym]
    for subject in [*taken, "P002"]:
        assert "in use" in refusal(tab, site, client, subject)
    links = client.order("invite", subjects=[*taken, "P002"]).json()
    assert [link["key"] for link in links] == [None] * len(taken) + [invited["key"]]
    assert all(link["exists"] for link in links)
    assert tab(site, client).run["subject"] == "P003"


def test_only_one_of_two_browsers_keeps_an_unbegun_run(serve, tab):
    site, client = serve(TRACKING)
    first, second = tab(site, client, "ann"), tab(site, client, "ann")
    assert "another browser" in first.post([tab.flash(0)]).json()["error"]
    assert second.finish()["code"]


def test_new_wording_of_the_consent_is_agreed_to_anew_before_the_first_trial(serve, tab):
    site, client = serve(TRACKING)
    idle, begun = tab(site, client), tab(site, client)
    begun.send(tab.flash(0))
    site, client = serve(f'[text]\nconsent = "New"\n{TRACKING}')
    assert [tab(site, client, key=each.key).run["consent"] for each in (idle, begun)] == [
        "New",
        None,
    ]


def test_only_those_who_finish_or_still_may_fill_the_places(serve, tab, monkeypatch):
    blocks = "[tracking]\nblocks = [{length = 2}, {length = 2, session = 2}]\n"
    site, client = serve(f"{blocks}[server]\nmax_runs = 1")
    start, later = time.time(), 0
    monkeypatch.setattr(time, "time", lambda: start + later)

    tab(site, client, "failed").send(tab.device(passed=False))
    tab(site, client, "left").send(tab.flash(0), {"kind": "left", "at": 0})
    closed = tab(site, client, "closed")
    closed.send(tab.flash(0))
    closed.close()
    tab(site, client, "silent").send(tab.flash(0))
    assert "full" in refusal(tab, site, client)
    later += 31
    idle = tab(site, client, "idle")
    idle.send(tab.flash(0))
    later += 601
    idle.send()  # the page is open, but nobody is at it
    resting = tab(site, client, "resting")
    resting.send(tab.flash(0), tab.flash(1))
    resting.close()
    later += 24 * 3600
    assert "full" in refusal(tab, site, client)
    assert "full" in refusal(tab, site, client, "failed")
    assert tab(site, client, key=closed.key).finish()["code"]  # nobody is turned away in mid-run
    assert client.states()[0] == {
        "failed": "failed check",
        "left": "left",
        "closed": "done",
        "silent": "away",
        "idle": "away",
        "resting": "between sessions",
    }

import re

import numpy as np
import pandas as pd
import pytest

SETTINGS = "seed = 1\n[tracking]\nrest = 0\n[[tracking.blocks]]\nrate = {rate}\nlength = {length}\n"


def test_a_scripted_participants_learning_rate_is_recovered(serve, visitor, run, tmp_path, stored):
    site, _ = serve(SETTINGS.format(rate=8, length=200))
    person = visitor()
    person.begin(site.participant_link + "&participant=007")
    scale = person.page.locator("#console .scale").bounding_box()
    height = person.page.locator("#slider").bounding_box()["y"] + 30
    person.page.mouse.move(scale["x"] + scale["width"] / 2, height)
    person.page.mouse.down()
    belief, beliefs = 0.5, []
    while (outcome := person.next_flash()) is not None:
        belief += 0.15 * (outcome - belief)
        beliefs.append(belief)
        person.page.mouse.move(scale["x"] + belief * scale["width"], height)
    person.heading("Finished")

    assert [flash.estimate for flash in stored()] == pytest.approx(beliefs, abs=0.007)
    file = run("export", tmp_path / "study.toml", "--keep-ids").out.strip()
    fit = run("tracking", "fit", file, "--model", "geometric+direct", "--format", "csv").table()
    assert set(fit["subject"]) == {"007"}
    assert fit.set_index("quantity")["value"]["rate"] == pytest.approx(0.15, abs=0.005)
    assert run("tracking", "score", file).status == 0


@pytest.mark.parametrize(("refresh_rate", "lit_frames"), [(60, 1), (144, 3)])
def test_flashes_are_whole_frames_and_never_drift_or_burst(
    serve, visitor, stored, refresh_rate, lit_frames
):
    site, _ = serve(SETTINGS.format(rate=8, length=400))
    person = visitor(refresh_rate)
    person.begin(site.participant_link)
    person.until("!byId('console').hidden")
    person.wait(40.05)
    person.page.evaluate("frames => drop(frames)", refresh_rate // 2)
    person.until("!byId('card').hidden")
    person.heading("Finished")

    flashes, frame = stored(), 1 / refresh_rate
    onsets = np.array([flash.onset for flash in flashes]) - flashes[0].onset
    assert np.abs(onsets[:300] - np.arange(300) / 8).max() <= frame / 2 + 1e-5
    assert [flash.duration for flash in flashes[:300]] == pytest.approx([lit_frames * frame] * 300)
    assert sum(flash.dropped for flash in flashes) == refresh_rate // 2
    assert sum(flash.late for flash in flashes) == 1
    assert np.diff(onsets).min() >= 1 / 16 - frame / 2
    assert abs(onsets[-1] - round(onsets[-1] * 8) / 8) <= frame / 2 + 1e-5
    assert not any(flash.touched for flash in flashes)


def test_keys_pauses_rests_and_the_redirect(serve, visitor, stored, free_port, run, tmp_path):
    back = f"http://127.0.0.1:{free_port}/static/shared.css?code="
    blocks = "blocks = [{length = 2, practice = true}, {length = 5}, {length = 1, session = 2}]"
    site, _ = serve(
        f'[completion]\ncode = "DONE"\nredirect = "{back}{{code}}"\n'
        f"[tracking]\nrest = 0\npay_per_minute = 1\n{blocks}",
        free_port,
    )
    person = visitor()
    person.begin(site.participant_link)
    person.until("!byId('card').hidden")
    person.reads("Block 1, practice (it would have earned $0.00)")
    person.press("Continue")
    person.press("Start")
    stops = [
        lambda: person.page.keyboard.press("Escape"),
        lambda: person.page.evaluate("dispatchEvent(new Event('blur'))"),
    ]
    for key, stop in zip(["Shift+ArrowRight", "ArrowLeft"], stops, strict=True):
        person.next_flash()
        person.page.keyboard.press(key)
        stop()
        person.wait(10)
        person.press("Continue")
    person.until("!byId('card').hidden")
    person.heading("Session 1 of 2 is complete")
    person.press("Start the next session")
    person.press("Start")
    person.page.locator("#slider").click(position={"x": 3, "y": 30})
    person.until_card("Finished")
    person.page.evaluate("fireTimers()")
    person.page.wait_for_url(back + "DONE")

    assert [flash.estimate for flash in stored()] == [0.5, 0.5, 0.55, *[0.54] * 4, 0]
    assert [flash.number for flash in stored() if flash.resumed] == [3, 4]
    assert [flash.number for flash in stored() if flash.touched] == [2, 3, 4, 5, 6, 7]
    rows = pd.read_csv(run("export", tmp_path / "study.toml").out.strip())
    assert list(rows["interrupted"]) == [1] * 5 + [0]


def test_a_reload_skips_no_rest_pay_or_end_of_a_session(serve, visitor, tab):
    blocks = "blocks = [{length = 2}, {length = 2}, {length = 1200, session = 2}]"
    site, client = serve(f"[tracking]\nrest = 3600\npay_per_minute = 0.125\n{blocks}")
    first = tab(site, client)
    first.send(tab.flash(0), tab.flash(1))
    person = visitor(permissions=["clipboard-read", "clipboard-write"])
    person.page.goto(link := f"{site.address}/#{first.key}")
    person.check_screen()
    person.reads("$0.125 a minute")
    person.press("Continue")
    person.heading("Take a rest")
    person.reads("Earned in all")
    assert person.page.get_by_role("button", name=re.compile(r"Continue in 3\d{3} s")).is_disabled()

    person.page.goto("about:blank")
    tab(site, client, key=first.key).send(tab.flash(2), tab.flash(3))
    assert client.states()[0] == {"P001": "between sessions"}
    person.page.goto(link)
    person.come_back()
    person.heading("Session 1 of 2 is complete")
    person.reads("session 2 of 2, which takes about 10 minutes")
    person.reads("Earned in all")
    person.press("Copy")
    assert person.page.evaluate("navigator.clipboard.readText()") == link


def test_touch_has_its_own_words_and_a_pause_button_and_a_small_window_pauses(
    serve, visitor, stored
):
    site, _ = serve(SETTINGS.format(rate=2, length=20))
    person = visitor(device="tablet")
    person.page.goto(site.participant_link)
    person.agree()
    person.reads("Drag the slider with a finger.")
    person.page.locator(".try .slider").tap(position={"x": 3, "y": 30})
    assert person.page.locator(".try output").inner_text() == "0"
    person.press("Continue", "Start")
    person.next_flash()
    assert not re.search("Escape|keys", person.page.inner_text("body"))
    person.page.locator("#slider").tap(position={"x": 3, "y": 30})
    person.press("Pause", "Continue")
    person.next_flash()
    person.page.set_viewport_size({"width": 500, "height": 600})
    person.reads("This window is 500 × 600")
    person.wait(10)
    assert not person.button("Continue").is_visible()
    person.page.set_viewport_size({"width": 800, "height": 600})
    person.button("Continue").wait_for()
    assert [(flash.estimate, flash.interrupted) for flash in stored()] == [(0, True)] * 2
    _, device, _, *pauses = stored(events=True)
    assert [pause["kind"] for pause in pauses] == ["button", "resized"]
    assert (device["touch"], device["isolated"]) == (True, True)
    assert re.fullmatch(r"Chrome \d+", device["browser"])

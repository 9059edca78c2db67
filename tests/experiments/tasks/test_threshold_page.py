import numpy as np
import pandas as pd
import pytest

SETTINGS = """
seed = 1
[display]
photodiode = true
[threshold]
shortest = 0.1
longest = 2
min_wait = 0.3
max_wait = 0.6
response_window = 1
rest_every = 1000
"""
OPEN = "byId('frame').classList.contains('open')"

# How far the drawn patch agrees with upright stripes, and its share of light cells.
WATCH_PATCH = """() => {
  const context = document.querySelector("#frame canvas").getContext("2d"), seen = [];
  while (byId("frame").classList.contains("open")) {
    const pixels = context.getImageData(0, 0, 72, 72).data;
    let [agreement, power, light] = [0, 0, 0];
    for (let cell = 0; cell < 72 * 72; cell++) {
      const x = (cell % 72) - 35.5, y = Math.floor(cell / 72) - 35.5;
      const stripes = Math.sin((Math.PI * x) / 6) * Math.exp(-(x * x + y * y) / 392);
      const sign = pixels[4 * cell] > 128 ? 1 : -1;
      agreement += sign * stripes; power += stripes ** 2; light += (sign + 1) / 2;
    }
    seen.push([lit("photodiode"), agreement / power, light / 72 ** 2, agreement]);
    draw();
  }
  return seen;
}"""


def test_a_scripted_participants_two_medians_are_recovered(serve, visitor, run, tmp_path, stored):
    site, _ = serve(SETTINGS + "trials = 120\npractice = 1\n")
    person, rng, imposed = visitor(), np.random.default_rng(1), []
    person.begin(site.participant_link)
    for trial in range(121):
        if trial == 1:
            person.until_card("The experiment")
            person.press("Start")
        noticing, reacting = 0.5 * rng.lognormal(0, 0.25), 0.3 * rng.lognormal(0, 0.15)
        person.until(OPEN)
        onset = person.until(f"lit('photodiode') || !{OPEN}")
        now = person.until(f"!lit('photodiode') || performance.now() > {1000 * (onset + noticing)}")
        stimulus_lasted = now > onset + noticing
        if stimulus_lasted:
            person.wait(onset + noticing + reacting - now)
            person.page.keyboard.press("Space")
        imposed.append(noticing + reacting if stimulus_lasted else None)
        person.until(f"!{OPEN}")
    person.heading("Finished")

    assert [trial.time for trial in stored()] == pytest.approx(imposed, abs=1e-5)
    for trial in stored():
        assert trial.duration == pytest.approx(round(trial.asked * 30) / 30)
    file = run("export", tmp_path / "study.toml").out.strip()
    fit = run("threshold", "fit", file, "--format", "csv").table().set_index("quantity")
    assert fit["value"]["threshold_median"] == pytest.approx(0.5, rel=0.15)
    assert fit["value"]["reaction_median"] == pytest.approx(0.3, rel=0.2)


@pytest.mark.parametrize("refresh_rate", [60, 144])
def test_evidence_and_noise_keep_one_pace_on_every_screen(serve, visitor, refresh_rate):
    condition = "conditions = [{ramp = 2, strength = 0.8, orientation = 0}]"
    site, _ = serve(f"{SETTINGS}practice = 1\ncatch_rate = 0\n{condition}")
    person, lengths = visitor(refresh_rate), []
    person.begin(site.participant_link)
    for practice in (True, False):
        person.until(OPEN)
        on, evidence, light, pattern = np.array(person.page.evaluate(WATCH_PATCH), float).T
        time = np.arange(on.sum()) / refresh_rate
        lengths.append(len(time))
        assert (evidence[on == 1] - 0.4 * time).mean() == pytest.approx(0, abs=0.07)
        assert evidence[on == 0].mean() == pytest.approx(0, abs=0.06)
        assert np.abs(light - 0.5).max() < 0.05
        assert len(on) - 1 - np.flatnonzero(on)[-1] >= refresh_rate
        changes = np.flatnonzero(np.diff(pattern))
        assert refresh_rate / np.diff(changes).mean() == pytest.approx(30, rel=0.03)
        assert set(np.flatnonzero(np.diff(on))) <= set(changes)  # no odd frame marks either end
        if practice:
            person.until_card("The experiment")
            person.press("Start")
    assert lengths[0] > 2 * lengths[1]


def test_early_held_and_interrupted_presses(serve, visitor, stored, run, tmp_path):
    site, _ = serve(SETTINGS + "trials = 1\npractice = 0\ncatch_rate = 0")
    person = visitor()
    keyboard = person.page.keyboard
    person.page.goto(site.participant_link)
    person.agree()
    person.press("Continue")
    person.until(OPEN)
    person.wait(0.1)
    keyboard.down("Space")
    person.until("byId('feedback').textContent.startsWith('Too soon')")
    person.until("lit('photodiode')")
    person.wait(0.05)
    keyboard.down("Space")  # a repeat, since it is still held
    keyboard.up("Space")
    person.page.reload()
    person.come_back()
    person.until("lit('photodiode')")
    person.wait(0.4)
    person.page.mouse.click(100, 100, button="right")
    person.wait(0.5)
    person.page.mouse.click(100, 100)
    person.until("!byId('card').hidden")
    person.heading("Finished")

    early, interrupted, counted = stored()
    assert early.time == pytest.approx(0.1 - early.wait)
    assert (interrupted.time, interrupted.interrupted) == (None, True)
    assert counted.time == pytest.approx(0.9)
    run("export", tmp_path / "study.toml")
    assert list(pd.read_csv(tmp_path / "study-csv/excluded.csv")["status"]) == [
        "early",
        "interrupted",
    ]


def test_feedback_follows_the_servers_rule_and_comes_before_the_next_card(serve, visitor, stored):
    site, _ = serve(SETTINGS.replace("rest_every = 1000", "practice = 1\nlag = 0.2"))
    person = visitor()
    person.begin(site.participant_link)
    for delay, words in ((0.1, "Too soon."), (0.3, "Yes, it was there.")):
        person.until("lit('photodiode')")
        person.wait(delay)
        person.page.keyboard.press("Space")
        shown = person.until("byId('feedback').textContent || !byId('card').hidden")
        assert person.page.locator("#feedback").inner_text().startswith(words)
    assert person.until("!byId('card').hidden") - shown > 1
    person.heading("The experiment")
    person.page.reload()
    person.come_back()
    person.heading("The experiment")
    person.press("Start")
    person.until(OPEN)
    assert person.page.locator("#feedback").text_content() == ""


def test_held_keys_and_stray_presses_skip_no_card(serve, visitor):
    site, _ = serve(SETTINGS.replace("1000", "1\nrest = 0\npractice = 0"))
    person = visitor()
    page = person.page

    def stays(title, label):
        """With the card's first moment drawn out, hold both keys and click where its button is."""
        person.heading(title)
        box = person.button(label).bounding_box()
        for _ in range(2):
            page.keyboard.down("Enter")
            page.keyboard.down("Space")
            page.mouse.click(box["x"] + 9, box["y"] + 9)
            page.evaluate("fireTimers()")
            assert person.button(label).is_disabled()
        page.evaluate("holding = false; fireTimers()")
        person.button(label).and_(page.locator(":enabled")).wait_for()
        for key in ("Enter", "Space"):
            page.keyboard.down(key)
            page.keyboard.up(key)
        assert page.get_by_role("heading").inner_text() == title
        page.evaluate("holding = true")
        person.press(label)

    page.add_init_script("window.holding = true")
    page.goto(site.participant_link)
    stays("A warning about flashing", "I understand")
    stays("Experiment", "I agree")
    person.check_screen()
    person.button("Continue").scroll_into_view_if_needed()
    stays("Instructions", "Continue")
    person.until_card("Take a rest")
    stays("Take a rest", "Continue")
    person.until(OPEN)


OWN_STIMULUS = """
export const description = "a disc that <b>grows</b>";
export const size = 100;
export async function load(options) { window.loaded = options.colour; }
export function create({ canvas }) {
  window.levels = [];
  return { draw: (level) => levels.push(level) };
}
"""


def test_a_researchers_own_stimulus_is_shown_and_kept_with_its_runs(
    serve, visitor, exported, tmp_path, free_port
):
    (tmp_path / "disc.js").write_text(OWN_STIMULUS)
    condition = "{stimulus = 'disc.js', ramp = 1, options = {colour = 'blue'}}"
    settings = f"{SETTINGS}practice = 1\ntrials = 1\nconditions = [{condition}]"
    site, _ = serve(settings, free_port)
    person = visitor()
    person.page.goto(site.participant_link)
    person.agree()
    person.reads("Then a disc that <b>grows</b> may")
    person.press("Continue", "Start")
    person.until_card("The experiment")
    levels = np.array(person.page.evaluate("levels"))
    assert levels[levels > 0] == pytest.approx(0.6 * np.minimum(np.arange(1, 60) / 30, 1))
    assert person.page.evaluate("loaded") == "blue"

    (tmp_path / "disc.js").write_text(OWN_STIMULUS.replace("export function", "function"))
    site, _ = serve(settings, free_port)
    assert "stimulus_files.disc.js edited" in site.notices[0]
    person.page.reload()
    person.come_back()
    person.press("Start")
    person.until_card("Finished")
    assert list(exported()["stimulus"]) == ["disc.js"]
    assert "levels.push" in (tmp_path / "study-csv/export.json").read_text()
    person.page.goto(site.participant_link)
    person.press("I have not taken part before", "I understand", "I agree")
    person.reads("The stimulus disc.js does not work (it exports no function called create).")

import numpy as np
import pytest
from scipy.special import ndtr

SETTINGS = """
seed = 1
[display]
photodiode = true
[choice]
lowest = 0.01
highest = 0.8
duration = 0.5
min_wait = 0.2
max_wait = 0.3
response_window = 1
rest_every = 1000
"""
# The mean sideways step of the dots that are drawn during one stimulus, as a share of their speed.
WATCH_DOTS = """async () => {
  const { arc } = CanvasRenderingContext2D.prototype, xs = [];
  CanvasRenderingContext2D.prototype.arc = function (x, y, radius, ...rest) {
    if (radius < 10) xs.push(x);
    return arc.call(this, x, y, radius, ...rest);
  };
  await drawUntil(() => lit("photodiode"));
  await drawUntil(() => !lit("photodiode"));
  CanvasRenderingContext2D.prototype.arc = arc;
  const steps = xs.slice(150).map((x, i) => x - xs[i]).filter((step) => Math.abs(step) < 100);
  return [xs.length / 150, steps.reduce((sum, step) => sum + step) / steps.length / (150 / 30)];
}"""


@pytest.mark.parametrize("refresh_rate", [60, 144])
def test_the_dots_show_the_level_and_the_answer_that_are_stored(
    serve, visitor, stored, exported, refresh_rate
):
    site, _ = serve(SETTINGS + "trials = 7\npractice = 1")
    person, drifts = visitor(refresh_rate), []
    person.begin(site.participant_link)
    for trial in range(8):
        updates, drift = person.page.evaluate(WATCH_DOTS)
        assert updates == 15
        drifts.append(drift)
        person.page.keyboard.press("ArrowRight" if drift > 0 else "ArrowLeft")
        if trial == 0:
            person.until("byId('feedback').textContent === 'Correct.'")
            person.until_card("The experiment")
            person.press("Start")
    person.until_card("Finished")
    shown = [(2 * record.answer - 1) * record.level for record in stored()]
    assert drifts == pytest.approx(shown, abs=0.09)
    rows = exported()
    assert list(rows["chosen"]) == [drift > 0 for drift in drifts[1:]]
    assert list(rows["response"]) == list(rows["chosen"] == rows["correct_answer"])


def test_missed_and_early_trials_are_repeated_and_touch_answers(serve, visitor, exported):
    site, _ = serve(SETTINGS + "trials = 1\npractice = 0")
    person = visitor(device="tablet")
    person.page.goto(site.participant_link)
    person.agree()
    person.reads("touch one of the two buttons")
    person.press("Continue")
    person.until("byId('feedback').textContent.startsWith('Too late')")
    person.until_card("Are you still there?")
    person.press("Continue")
    person.until("byId('frame').classList.contains('open')")
    person.press("Left")
    person.until("lit('photodiode')")
    person.wait(0.3)
    person.press("Right")
    person.until_card("Finished")
    assert list(exported("excluded.csv")["status"]) == ["missed"] * 3 + ["early"]
    assert exported()[["chosen", "choice_time"]].to_numpy().tolist() == [[1, 0.3]]


def test_a_record_must_be_of_the_trial_that_was_given(serve, tab):
    person = tab(*serve(SETTINGS))
    step = person.send()
    wrong = [{"answer": 1 - step["answer"]}, {"level": 0}, {"level": 80}, {"chosen": None}]
    assert {person.post([tab.choice(step, **each)]).status_code for each in wrong} == {422}
    assert person.send(tab.choice(step))["place"] == 1


def test_a_simulated_persons_thresholds_are_recovered_from_the_export(serve, tab, run, tmp_path):
    truth, rng = {"easy": 0.05, "hard": 0.25}, np.random.default_rng(1)
    person = tab(*serve(SETTINGS + "trials = 150\nconditions = [{name = 'easy'}, {name = 'hard'}]"))
    step, answers = person.send(), []
    while step["kind"] != "done":
        seen = ndtr(np.log(step["level"] / list(truth.values())[step["condition"]]) / 0.4)
        answers.append(step["answer"])
        step = person.send(tab.choice(step, rng.random() < 0.5 + 0.49 * seen))
    assert np.mean(answers) == pytest.approx(0.5, abs=0.1)

    folders = [tmp_path / format for format in ("csv", "bids")]
    for folder in folders:
        run("export", tmp_path / "study.toml", "--format", folder.name, "--out", folder)
    told = ["--alternatives", 2, "--axis", "log", "--by", "condition"]
    medians = []
    for words in ([folders[0], *told], folders[:1], folders[1:]):
        table = run("threshold", "fit", *words, "--format", "csv").table()
        found = table[table["quantity"] == "threshold_median"].set_index("condition")
        assert list(found["n"]) == [150, 150]
        medians.append(found["value"].to_dict())
    assert medians[0] == medians[1] == medians[2] == pytest.approx(truth, rel=0.25)

import re
import tomllib
from pathlib import Path
from typing import get_args

import pytest

from latentia.experiments import settings
from latentia.experiments.settings import database_of, load_experiment
from latentia.experiments.tasks import TASKS

THRESHOLD = "[threshold]\nshortest = 0.2\nlongest = 5\n"


@pytest.mark.parametrize("task", TASKS)
def test_examples_and_starters_are_valid(run, tmp_path, task):
    example = Path(__file__).parents[2] / "examples" / f"{task}.toml"
    assert load_experiment(example).task.name == task
    assert run("serve", tmp_path / "new.toml", "--starter", task).status == 0
    experiment, database = (read(tmp_path / "new.toml") for read in (load_experiment, database_of))
    assert (experiment.task.name, database) == (task, tmp_path / "new.sqlite")
    assert "exists already" in run("serve", tmp_path / "new.toml", "--starter", task).err


@pytest.mark.parametrize("task", TASKS)
def test_starters_show_every_setting(tmp_path, task):
    fields = TASKS[task].Settings.model_fields
    [items] = fields.keys() & {"conditions", "blocks"}
    [model] = get_args(fields[items].annotation)
    text = settings.write_starter(task, tmp_path / "new.toml").read_text()
    document = tomllib.loads(re.sub(r"^#(?=\w)", "", text, flags=re.MULTILINE))
    assert set(document[task]) == set(TASKS[task].Settings.model_fields)
    assert {key for item in document[task][items] for key in item} == set(model.model_fields)
    for section in ("text", "completion", "display", "server"):
        assert set(document[section]) == set(getattr(settings, section.title()).model_fields)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('title = "x"', "one of these sections: [threshold], [tracking]"),
        (THRESHOLD + "trails = 3", "'trials'"),
        (THRESHOLD + "min_wait = 4", "less than max_wait"),
        (THRESHOLD + "response_window = 0.1", "response_window"),
        (THRESHOLD + "[[threshold.conditions]]\n" * 2, "its own name"),
        ("[threshold]\nshortest = 200\nlongest = 5000", "longest"),
        (THRESHOLD + '[server]\nhost = "0.0.0.0"', "needs public_url"),
        (THRESHOLD + '[completion]\nredirect = "javascript:alert(1)"', "full web address"),
        (THRESHOLD + '[server]\ndatabase = "study.toml"', "as a database"),
        (THRESHOLD + '[server]\ndatabase = "no/such/folder.sqlite"', "Cannot create"),
        (THRESHOLD + 'conditions = [{stimulus = "ptch"}]', "Did you mean 'patch'?"),
        (THRESHOLD + 'conditions = [{stimulus = "mine.js"}]', "Cannot read the stimulus"),
        (THRESHOLD + "conditions = [{options = {size = 3}}]", "a stimulus file of your own"),
        (THRESHOLD + 'conditions = [{name = "a b"}, {name = "A  b"}]', "its own name"),
        ("[choice]\nlowest = 0\nhighest = 1", "must be above 0"),
        ("[choice]\nlowest = 1\nhighest = 80", "a share from 0 to 1"),
        ("[choice]\nlowest = 0.1\nhighest = 1\nconditions = [{stimulus = 'tone'}]", "built-in"),
        ("[tracking]", "preset"),
        ("[[tracking.blocks]]\nrate = 9", "rate"),
        ("[tracking]\nflash_duration = 0.1\n[[tracking.blocks]]\nrate = 8", "dark gap"),
        ("[tracking]\nsame_sequences = true\n[[tracking.blocks]]", "needs a seed"),
    ],
)
def test_bad_settings_get_one_message(run, settings_file, text, words):
    finished = run("serve", settings_file(text), "--port", 0)
    assert finished.status == 2
    assert words in finished.err

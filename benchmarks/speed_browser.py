"""Speed of starting a server, drawing a run's plan, and exporting."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from commands import command

from latentia.experiments.export.contents import export
from latentia.experiments.settings import database_of, load_experiment, write_starter
from latentia.experiments.storage.store import Store
from latentia.experiments.tasks.tracking.task import Flash


def finished_experiment(path, people, seed):
    """Store simulated people who have each tracked one whole problem."""
    path.write_text("[[tracking.blocks]]")
    experiment = load_experiment(path)
    task = experiment.start_task(seed)
    same = {"duration": 0.02, "frame": 0.02, "dropped": 0, "estimate": 0.5, "touched": True}
    flashes = [
        Flash(kind="flash", number=n, target=n, onset=n, resumed=False, interrupted=False, **same)
        for n in range(task.size)
    ]
    with Store.writing(database_of(path), create=True) as store:
        settings = store.adopt(experiment)
        with store.transaction():
            for _ in range(people):
                run = store.assign(store.add_run("general"), settings, seed, task)
                store.append(run, flashes, place=task.size)
    return path


def start(path):
    line = [sys.executable, "-m", "latentia", "serve", path, "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as server:
        ready = server.stdout.readline()
        server.kill()
    assert ready


def jobs(seed, folder, data):
    for task in ("threshold", "tracking"):
        path = write_starter(task, Path(folder, f"serve-{task}-{seed}.toml"))
        yield f"serve, until ready: {task}", partial(start, path), None, None
    preset = Path(folder, "preset.toml")
    preset.write_text('[tracking]\npreset = "robinson1962"')
    plan = partial(load_experiment(preset).start_task, seed)
    yield "a new run of the 15-session preset", plan, None, None
    for people in (1, 100):
        path = finished_experiment(Path(folder, f"export-{people}-{seed}.toml"), people, seed)
        for format in ("csv", "bids"):
            name = f"export {format}, {people} × 2,241 flashes"
            yield name, partial(export, path, format=format), None, None
            run = command("export", path, "--format", format)
            yield f"{name}, command line", run, None, None

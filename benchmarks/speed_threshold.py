"""Speed jobs for the threshold fit, the design and start-up, beside psignifit and PsychoPy."""

import subprocess
import sys
import time
import warnings
from functools import partial

import numpy as np
from commands import command
from level_design import Observer, quest_plus_session, session

from latentia import reports, threshold

PSIGNIFIT = """
import numpy as np
import psignifit

def fit(duration, response):
    result = psignifit.psignifit(
        np.c_[np.log(duration), response, np.ones(len(response))],
        experiment_type="yes/no",
        sigmoid="weibull",
        fixed_parameters={"lambda": 0.0, "gamma": 0.0, "eta": 0.0},
        stimulus_range=np.log([0.2, 10]).tolist(),
    )
    return np.exp(result.confidence_intervals["threshold"]["0.95"])

def fit_two_choice(level, response):
    data = np.c_[level, response, np.ones(len(response))]
    settings = {"experiment_type": "2AFC", "sigmoid": "weibull", "fixed_parameters": {"eta": 0.0}}
    return psignifit.psignifit(data, stimulus_range=[-40, 0], **settings).confidence_intervals
"""
STEPS = 320


def python(code):
    return partial(subprocess.run, [sys.executable, "-c", code], check=True, capture_output=True)


def our_steps(goal, needed):
    """Run a session and return how long each step took."""
    design, stamps = threshold.Design(0.1, 16, goal=goal), [time.perf_counter()]
    for limit, delay in needed:
        duration = design.next_duration()
        design.record(duration, limit < duration, limit + delay)
        stamps.append(time.perf_counter())
    return np.diff(stamps)


def quest_steps(needed):
    from psychopy.contrib.quest import QuestObject

    quest = QuestObject(np.log10(1.5), 0.5, 0.5, 2.5, 0.0, 0.0, grain=0.01, range=4)
    for limit, _ in needed:
        level = quest.mean()
        quest.update(level, int(limit < 10**level))


def psi_steps(psi, needed):
    for limit, _ in needed:
        psi.update(int(limit < psi.nextIntensity))


def stream_waits(path, options, needed):
    """Return how long each reply of `next --stream` took, with 20 ms between trials."""
    line, waits = command("threshold", "next", path, "--stream", *options).args[0], []
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as rig:
        shown = float(rig.stdout.readline())
        for limit, delay in needed:
            time.sleep(0.02)
            start = time.perf_counter()
            print(shown, int(limit < shown), limit + delay, file=rig.stdin, flush=True)
            shown = float(rig.stdout.readline())
            waits.append(time.perf_counter() - start)
    return waits


def jobs(seed, folder, data):
    """Yield (name, ours, peer, target ratio)."""
    from psychopy.contrib.psi import PsiObject

    warnings.filterwarnings("ignore", module="psignifit")
    peer = {}
    exec(PSIGNIFIT, peer)
    numpy = python("import numpy")
    yield "latentia --help / import numpy", command("--help"), numpy, 0.5
    yield "import latentia / import numpy", python("import latentia"), numpy, 0.5

    people = partial(threshold.simulate, family="gamma", threshold_sd=0.7, seed=seed)
    one, path = people(trials=320), folder / "threshold-one.csv"
    one.to_csv(path, index=False)
    fit = partial(peer["fit"], one.duration, one.response)
    # Chains run until they converge, so the cost differs from person to person.
    several = [trials for _, trials in people(trials=320, subjects=20).groupby("subject")]
    yield "20 fits with times / one by psignifit", lambda: list(map(threshold.fit, several)), fit, 1
    untimed = one.drop(columns="time")
    yield "fit without times / psignifit", lambda: threshold.fit(untimed).table(), fit, 100
    load = f"fit(*np.loadtxt({str(path)!r}, delimiter=',', skiprows=1, usecols=(2, 3)).T)"
    script = python(PSIGNIFIT + load)
    yield "fit command / psignifit script", command("threshold", "fit", path), script, 2

    rng = np.random.default_rng(seed)
    needed = (rng.lognormal(0, [0.35, 0.2], (STEPS, 2)) * [2, 1]).tolist()
    psi = PsiObject([0.5, 10], [0, 20], [0.1, 10.1], 0.5, 0.2, 0.1, delta=0.02, stepType="lin")
    psi.update(None)
    reaction = partial(our_steps, "reaction", needed)
    yield "320 reaction steps / Psi", reaction, partial(psi_steps, psi, needed), 2
    steps = reaction()
    print(
        f"slowest reaction step: {steps.max() / steps.mean():.1f} times the mean", file=sys.stderr
    )
    ours = partial(our_steps, "threshold", needed)
    yield "320 threshold steps / QUEST", ours, partial(quest_steps, needed), 4
    limits = "--shortest", 0.1, "--longest", 16
    yield "next command", command("threshold", "next", path, *limits), None, None

    observer = Observer(seed)
    ours = partial(session, observer, 60)
    yield "60 level steps / questplus", ours, partial(quest_plus_session, observer, 60), 50
    two_choice = session(observer, 120)
    peer_fit = partial(peer["fit_two_choice"], two_choice.level, two_choice.response)
    level_fit = partial(threshold.fit, two_choice, alternatives=2)
    yield "two-choice fit / psignifit", lambda: level_fit().table(), peer_fit, 100
    streams = {"durations": limits, "levels": ("--lowest", 0, "--highest", 8)}
    for name, options in streams.items():
        waits = stream_waits(folder / f"stream-{name}.csv", (*options, "--precision", 0.01), needed)
        print(
            f"stream of {name}: 99% within {np.quantile(waits, 0.99) * 1e3:.1f} ms", file=sys.stderr
        )

    few, many = people(trials=320, subjects=10), people(trials=320, subjects=100)
    for name, small, large in ("trials", one, people(trials=3200)), ("people", few, many):
        fits = partial(threshold.fit, large), partial(threshold.fit, small)
        yield f"fit of 10 times the {name} / fit", *fits, 1 / 12
    study = many[many.subject <= 96]
    yield "fit, 96 people", partial(threshold.fit, study), None, None
    page = partial(reports.report_html, threshold.fit(study))
    print(f"report of 96 people: {len(page()) / 1e6:.1f} MB", file=sys.stderr)
    yield "report, 96 people", page, None, None
    yield "demo command", command("demo", "--out", folder / "demo"), None, None

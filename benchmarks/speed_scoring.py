"""Speed jobs for generating, scoring, theory and the reproduction of Robinson's thesis."""

from functools import partial

from commands import command

from latentia import reports, tracking
from latentia.studies.papers.robinson1962 import reproduce


def scored(source, table=None):
    return lambda: tracking.score(source).table(table)


def jobs(seed, folder, data):
    """Yield (name, ours, peer, target ratio). No peer offers any of these."""
    one, many = (tracking.simulate(seed=seed, subjects=count) for count in (1, 500))
    small, large = folder / "scoring-small.csv", folder / "scoring-large.csv"
    one.to_csv(small, index=False)
    many.to_csv(large, index=False)
    generate, out = partial(tracking.generate, seed=seed), folder / "generated.csv"
    timed = {
        "generate, one problem": generate,
        "generate, 500 problems": partial(generate, subjects=500),
        "generate, the schedule": partial(generate, "schedule"),
        "generate command, one problem": command("tracking", "generate", "--out", out),
        "generate command, 500 problems": command(
            "tracking", "generate", "--subjects", 500, "--out", out
        ),
        "score, one problem": scored(one),
        "score, 500 people": scored(many),
        "score with efficiency, 500 people": scored(many, "efficiency"),
        "score command, one problem": command("tracking", "score", small),
        "score command, 500 people": command("tracking", "score", large),
        "theory": lambda: tracking.theory(seed=seed).table(),
        "theory, constant hazard": lambda: tracking.theory("hazard", seed=seed).table(),
        "theory command": command("tracking", "theory"),
        "reproduce robinson1962, numbers": partial(reproduce, seed),
        "reproduce robinson1962 command": command(
            "reproduce", "robinson1962", "--out", folder / "robinson"
        ),
    }
    if data is not None:
        public = data / "foucault2024" / "tracking.csv.gz"
        timed["score command, Foucault"] = command("tracking", "score", public)
        timed["score with report, Foucault"] = lambda: reports.report_html(tracking.score(public))
    for name, ours in timed.items():
        yield f"tracking {name}", ours, None, None

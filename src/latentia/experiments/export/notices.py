"""What a researcher should know before analysing an export."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from latentia.experiments.export.collection import Person
from latentia.results import listed

_MOST_NAMED = 10


def notices(people: Sequence[Person], departures: Counter[str]) -> list[str]:
    """Return the counts, then each concern with the people whom it concerns."""
    statuses: Counter[str] = Counter()
    concerned = defaultdict(list)
    for person in people:
        statuses.update(person.rows["status"].value_counts().to_dict())
        for concern in concerns(person):
            concerned[concern].append(person.name)
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    lines = [f"Participants: {len(people)}. Trials: {counts or 'none'}."]
    if departures:
        counts = ", ".join(f"{count} {reason}" for reason, count in departures.items())
        deleted = departures.keys() - {"declined"}
        advice = " Delete any copy of their data that you made earlier." if deleted else ""
        lines.append(f"Not included: {counts}.{advice}")
    for concern, names in concerned.items():
        others = " and others" if len(names) > _MOST_NAMED else ""
        lines.append(f"{concern}: {', '.join(names[:_MOST_NAMED])}{others}.")
    versions = sorted({p.run.settings or 0: p.experiment for p in people if p.run.trials}.items())
    for (old, before), (new, after) in pairwise(versions):
        lines.append(
            f"Runs used different settings (see the participants' table). Version {new} differs "
            f"from {old}: {listed(after.changes_since(before))}."
        )
    return lines


def concerns(person: Person) -> Iterator[str]:
    """Yield what is amiss with one run."""
    run = person.run
    if not run.finished:
        yield "Not finished"
    if not run.trials:
        return
    if not run.consented:
        yield "No consent is recorded"
    if run.late > 0.05 * run.trials:
        yield "Over 5% of onsets more than a frame late"
    first = person.first_onset
    if any(device["volume_checked"] and device["at"] > first for device in person.devices):
        yield "Checked the sound again after the first trial, so the volume may have changed"
    yield from person.task.concerns(person.counted)

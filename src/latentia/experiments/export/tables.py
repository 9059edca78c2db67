"""An experiment's data as CSV: the tables for sharing, and the private one."""

import re
import time
from collections.abc import Iterable, Sequence
from itertools import count

import pandas as pd

from latentia.experiments.export.collection import Person
from latentia.experiments.storage.run import Run
from latentia.files import csv_text

_PRIVATE = ("subject", "id", "state", "code", "pay", "consented", "finished")


def csv_files(people: Sequence[Person], keep_ids: bool) -> dict[str, str]:
    """Return the text of each file by its name."""
    tables = {}
    if begun := [person.rows for person in people if person.run.trials]:
        rows = pd.concat(begun, ignore_index=True)
        counted = rows[rows["status"] == "counted"].drop(columns="status")
        if "condition" in counted and counted["condition"].nunique() > 1:
            # In one file, another program's fit would pool the conditions.
            names = labels(counted["condition"].unique())
            tables = {f"trials-{names[n]}.csv": part for n, part in counted.groupby("condition")}
        else:
            tables = {"trials.csv": counted}
        tables["excluded.csv"] = rows[rows["status"] != "counted"]
    if people:
        facts = [person.facts() | (person.reward() if keep_ids else {}) for person in people]
        tables["participants.csv"] = pd.DataFrame(facts).convert_dtypes()
    if events := [{"subject": p.name, **event} for p in people for event in p.events]:
        tables["log.csv"] = _dated(pd.DataFrame(events), "at", "received")
    return {name: csv_text(table) for name, table in tables.items()}


def private_table(runs: Sequence[Run], people: Sequence[Person]) -> str:
    """Return the key from each pseudonym to its id, with the completion code and the pay."""
    rewards, now = {person.run.id: person.reward() for person in people}, time.time()
    rows = [
        {"subject": run.pseudonym, "id": run.subject, "state": run.state(now)}
        | {"consented": run.consented, "finished": run.finished}
        | rewards.get(run.id, {})
        for run in runs
    ]
    return csv_text(_dated(pd.DataFrame(rows, columns=_PRIVATE), "consented", "finished"))


def _dated(table: pd.DataFrame, *moments: str) -> pd.DataFrame:
    """Write moments in UTC. Whole milliseconds reach any date that a wrong clock can give."""
    dates = {
        name: pd.to_datetime((1000 * table[name].astype(float)).round(), unit="ms", utc=True)
        for name in moments
    }
    return table.convert_dtypes().assign(**dates)


def labels(names: Iterable[str]) -> dict[str, str]:
    """Give each name a label of letters and digits, distinct even where file names ignore case."""
    chosen: dict[str, str] = {}
    taken: set[str] = set()
    for name in names:
        stem = re.sub(r"[^A-Za-z0-9]", "", name) or "x"
        options = (stem if n == 1 else f"{stem}x{n}" for n in count(1))
        chosen[name] = next(label for label in options if label.lower() not in taken)
        taken.add(chosen[name].lower())
    return chosen

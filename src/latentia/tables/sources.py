"""From what the user named to files, and what their names and neighbours say about them."""

import glob
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, cast

import pandas as pd

from latentia.errors import DataError, require
from latentia.files import FilePath
from latentia.tables import limits
from latentia.tables.cells import listing
from latentia.tables.formats.content import read_bytes
from latentia.tables.roles.names import known_unit

type Source = pd.DataFrame | FilePath | Sequence[pd.DataFrame | FilePath]
"""A DataFrame, a file, a folder, a wildcard or `-` for standard input; or several of them."""

_PROGRAMS_OWN = r"mat|z?sav|rds|rda|rdata|parquet"
_DATA_FILE = re.compile(
    rf"\.(?:csv|tsv|txt|dat|xls[xmb]?|ods|jsonl?|ndjson|({_PROGRAMS_OWN}))(?:\.gz|\.bz2|\.xz)?$",
    re.IGNORECASE,
)
_NOT_DATA = re.compile(r"[.~]|(readme|licen[cs]e|changes)\b", re.IGNORECASE)
_BIDS_NAME = re.compile(r"(sub-[^\W_]+)(?:_(ses-[^\W_]+))?((?:_[a-z]+-[^\W_]+)*)")
_BIDS_APART = ("task", "acq")


class Input(NamedTuple):
    """One file or DataFrame, with what its name and the files beside it imply.

    Attributes
    ----------
    name
        What to call it in a message.
    content
        None stands for standard input.
    subject, session
        For a table that has no such column.
    columns
        Columns with one value for the whole file: the entities of a BIDS name.
    apart
        The columns whose values are analysed apart, unless the user merges them.
    units
        The units of columns, by name.
    one_person
        Whether the file is known to hold only one.
    is_sheet
        Whether it stands for one of several tables in its file.
    """

    name: str
    content: Path | pd.DataFrame | None
    subject: str = ""
    session: str = ""
    columns: Mapping[str, str] = frozendict()
    apart: tuple[str, ...] = ()
    units: Mapping[str, str] = frozendict()
    one_person: bool = False
    is_sheet: bool = False


def inputs(source: Source) -> tuple[list[Input], list[str]]:
    """List what `source` names, each file once, with notices of what was passed over."""
    listed = isinstance(source, Iterable) and not isinstance(source, pd.DataFrame | str | dict)
    items: list[Any] = list(cast("Iterable[object]", source)) if listed else [source]
    require(
        items and all(item != "" for item in items if isinstance(item, str)),
        "No data were given. Name a file, a folder or a DataFrame.",
    )
    found: dict[object, Input] = {}
    notices: list[str] = []
    several = len(items) > 1
    for number, item in enumerate(items, 1):
        if isinstance(item, pd.DataFrame):
            found[number] = Input(f"DataFrame {number}" if len(items) > 1 else "DataFrame", item)
            continue
        require(
            isinstance(item, str | os.PathLike),
            f"Cannot read a {type(item).__name__}. Pass a DataFrame, a path or a list.",
        )
        if item == "-":
            found[item] = Input("standard input", None)
            continue
        try:
            paths = _expand(os.fspath(item), notices)
            several |= paths != [Path(item).expanduser()]
            for path in paths:
                # A name need not be in the locale's encoding, or in any.
                name = os.fsencode(path).decode(errors="backslashreplace")
                found.setdefault(path.resolve(), Input(name, path))
        except (OSError, RuntimeError, UnicodeError) as error:
            raise DataError(f"Cannot read {str(item)[:200]!r}. Check the name.") from error
        limits.FILES.check(len(found), "The input")
    kept = [item for item in found.values() if not _beside_exported_trials(item.content)]
    return _described(kept or list(found.values()), several), notices


def _beside_exported_trials(path: object) -> bool:
    """Tell the other files of an export, which a wildcard also matches."""
    others = ("participants.csv", "log.csv", "export.json")
    return isinstance(path, Path) and path.name in others and bool(_exported_trials(path.parent))


def _exported_trials(folder: Path) -> list[Path]:
    with suppress(ValueError, LookupError, TypeError, RecursionError):  # not an export's folder
        manifest = json.loads(read_bytes(folder / "export.json", ""))
        names = [name for name in manifest["files"] if re.fullmatch(r"trials[\w-]*\.csv", name)]
        if manifest["latentia"]:
            return [folder / name for name in names if (folder / name).exists()]
    return []


def _expand(name: str, notices: list[str]) -> list[Path]:
    path = Path(name).expanduser()
    if path.is_dir():
        paths = _folder(path, notices)
        problem = "holds no data files (text, JSON, workbooks, MATLAB, SPSS, R or Parquet)"
    elif path.exists():
        return [path]
    else:  # Windows leaves wildcards to the program
        matches = islice(glob.iglob(str(path), recursive=True), limits.FILES.most + 1)  # noqa: PTH207
        paths = [p for p in map(Path, matches) if p.is_file() and not p.name.startswith("~$")]
        problem = "matches no file" if re.search(r"[*?]", name) else "does not exist"
    if not paths:
        raise DataError(f"{name} {problem}. Check the name and the folder.")
    return sorted(paths, key=_natural)


def _folder(folder: Path, notices: list[str]) -> list[Path]:
    if trials := _exported_trials(folder):
        return trials
    patterns = (f"sub-*/**/sub-*_{kind}.tsv*" for kind in ("events", "beh"))
    if events := [path for pattern in patterns for path in folder.glob(pattern)]:
        return events
    for pattern in ("*", "*/*", "*/*/*"):
        files = {
            path: kind
            for path in folder.glob(pattern)
            if (kind := _DATA_FILE.search(path.name))
            and not any(map(_NOT_DATA.match, path.relative_to(folder).parts))
            and path.is_file()
        }
        # A JSON file beside a TSV file of the same name only describes it.
        plain = [
            path
            for path, kind in files.items()
            if not kind[1] and (path.suffix != ".json" or path.with_suffix(".tsv") not in files)
        ]
        stems = {path.with_name(_stem(path.name)) for path in plain}
        own = [
            p for p, kind in files.items() if kind[1] and p.with_name(_stem(p.name)) not in stems
        ]
        if len(own) >= max(len(plain), 1):
            return plain + own
        if own:  # most likely an analysis, which holds the same trials again
            notices.append(f"Left out {listing([p.name for p in own])}; name a file to read it.")
        if plain:
            return plain
    return []


def _stem(name: str) -> str:
    return _DATA_FILE.sub("", name) or name


def _natural(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


def _described(found: list[Input], several: bool) -> list[Input]:
    stems = [_stem(Path(item.name).name) for item in found]
    uses = Counter(stems)
    named = []
    for item, stem in zip(found, stems, strict=True):
        if (bids := _BIDS_NAME.match(stem)) and "_task-" in bids[3]:
            entities = dict(pair.split("-") for pair in bids[3].split("_")[1:])
            item = item._replace(subject=bids[1], session=bids[2] or "", columns=entities)
            named.append(item._replace(apart=_BIDS_APART, units=_units(item), one_person=True))
        else:  # p1/data.csv and p2/data.csv are two people
            subject = stem if uses[stem] == 1 else Path(item.name).as_posix()
            named.append(item._replace(subject=subject if several else ""))
    return named


def _units(item: Input) -> dict[str, str]:
    """Return the units in a BIDS file's sidecar, and in the one that its whole task shares."""
    path = item.content
    assert isinstance(path, Path)
    stem = _stem(path.name)
    shared = f"task-{item.columns['task']}_{stem.rpartition('_')[2]}.json"
    roots = [p.parent for p in path.absolute().parents if p.name == item.subject]
    units = {}
    for sidecar in (*(root / shared for root in roots[:1]), path.with_name(f"{stem}.json")):
        with suppress(ValueError, AttributeError, RecursionError):  # absent, or not a sidecar
            for name, about in json.loads(read_bytes(sidecar, "", limits.SETTINGS_BYTES)).items():
                if isinstance(about, dict) and isinstance(unit := about.get("Units"), str):
                    units[name] = unit if (known := known_unit(unit)) is None else known
    return units

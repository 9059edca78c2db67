"""Reading a study's specification, in which every list is crossed with every other."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from latentia.errors import LimitError, SettingsError, require, require_choice
from latentia.files import FilePath
from latentia.results import Labels
from latentia.studies.engine.cells import Cell, Study
from latentia.studies.scenarios.threshold import METHODS, ThresholdScenario
from latentia.tables.settings import check_settings, load_settings
from latentia.threshold.simulation.people import Population, Range, read_reaction_times
from latentia.threshold.simulation.sessions import DesignSettings

MOST_CELLS = 1_000
MOST_REPEATS = 1_000_000
MOST_TRIALS = 100_000


_Item = TypeVar("_Item")
_OneOrMore = Annotated[
    list[_Item],
    BeforeValidator(lambda given: list(given) if isinstance(given, list | tuple) else [given]),
    Field(min_length=1, max_length=MOST_CELLS),
]
_Choices = dict[str, Any]

_TEXT, _NUMBER, _WHOLE = "text", "a number", "a whole number"
_VALUE, _NUMBERS = "a number or a range such as {low = 1, high = 4}", "a list of numbers"
_KINDS = {
    ("threshold", "people"): {
        **dict.fromkeys(["family", "reaction", "reaction_file"], _TEXT),
        **dict.fromkeys(["threshold_median", "threshold_sd", "relative_sd"], _VALUE),
        **dict.fromkeys(["reaction_median", "reaction_ratio", "reaction_sd"], _VALUE),
        **dict.fromkeys(["lapse_rate", "guess_rate"], _NUMBER),
    },
    ("threshold", "design"): {
        "design": _TEXT,
        "durations": _NUMBERS,
        **dict.fromkeys(["shortest", "longest", "catch_rate", "window"], _NUMBER),
        "known_guess_rate": _NUMBER,
    },
    ("tracking", "people"): {"model": _TEXT, "noise": _NUMBER, "resolution": _NUMBER},
    ("tracking", "design"): {
        **dict.fromkeys(["problem", "flashes"], _TEXT),
        **dict.fromkeys(["hazard", "largest_step", "smallest_step"], _NUMBER),
        **dict.fromkeys(["run_length", "shortest", "block"], _WHOLE),
        **dict.fromkeys(["levels", "lengths", "limits"], _NUMBERS),
    },
}
# The key that always labels a cell, with its default.
_MAIN = {
    ("threshold", "people"): {"family": "weibull"},
    ("threshold", "design"): {"design": "threshold"},
    ("tracking", "people"): {"model": "step-hold"},
    ("tracking", "design"): {"problem": "hazard"},
}


class Spec(BaseModel):
    """The keys of a study file; docs/studies.md explains each."""

    model_config = ConfigDict(extra="forbid", strict=True)

    format: Literal[1] = 1
    title: str = ""
    paradigm: Literal["threshold", "tracking"]
    seed: int = Field(0, ge=0)
    repeats: int = Field(ge=2, le=MOST_REPEATS)
    trials: _OneOrMore[Annotated[int, Field(ge=2, le=MOST_TRIALS)]]
    methods: _OneOrMore[str] | None = None
    model_recovery: bool = False
    errors: Literal["relative", "absolute"] = "relative"
    people: _OneOrMore[_Choices] = [{}]
    design: _OneOrMore[_Choices] = [{}]


def read_study(source: FilePath | Mapping[str, Any], beliefs: Sequence[Any] = ()) -> Study:
    """Check a study file, or the same keys in a mapping, and lay out its cells."""
    if isinstance(source, Mapping):
        return _study(check_settings(source, Spec, "the study"), Path(), (), beliefs)
    spec = load_settings(source, Spec)
    try:
        return _study(spec, Path(source).parent, (str(source),), beliefs)
    except SettingsError as error:
        raise SettingsError(f"{source}: {error}") from error


def keys_of(paradigm: str, section: str) -> list[str]:
    """Return the keys that a study's `people` or `design` takes."""
    return list(_KINDS[paradigm, section])


def _study(spec: Spec, folder: Path, sources: tuple[str, ...], beliefs: Sequence[Any]) -> Study:
    people = _crossed(spec.people, spec.paradigm, "people")
    designs = _crossed(spec.design, spec.paradigm, "design")
    _limit_cells(len(people) * len(designs))
    trials = tuple(sorted(set(spec.trials)))
    default = "joint" if spec.paradigm == "threshold" else "same"
    require(
        spec.paradigm == "tracking" or not (beliefs or spec.model_recovery),
        "Beliefs and model recovery belong to tracking studies.",
    )
    defaults = [person["model"] for _, person in people] if spec.model_recovery else [default]
    methods = tuple(dict.fromkeys(spec.methods or defaults))
    # Keys that format 1 lacked are listed only when used, so that saved progress still matches.
    settings = spec.model_dump(exclude={"seed", *["model_recovery"] * (not spec.model_recovery)})
    options: _Choices = {"model_recovery": spec.model_recovery}
    if beliefs:
        from latentia.studies.scenarios.tracking import own_beliefs

        options["beliefs"], settings["beliefs"] = own_beliefs(beliefs)
    _limit_cells(len(people) * len(designs) * len(trials) * len(methods) // 20)
    files = [folder / p["reaction_file"] for _, p in people if "reaction_file" in p]
    recorded = cache(read_reaction_times)

    def threshold_scenario(person: _Choices, design: _Choices) -> ThresholdScenario:
        for method in methods:
            require_choice("method", method, METHODS)
        person = dict(person)
        if "reaction_file" in person:
            person["recorded"] = recorded(folder / person.pop("reaction_file"))
        population = Population(**person)
        return ThresholdScenario(population, DesignSettings(**design).suited_to(population))

    cells = []
    for (stream, (who, person)), (how, design) in product(enumerate(people), designs):
        scenario = (
            threshold_scenario(person, design)
            if spec.paradigm == "threshold"
            else _tracking_scenario(person, design, methods, **options)
        )
        parameters, seconds = scenario.parameters(methods), scenario.seconds(trials, methods)
        cells.append(Cell(who, how, stream, scenario, parameters, trials, methods, seconds))
    files = list(dict.fromkeys(files))
    return Study(
        tuple(cells),
        spec.repeats,
        spec.seed,
        spec.errors == "relative",
        settings | {"trials": list(trials), "methods": list(methods)},
        (*sources, *map(str, files)),
        tuple(hashlib.sha256(file.read_bytes()).hexdigest() for file in files),
    )


def _tracking_scenario(
    person: _Choices, design: _Choices, methods: tuple[str, ...], **options: Any
) -> Any:
    from latentia.studies.scenarios.tracking import TrackingScenario

    values = dict(person)
    model = values.pop("model")
    recording: _Choices = {key: values.pop(key) for key in ("noise", "resolution") if key in values}
    problem = {"trials" if key == "run_length" else key: value for key, value in design.items()}
    scenario = TrackingScenario(model, values, recording, problem, **options)
    scenario.require_usable(methods)
    return scenario


def _crossed(blocks: list[_Choices], paradigm: str, section: str) -> list[tuple[Labels, _Choices]]:
    """Return every combination within each block, with the labels that tell them apart."""
    kinds, main = _KINDS[paradigm, section], _MAIN[paradigm, section]
    open_ended = (paradigm, section) == ("tracking", "people")  # a model names its own parameters
    combinations: list[_Choices] = []
    for block in blocks:
        options = {}
        for key, given in (main | block).items():
            if not open_ended:
                require_choice(f"key in [{section}]:", key, kinds)
            options[key] = _options(key, given, kinds.get(key, _VALUE))
        _limit_cells(len(combinations) + math.prod(map(len, options.values())))
        combinations += [dict(zip(options, row, strict=True)) for row in product(*options.values())]
    keys = dict.fromkeys(key for combination in combinations for key in combination)
    shown = [key for key in keys if key in main or _varies(key, combinations, *main)]
    require(
        len({tuple(c.get(key) for key in shown) for c in combinations}) == len(combinations),
        f"[{section}] lists the same settings twice. Remove one, or raise repeats.",
    )
    return [({key: _label(c.get(key, "")) for key in shown}, c) for c in combinations]


def _varies(key: str, combinations: list[_Choices], main: str) -> bool:
    """Tell whether a key differs, other than by belonging to one model or design only."""
    values = {c[key] for c in combinations if key in c}
    pairs = {(c[main], key in c) for c in combinations}
    return len(values) > 1 or len(pairs) > len({kind for kind, _ in pairs})


def _options(key: str, given: Any, kind: str) -> list[Any]:
    """Return the checked alternatives that a key lists."""
    listed = list(given) if isinstance(given, list | tuple) else [given]
    require(listed, f"{key} is an empty list. Give at least one value.")
    if kind == _NUMBERS and _numbers(listed):
        listed = [listed]
    return [_checked(key, option, kind) for option in listed]


def _checked(key: str, option: Any, kind: str) -> Any:
    if kind == _VALUE and isinstance(option, Mapping):
        if set(option) == {"low", "high"} and _numbers(option.values()):
            return Range(option["low"], option["high"])
    elif kind == _NUMBERS:
        if isinstance(option, list | tuple) and _numbers(option):
            return tuple(option)
    elif kind == _TEXT:
        if isinstance(option, str):
            return option
    elif _numbers([option]) and (kind != _WHOLE or isinstance(option, int)):
        return option
    raise SettingsError(f"{key} must be {kind}, not {option!r}.")


def _numbers(items: Iterable[Any]) -> bool:
    return all(isinstance(item, int | float) and not isinstance(item, bool) for item in items)


def _label(value: Any) -> str:
    if isinstance(value, tuple):
        return (" to " if isinstance(value, Range) else " ").join(map(_label, value))
    return value if isinstance(value, str) else f"{value:.12g}"


def _limit_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise LimitError(
            f"A study crosses at most {MOST_CELLS:,} kinds of people and designs, and "
            f"{20 * MOST_CELLS:,} with trial counts and methods. Split it into several."
        )

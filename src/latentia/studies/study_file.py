"""Reading a study's specification, in which every list is crossed with every other."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from latentia.errors import LimitError, SettingsError, require, require_choice
from latentia.files import FilePath
from latentia.results import Labels
from latentia.studies.engine.cells import Cell, Study
from latentia.studies.scenarios.threshold import ExperimentScenario, ThresholdScenario
from latentia.tables.settings import check_settings, load_settings
from latentia.threshold.simulation.conditions import Conditions
from latentia.threshold.simulation.people import Population, Range, read_reaction_times
from latentia.threshold.simulation.sessions import DesignSettings
lazy from latentia.studies.scenarios.tracking import TrackingScenario, own_beliefs

MOST_CELLS = 1_000
MOST_REPEATS = 1_000_000
MOST_TRIALS = 100_000


type _OneOrMore[Item] = Annotated[
    list[Item],
    BeforeValidator(lambda given: list(given) if isinstance(given, list | tuple) else [given]),
    Field(min_length=1, max_length=MOST_CELLS),
]
_Choices = dict[str, Any]

_TEXT, _NUMBER, _WHOLE, _TRUTH = "text", "a number", "a whole number", "true or false"
_VALUE, _NUMBERS = "a number or a range such as {low = 1, high = 4}", "a list of numbers"
_KINDS = {
    ("threshold", "people"): {
        **dict.fromkeys(["family", "reaction", "reaction_file"], _TEXT),
        **dict.fromkeys(["threshold_median", "threshold_sd", "relative_sd"], _VALUE),
        **dict.fromkeys(["reaction_median", "reaction_ratio", "reaction_sd"], _VALUE),
        **dict.fromkeys(["lapse_rate", "guess_rate", "reaction_correlation", "drift"], _NUMBER),
        **dict.fromkeys(["persistence", "noise_persistence", "offset_cue"], _NUMBER),
        **dict.fromkeys(["axis", "guess_timing"], _TEXT),
        "alternatives": _WHOLE,
    },
    ("threshold", "conditions"): {
        "subjects": _WHOLE,
        "paired": _TRUTH,
        **dict.fromkeys(["difference", "between_sd", "effect_sd"], _NUMBER),
        **dict.fromkeys(
            ["reaction_difference", "reaction_between_sd", "reaction_effect_sd"], _NUMBER
        ),
        **dict.fromkeys(
            ["second_threshold_sd", "second_relative_sd", "second_reaction_sd"], _VALUE
        ),
        **dict.fromkeys(
            ["second_lapse_rate", "second_guess_rate", "second_reaction_correlation"], _NUMBER
        ),
        **dict.fromkeys(["second_persistence", "second_noise_persistence"], _NUMBER),
        "second_family": _TEXT,
    },
    ("threshold", "design"): {
        "design": _TEXT,
        **dict.fromkeys(["durations", "levels"], _NUMBERS),
        **dict.fromkeys(["lowest", "highest", "step"], _NUMBER),
        "down": _WHOLE,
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
_MAIN: dict[tuple[str, str], _Choices] = {
    ("threshold", "people"): {"family": "weibull"},
    ("threshold", "design"): {"design": "threshold"},
    ("threshold", "conditions"): {"subjects": 12},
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
    rough: bool = False
    errors: Literal["relative", "absolute"] = "relative"
    people: _OneOrMore[_Choices] = [{}]
    design: _OneOrMore[_Choices] = [{}]
    conditions: _OneOrMore[_Choices] | None = None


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
    require(
        spec.paradigm == "threshold" or not (spec.conditions or spec.rough),
        "conditions and rough belong to threshold studies.",
    )
    if spec.conditions:
        experiments = _crossed(spec.conditions, spec.paradigm, "conditions")
        _limit_cells(len(experiments) * len(designs))
        designs = [
            ({**how, **what}, design | {"conditions": conditions})
            for (how, design), (what, conditions) in product(designs, experiments)
        ]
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
    unused = {key for key in ("model_recovery", "rough", "conditions") if not getattr(spec, key)}
    settings = spec.model_dump(exclude={"seed", *unused})
    options: _Choices = {"model_recovery": spec.model_recovery}
    if beliefs:
        options["beliefs"], settings["beliefs"] = own_beliefs(beliefs)
    _limit_cells(len(people) * len(designs) * len(trials) * len(methods) // 20)
    files = [folder / p["reaction_file"] for _, p in people if "reaction_file" in p]
    recorded = cache(read_reaction_times)

    def threshold_scenario(person: _Choices, design: _Choices) -> ThresholdScenario:
        person = dict(person)
        if "reaction_file" in person:
            person["recorded"] = recorded(folder / person.pop("reaction_file"))
        scenario = _threshold_scenario(Population(**person), dict(design), spec.rough)
        scenario.require_usable(methods)
        return scenario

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
        # A linear axis has no true zero for errors to be relative to.
        spec.errors == "relative" and all(person.get("axis") != "linear" for _, person in people),
        settings | {"trials": list(trials), "methods": list(methods)},
        (*sources, *map(str, files)),
        tuple(hashlib.sha256(file.read_bytes()).hexdigest() for file in files),
    )


def _threshold_scenario(population: Population, design: _Choices, rough: bool) -> ThresholdScenario:
    given = dict(design.pop("conditions", {}))
    settings = DesignSettings(**design).suited_to(population)
    if not given:
        return ThresholdScenario(population, settings, rough)
    subjects = given.pop("subjects")
    second = {
        k.removeprefix("second_"): given.pop(k) for k in list(given) if k.startswith("second_")
    }
    conditions = Conditions(**given, second=second)
    return ExperimentScenario(population, settings, rough, conditions=conditions, subjects=subjects)


def _tracking_scenario(
    person: _Choices, design: _Choices, methods: tuple[str, ...], **options: Any
) -> Any:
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
    elif kind == _TRUTH:
        if isinstance(option, bool):
            return option
    elif _numbers([option]) and (kind != _WHOLE or isinstance(option, int)):
        return option
    raise SettingsError(f"{key} must be {kind}, not {option!r}.")


def _numbers(items: Iterable[Any]) -> bool:
    return all(isinstance(item, int | float) and not isinstance(item, bool) for item in items)


def _label(value: Any) -> str:
    if isinstance(value, tuple):
        return (" to " if isinstance(value, Range) else " ").join(map(_label, value))
    return (
        str(value).lower()
        if isinstance(value, bool)
        else value
        if isinstance(value, str)
        else f"{value:.12g}"
    )


def _limit_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise LimitError(
            f"A study crosses at most {MOST_CELLS:,} kinds of people and designs, and "
            f"{20 * MOST_CELLS:,} with trial counts and methods. Split it into several."
        )

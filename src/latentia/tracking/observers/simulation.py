"""Simulated observers: the responses that a model would give to a sequence of flashes."""

from collections.abc import Mapping
from typing import Unpack, cast

import numpy as np
import pandas as pd

from latentia.errors import SettingsError, require, require_choice, require_seed
from latentia.tables import ReadOptions, Source
from latentia.tracking.data.reading import read_sequences
from latentia.tracking.observers.beliefs.own import require_causal
from latentia.tracking.observers.flashes import Flashes
from latentia.tracking.observers.models import ModelName, find_model
from latentia.tracking.observers.parameters import Parameter
from latentia.tracking.observers.slider import Slider
from latentia.tracking.sequences.generation import GenerateOptions, generate

_NOISE = Parameter("noise", 0, 0, 1, ())
_RESOLUTION = Parameter("resolution", 0, 0, 0.5, (), (0, 0.5))
_ROW = "place in the given table"
_OBSERVER_STREAM = 1962  # keeps an observer's noise apart from flashes drawn with the same seed


class SimulateOptions(ReadOptions, GenerateOptions, total=False):
    """How to read given sequences, or else how to generate them."""


def simulate(
    sequences: Source | None = None,
    model: ModelName = "step-hold",
    parameters: Mapping[str, float] | None = None,
    *,
    seed: int = 0,
    noise: float = 0.0,
    resolution: float = 0.0,
    **options: Unpack[SimulateOptions],
) -> pd.DataFrame:
    """Let a model track sequences of flashes.

    Parameters
    ----------
    sequences
        A DataFrame or files with an `outcome` column. By default `generate` draws one.
    model
        `BELIEF[+RULE]` or a function of your own, as in `fit`. A rule for choices, as in
        `hgf+choice`, simulates choices in place of a slider.
    parameters
        Values by name; the others keep their defaults.
    seed
        Of the generated flashes, a random rule and the `noise`.
    noise
        The SD of independent error in each recorded estimate. The model does not see it.
    resolution
        The step to which estimates are rounded; Robinson's slider had 0.01.
    **options
        How to read the `sequences` (see `ReadOptions`), or without them the options of `generate`.

    Returns
    -------
    The sequences with a new `estimate` or `choice` column. For files, its `attrs` hold the
    `notices` and `sources`.
    """
    observer = find_model(model)
    given = dict(parameters or {})
    for name in given:
        require_choice(f"parameter of {observer.name}:", name, observer.names)
    values = [p.checked(given.get(p.name, p.default)) for p in observer.parameters]
    named = dict(zip(observer.names, values, strict=True))
    observer = observer.restricted(named)
    require_seed(seed)
    slider = Slider(step=_RESOLUTION.checked(resolution))
    noise, response = _NOISE.checked(noise), observer.rule.response
    require(
        response == "estimate" or not (noise or resolution),
        "Noise and resolution describe how a slider is recorded. Leave them out for choices.",
    )

    if sequences is None:
        table = generate(seed=seed, **cast(GenerateOptions, options))
        bounds = np.r_[np.flatnonzero(table["trial"] == 1), len(table)]
    else:
        numbered = sequences
        if isinstance(sequences, pd.DataFrame):
            numbered = sequences.assign(**{_ROW: np.arange(len(sequences))})
        table, data = read_sequences(numbered, **cast(ReadOptions, options))
        table.attrs = {"notices": data.notices, "sources": data.sources}
        bounds = data.groups[0][1].bounds
    flashes = Flashes(table["outcome"].to_numpy(float), bounds)
    require_causal(observer.belief, flashes, observer.split(values)[0])
    rng = np.random.default_rng([_OBSERVER_STREAM, seed])
    path = observer.paths(flashes, values, Slider(), 1, rng)[0]
    if np.isnan(path).any():
        raise SettingsError(
            f"{observer.name} diverges after {np.isnan(path).argmax():,} flashes with {named}. "
            "Choose values that make it learn more slowly."
        )
    shown = slider.shown(path + noise * rng.standard_normal(len(path)))
    answers = shown.astype(np.int64) if response == "choice" else shown
    if isinstance(sequences, pd.DataFrame):  # it keeps its own order, index and types
        rows = table[_ROW].to_numpy(float).astype(int)
        return sequences.iloc[np.sort(rows)].assign(**{response: answers[np.argsort(rows)]})
    return table.assign(**{response: answers})

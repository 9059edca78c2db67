"""Saving a result and opening it again, without pickle.

A file is a ZIP archive of `result.json` and NumPy arrays. The JSON names each record's kind.
Only the kinds listed here are ever built, so opening a file runs none of its content.
"""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from latentia.errors import DataError, LimitError, require
from latentia.files import FilePath, write_output
from latentia.version import __version__

FORMAT = 1
MOST_BYTES = 4 * 10**9  # unpacked

_CONTENTS = "result.json"
# The stored name of each kind, and where it lives now. A stored name never changes.
_KINDS = {
    "estimate": "results.Estimate",
    "link": "inference.priors.Link",
    "prior": "inference.priors.Prior",
    "priors": "inference.priors.Priors",
    "convergence": "inference.convergence.Convergence",
    "formula": "inference.population.formula.Formula",
    "population": "inference.population.result.PopulationFit",
    "study": "inference.population.study.Study",
    "threshold fit": "threshold.result.ThresholdFit",
    "threshold group": "threshold.result.Group",
    "threshold trials": "threshold.data.trials.Trials",
    "threshold assumptions": "threshold.model.parameters.Assumptions",
    "threshold parametrisation": "threshold.model.parameters.Parametrisation",
    "threshold posterior": "threshold.model.posterior.Posterior",
    "threshold evidence": "threshold.estimation.evidence.Evidence",
    "threshold questions": "threshold.estimation.quantities.Questions",
    "threshold joint fit": "threshold.estimation.joint.JointFit",
    "threshold two-step fit": "threshold.estimation.two_step.TwoStepFit",
    "threshold study": "threshold.estimation.study.ThresholdStudy",
    "tracking fit": "tracking.fitting.result.TrackingFit",
    "tracking group": "tracking.fitting.result.FittedGroup",
    "tracking model": "tracking.observers.models.ModelRecord",
    "tracking parameter": "tracking.observers.parameters.Parameter",
    "tracking fitted model": "tracking.fitting.fitted_model.FittedModel",
    "tracking runs": "tracking.data.runs.Runs",
    "tracking parts of runs": "tracking.data.reading.RunParts",
    "tracking scores": "tracking.scoring.result.Scores",
    "tracking ideal options": "tracking.scoring.ideal_observer.IdealOptions",
}
_NAMES = {f"latentia.{home}": name for name, home in _KINDS.items()}


def save(result: Any, path: FilePath) -> Path:
    """Write a result, with the slow parts that its `worth_keeping()` has computed."""
    require(_kind_of(result), f"The result of `{result.command}` cannot be saved. Use to_json().")
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:

        def store(array: np.ndarray) -> str:
            name = f"{len(archive.filelist)}.npy"
            with archive.open(name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
            return name

        document = {"format": FORMAT, "latentia": __version__}
        document |= {
            "result": _encoded(result, store),
            "computed": _encoded(result.worth_keeping(), store),
        }
        archive.writestr(_CONTENTS, json.dumps(document, allow_nan=False))
    return write_output(path, stream.getvalue(), "result", result.sources)


def load(path: FilePath) -> Any:
    """Open a result that `save` wrote, in this or any earlier version of Latentia."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.filelist) > MOST_BYTES:
                raise LimitError(f"{path} unpacks to over {MOST_BYTES / 1e9:g} GB.")
            document = json.loads(archive.read(_CONTENTS))
            if document["format"] > FORMAT:
                raise DataError(
                    f"{path} was saved by Latentia {document['latentia']}. Upgrade to open it."
                )

            def fetch(name: str) -> np.ndarray:
                return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)

            result = _decoded(document["result"], fetch)
            vars(result).update(_decoded(document["computed"], fetch))
            return result
    except DataError, LimitError:
        raise
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
    ) as error:
        raise DataError(f"{path} is not a result that Latentia saved, or it is damaged.") from error


def _kind_of(item: object) -> str | None:
    return _NAMES.get(f"{type(item).__module__}.{type(item).__name__}")


def _encoded(item: Any, store: Callable[[np.ndarray], str]) -> Any:
    """Write anything but a plain value as a pair: its kind, and its content."""
    if kind := _kind_of(item):
        names = [field.name for field in fields(item)] if is_dataclass(item) else item._fields
        left_out = getattr(item, "never_saved", ())
        return [kind, {n: _encoded(getattr(item, n), store) for n in names if n not in left_out}]
    if isinstance(item, np.generic):
        item = item.item()
    if isinstance(item, float) and not math.isfinite(item):
        return ["number", str(item)]
    if item is None or isinstance(item, str | int | float):
        return item
    if isinstance(item, np.ndarray):
        return ["array", store(item)]
    if isinstance(item, pd.DataFrame):
        columns = {
            n: c.to_numpy() if c.dtype.kind in "biuf" else c.tolist() for n, c in item.items()
        }
        return ["table", _encoded(columns, store)]
    if isinstance(item, Mapping):
        return ["mapping", [[_encoded(part, store) for part in pair] for pair in item.items()]]
    if isinstance(item, Path):
        return str(item)
    for kind, container in _CONTAINERS.items():
        if isinstance(item, container):
            return [kind, [_encoded(part, store) for part in item]]
    raise TypeError(f"{type(item).__name__} is not a kind that can be saved")


_CONTAINERS: dict[str, Any] = {"tuple": tuple, "list": list, "set": frozenset}


def _decoded(stored: Any, fetch: Callable[[str], np.ndarray]) -> Any:
    if not isinstance(stored, list):
        return stored
    kind, content = stored
    match kind:
        case "number":
            return float(content)
        case "array":
            return fetch(content)
        case "table":
            return pd.DataFrame(_decoded(content, fetch))
        case "mapping":
            return {_decoded(key, fetch): _decoded(value, fetch) for key, value in content}
        case _ if kind in _CONTAINERS:
            return _CONTAINERS[kind](_decoded(part, fetch) for part in content)
    module, _, name = _KINDS[kind].rpartition(".")
    record = getattr(import_module(f"latentia.{module}"), name)
    return record(**{field: _decoded(value, fetch) for field, value in content.items()})

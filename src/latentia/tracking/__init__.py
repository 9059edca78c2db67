"""Tracking a changing probability (Robinson 1962)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from latentia.tracking.fitting.fit import fit
    from latentia.tracking.fitting.result import TrackingFit
    from latentia.tracking.linear_theory.theory import theory
    from latentia.tracking.observers.simulation import simulate
    from latentia.tracking.scoring.result import Scores
    from latentia.tracking.scoring.score import score
    from latentia.tracking.sequences.generation import generate

__all__ = ["Scores", "TrackingFit", "fit", "generate", "score", "simulate", "theory"]

_HOMES = {
    "Scores": "scoring.result",
    "TrackingFit": "fitting.result",
    "fit": "fitting.fit",
    "generate": "sequences.generation",
    "score": "scoring.score",
    "simulate": "observers.simulation",
    "theory": "linear_theory.theory",
}


def __getattr__(name: str) -> Any:
    # Loading on first use spares a command the import of Numba when it has no kernel to run.
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

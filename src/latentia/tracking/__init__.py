"""Tracking a changing probability (Robinson 1962)."""

# Loading on first use spares a command the import of Numba when it has no kernel to run.
lazy from latentia.tracking.fitting.fit import fit
lazy from latentia.tracking.fitting.result import TrackingFit
lazy from latentia.tracking.linear_theory.theory import theory
lazy from latentia.tracking.observers.simulation import simulate
lazy from latentia.tracking.scoring.result import Scores
lazy from latentia.tracking.scoring.score import score
lazy from latentia.tracking.sequences.generation import generate

__all__ = ["Scores", "TrackingFit", "fit", "generate", "score", "simulate", "theory"]

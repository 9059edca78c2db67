"""Thresholds and hidden reaction times (Wang et al. 2022)."""

from latentia.threshold.design.durations import Design
from latentia.threshold.fitting import fit
from latentia.threshold.result import ThresholdFit
from latentia.threshold.simulation.sessions import simulate

__all__ = ["Design", "ThresholdFit", "fit", "simulate"]

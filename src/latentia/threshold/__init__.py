"""Thresholds and hidden reaction times (Wang et al. 2022)."""

from latentia.threshold.design.durations import Design
from latentia.threshold.design.levels import LevelDesign
from latentia.threshold.design.staircase import Staircase
from latentia.threshold.fitting import fit
from latentia.threshold.result import ThresholdFit
from latentia.threshold.simulation.table import simulate

__all__ = ["Design", "LevelDesign", "Staircase", "ThresholdFit", "fit", "simulate"]

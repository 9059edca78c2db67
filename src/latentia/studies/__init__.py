"""Simulation studies: one engine, the papers' studies, and planning a new one."""

from latentia.studies.planning.plan import plan
from latentia.studies.running import run

__all__ = ["plan", "run"]

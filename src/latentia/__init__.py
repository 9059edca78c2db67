"""Latentia measures what a response hides: thresholds, reaction times and beliefs."""

from latentia.version import __version__
lazy from latentia import errors, reports, studies, threshold, tracking
lazy from latentia.saving import load

__all__ = ["__version__", "errors", "load", "reports", "studies", "threshold", "tracking"]

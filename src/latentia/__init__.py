"""Latentia measures what a response hides: thresholds, reaction times and beliefs."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    # Loading on first use keeps `import latentia` free of numeric libraries.
    if name in ("threshold", "tracking", "studies", "reports", "errors"):
        return import_module(f"{__name__}.{name}")
    if name == "load":
        return import_module(f"{__name__}.saving").load
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

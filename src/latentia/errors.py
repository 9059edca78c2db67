"""The errors that a user can put right. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral


class LatentiaError(Exception):
    """Unusable input. The command line prints the message and exits with status 2."""


class DataError(LatentiaError, ValueError):
    """A table is malformed or ambiguous."""


class SettingsError(LatentiaError, ValueError):
    """An option or a settings file is invalid."""


class LimitError(LatentiaError, ValueError):
    """Input is larger than a stated limit."""


class OutputError(LatentiaError):
    """A result cannot be written where it was asked for."""


def suggestion(name: str, valid: Iterable[str]) -> str:
    """Return a sentence that offers the valid name nearest to `name`, or else lists them all."""
    choices = list(valid)
    if nearest := get_close_matches(name, choices, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(choices)}."


def require(condition: object, message: str) -> None:
    """Refuse a setting unless `condition` holds."""
    if not condition:
        raise SettingsError(message)


def require_choice(what: str, name: str, valid: Iterable[str]) -> None:
    """Refuse a setting that is not one of the `valid` names."""
    choices = list(valid)
    if name not in choices:
        raise SettingsError(f"Unknown {what} {name!r}. {suggestion(str(name), choices)}")


def require_count(what: str, count: object, most: int = 10**9, least: int = 1) -> None:
    """Refuse a setting that is not a whole number from `least` to `most`."""
    require(
        isinstance(count, Integral) and least <= int(count) <= most,
        f"The {what} must be a whole number from {least} to {most:,}, not {count!r}.",
    )


def require_seed(seed: object) -> None:
    """Refuse a seed that NumPy would not take."""
    require(
        isinstance(seed, Integral) and int(seed) >= 0,
        f"The seed must be a whole number, 0 or more, not {seed!r}.",
    )

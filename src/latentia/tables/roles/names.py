"""What a column's name says: its words and its unit."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "min": 60.0}


def _by_spelling(spellings: dict[str, str]) -> dict[str, str]:
    return {spelling: unit for unit, listed in spellings.items() for spelling in listed.split()}


# A column in one of these can take any role: `RT (ms)` is `RT`, whereas `RT (z)` is not.
_COMMON_UNITS = _by_spelling(
    {
        "s": "s sec secs second seconds",
        "ms": "ms msec msecs millisecond milliseconds",
        "us": "us μs usec microseconds",
        "min": "min mins minutes",
        "frames": "frame frames",
        "%": "% pct percent 0-100 0-100%",
        "": "0/1 1/0 0-1 y/n yes/no",
    }
)
_UNITS = _COMMON_UNITS | _by_spelling(
    {
        **{unit: unit.lower() for unit in ("dB", "Hz", "kHz", "mm", "cm", "mA", "cpd", "arcmin")},
        "arcsec": "arcsec",
        "deg": "deg degs degrees dva °",
        "rad": "rad radians",
        "px": "px pixels",
        "cm/s": "cm/s cm_s",
        "deg/s": "deg/s deg_s",
        "cd/m²": "cd/m2 cd/m² cd_m2 cdm2",
    }
)
SCALE = re.compile(r"(-?\d+)(?:-|to|\.\.)\+?(-?\d+)")

# `RT (ms)` and `RT [ms]`. E-Prime's `Contrast[Trial]` names no unit.
_BRACKETED = re.compile(
    r"(.+?)\s*[(\[]\s*(?:in )?(?!(?:Session|Block|Trial|SubTrial|LogLevel\d+)\])"
    r"([^()\[\]]+?)\.?\s*[)\]]"
)
# `rt_ms`, `rtMs` and `RT in ms`. `duration_min` is a minimum, not minutes.
_SUFFIXED = re.compile(
    r"(.+?)(?:[\s_][iI]n|In)?(?:[\s_./,-]+|(?=[%°])|(?<=[a-z])(?=[A-Z]\w)|(?<=RT)(?=ms))"
    rf"(?i:(?!min$|frame$)({'|'.join(map(re.escape, _UNITS))}))\.?"
)
_COUNTS_FRAMES = re.compile(r"frames|flips|refreshes|^n(?:um)?frame$|framecount")
_PUNCTUATION = re.compile(r"[\s_.\-?:#*\"'\ufeff]+")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_LONGEST = 200


class Name(NamedTuple):
    """A column's name, taken apart.

    Attributes
    ----------
    text, unit
        The name as written but for its unit, and that unit.
    key
        The text without case or punctuation.
    common
        Whether the unit is absent, or one that any role may have: of time, or a scale.
    """

    text: str
    unit: str
    key: str
    common: bool


@lru_cache(maxsize=4096)
def parse_name(name: str) -> Name:
    """Part a name from a unit in brackets, or from a known unit that is its last word."""
    if len(name) > _LONGEST:
        return Name(name, "", name, True)
    parts = _BRACKETED.fullmatch(
        name.replace("\uff08", "(").replace("\uff09", ")")
    ) or _SUFFIXED.fullmatch(name)
    if not parts or parts[1].casefold() in ("n", "num"):
        key = _key(name)
        return Name(name, "frames" if _COUNTS_FRAMES.search(key) else "", key, True)
    unit = known_unit(parts[2])
    return Name(parts[1], parts[2] if unit is None else unit, _key(parts[1]), is_common(parts[2]))


def known_unit(written: str) -> str | None:
    """Return the usual spelling of a unit or a scale such as `1-7`; None if it is neither."""
    plain = _plain_unit(written)
    return _UNITS.get(plain, plain if SCALE.fullmatch(plain) else None)


def is_common(unit: str) -> bool:
    """Tell whether a unit is one of time, or a scale."""
    plain = _plain_unit(unit)
    return plain in _COMMON_UNITS or bool(SCALE.fullmatch(plain))


def _plain_unit(written: str) -> str:
    return written.casefold().replace("–", "-").replace(" ", "")


def words_of(name: str) -> list[str]:
    """Return the words of a name in any style: `NSub`, `n_sub` and `N Sub 2` have the same two."""
    return [word.casefold() for word in _WORD.findall(name[:_LONGEST])]


def _key(text: str) -> str:
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", text).casefold())

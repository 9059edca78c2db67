"""What a participant's id is, when two ids are the same, and the pseudonym that stands for one."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from itertools import count

from latentia.errors import require
from latentia.tables.cells import label

LONGEST_ID = 64  # characters

# No vowels, which could spell a word or a month, and nothing that looks like something else.
_PSEUDONYM_CHARACTERS = "BCDFGHJKMNPQRTVWXZ234679"


def participant_id(text: str) -> str:
    """Return an id as the reader of data files would spell it, or refuse it."""
    require("\t" not in text.strip(), "An id cannot hold a tab. Paste a single column.")
    name = label(text)
    require(name, "An id cannot be empty.")
    require(len(name) <= LONGEST_ID, f"An id may have at most {LONGEST_ID} characters.")
    require(
        name.isprintable() and len(text.strip().splitlines()) == 1,
        "An id is one line of visible characters.",
    )
    return name


def identity(subject: str) -> str:
    """Return what all spellings of one id share, whatever their case, spacing and encoding."""
    plain = label(unicodedata.normalize("NFKC", subject)).casefold()
    number = re.fullmatch(r"0*(\d+)(?:\.0+)?", plain)  # a spreadsheet makes 7 of 007 and of 7.0
    return number[1] if number else plain


def pseudonyms(key: str) -> Iterator[str]:
    """Yield candidates such as `S7KQ2MX`. They come from a run's secret key, never from its id."""
    for attempt in count():
        digest = hashlib.sha256(f"pseudonym {attempt} {key}".encode()).digest()
        characters = (_PSEUDONYM_CHARACTERS[b % len(_PSEUDONYM_CHARACTERS)] for b in digest[:6])
        yield "S" + "".join(characters)

"""A file's bytes, unpacked and within the limits, and their encoding."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any

lazy from charset_normalizer import from_bytes

from latentia.errors import DataError
from latentia.tables import limits

_CODECS = ["utf_8", "utf_16", "cp1252"]
_PACKINGS: dict[str, tuple[bytes, Callable[..., Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d1AY", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
}
_BLOCK_BYTES = 1 << 20
_SMALL_BYTES = 32 * _BLOCK_BYTES


def read_bytes(path: Path | None, name: str, limit: limits.Limit = limits.FILE_BYTES) -> bytes:
    """Return the content of a file, or of standard input, unpacked if it is compressed."""
    if path is None and sys.stdin is None:
        raise DataError("Cannot read standard input: it is closed. Name a file.")
    try:
        if path is None:
            data = _bounded(sys.stdin.buffer, name, limit)
        else:
            limit.check(path.stat().st_size, name)
            with path.open("rb") as stream:
                data = _bounded(stream, name, limit)
    except UnicodeError as error:
        raise DataError(f"Cannot read {name}: this system cannot spell the name.") from error
    except OSError as error:
        raise DataError(
            f"Cannot read {name}: {error.strerror}. Check the name, and that no program holds it."
        ) from error
    packing = next((kind for kind, (start, _) in _PACKINGS.items() if re.match(start, data)), None)
    return _unpacked(data, name, packing) if packing else data


def _bounded(stream: IO[bytes], name: str, limit: limits.Limit) -> bytes:
    content = io.BytesIO()
    for block in iter(partial(stream.read, _BLOCK_BYTES), b""):
        content.write(block)
        limit.check(content.tell(), name)
    return content.getvalue()


def _unpacked(data: bytes, name: str, packing: str) -> bytes:
    try:
        with _PACKINGS[packing][1](io.BytesIO(data)) as stream:
            start = stream.read(_SMALL_BYTES)
            if len(start) < _SMALL_BYTES:
                return start
            # Seeking measures the content without holding it in memory.
            size = stream.seek(limits.UNPACKED_BYTES.most + 1)
            limits.UNPACKED_BYTES.check(size, name)
            stream.seek(0)
            return stream.read(size)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise DataError(f"{name} is a damaged {packing} file. Copy it again.") from error


def encoding_of(data: bytes, name: str) -> str:
    """Return the codec that reads `data` as text."""
    # Tables look like noise, which would reject or misrank a codec, so one byte is scored for it.
    match = from_bytes(
        data, steps=1, chunk_size=1, threshold=10, cp_isolation=_CODECS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise DataError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return match.encoding.replace("utf_8", "utf_8_sig")

"""Writing an export into a folder, where it replaces only its own unedited predecessor."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from latentia.errors import OutputError
from latentia.files import write_whole
from latentia.results import listed


def sealed(manifest: dict[str, Any], name: str, files: Mapping[str, str]) -> str:
    """Return the text of the manifest `name`, with checksums that reveal any later edit."""
    checksums = {path: _checksum(text.encode()) for path, text in files.items()}
    whole = manifest | {"files": sorted([*files, name]), "checksums": checksums}
    return json.dumps(whole | {"checksum": _own_checksum(whole)}, indent=1) + "\n"


def write_folder(folder: Path, files: Mapping[str, str], manifest: str) -> list[str]:
    """Write the files, one of which is the `manifest`, and return any notices."""
    try:
        earlier = _earlier(folder / manifest, json.loads(files[manifest])["experiment"])
        own = {name for name in earlier.get("files", []) if _is_inside(folder, name)}
        for name, text in files.items():
            if name not in own and _differs(folder / name, _checksum(text.encode())):
                raise OutputError(
                    f"{folder / name} exists, and is not from an export of this experiment. "
                    "Choose another folder with --out."
                )
        if "checksums" in earlier:
            _refuse_edits(folder, own, earlier, manifest)
        folder.mkdir(parents=True, exist_ok=True)
        # Everything is written first, so that a full disk leaves the earlier export whole.
        with TemporaryDirectory(prefix=".partial-", dir=folder) as staging:
            for name, text in files.items():
                write_whole(Path(staging, name), text)
            notices = [_set_aside(folder, own)] if own and "checksums" not in earlier else []
            for name in own - set(files):  # left in place, these would be analysed twice
                _delete(folder, name)
            for name in sorted(files, key=manifest.__eq__):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                Path(staging, name).replace(folder / name)
    except OSError as error:
        raise OutputError(f"Cannot write to {folder}: {error.strerror}.") from error
    return notices


def _earlier(manifest: Path, experiment: str) -> dict[str, Any]:
    """Return the manifest that an earlier export of the same experiment left, if there is one."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        found = json.loads(manifest.read_bytes())
        if found["experiment"] == experiment and all(isinstance(n, str) for n in found["files"]):
            return found
    return {}


def _refuse_edits(folder: Path, own: set[str], earlier: dict[str, Any], manifest: str) -> None:
    if earlier.get("checksum") != _own_checksum(earlier):
        edited = [manifest]
    else:
        others = sorted(own - {manifest})
        edited = [name for name in others if _differs(folder / name, earlier["checksums"][name])]
    if edited:
        raise OutputError(
            f"{folder} was edited after the last export ({listed(edited)}), and a new export "
            "would discard the edits. Move what you edited, or choose another folder with --out."
        )


def _set_aside(folder: Path, names: set[str]) -> str:
    """Copy an export of format 1, whose edits cannot be detected, into a folder beside it."""
    whole = folder.resolve()
    places = (whole.with_name(f"{whole.name}-earlier-{number}") for number in count(1))
    aside = next(place for place in places if not place.exists())
    for name in names:
        (aside / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / name, aside / name)
    return (
        f"The last export had no checksums to show whether you edited it, so it is kept in {aside}."
        " It holds participants' ids; delete it unless you need it."
    )


def _delete(folder: Path, name: str) -> None:
    (folder / name).unlink()
    with suppress(OSError):  # at the first folder that holds something else
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()


def _is_inside(folder: Path, name: str) -> bool:
    return (folder / name).is_file() and (folder / name).resolve().is_relative_to(folder.resolve())


def _differs(path: Path, checksum: str) -> bool:
    return path.exists() and (not path.is_file() or _checksum(path.read_bytes()) != checksum)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _own_checksum(manifest: Mapping[str, Any]) -> str:
    rest = {key: value for key, value in manifest.items() if key != "checksum"}
    return _checksum(json.dumps(rest).encode())

"""Settings files in TOML, checked against a pydantic model."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from latentia.errors import SettingsError, suggestion
from latentia.files import FilePath
from latentia.tables import limits
from latentia.tables.cells import quoted
from latentia.tables.formats.content import encoding_of, read_bytes


def load_settings[Model: BaseModel](path: FilePath, model: type[Model]) -> Model:
    """Read a TOML file into `model`. A key that it lacks is refused with the nearest valid one."""
    name = str(path)
    data = read_bytes(Path(path), name, limits.SETTINGS_BYTES)
    limits.SETTINGS_BYTES.check(len(data), name)  # again, since it may have been unpacked
    try:
        lines = data.decode(encoding_of(data, name)).replace("\r\n", "\n").replace("\r", "\n")
        document = tomllib.loads(lines)
    except (ValueError, RecursionError) as error:
        raise SettingsError(
            f"{name} is not valid TOML: {error}. Write each setting once, as key = value, with "
            "decimal points in numbers, straight quotes around text and / in paths."
        ) from error
    return check_settings(document, model, name)


def check_settings[Model: BaseModel](
    document: Mapping[str, Any], model: type[Model], name: str
) -> Model:
    """Validate settings that are already a mapping; messages call them `name`."""
    try:
        return model.model_validate(document, extra="forbid")
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise SettingsError(f"{name}: {_explain(first, model, document)}") from error


def _explain(error: Mapping[str, Any], model: type[BaseModel], document: Any) -> str:
    location = error["loc"]
    key = ".".join(_keys_along(location, document, keep_last=error["type"] == "missing"))
    if error["type"] == "extra_forbidden":
        if location[-1] in model.model_fields:
            return (
                f"{quoted(key)} is misplaced. Move it to the top of the file, above any [section]."
            )
        nearest = suggestion(str(location[-1]).lower(), _valid(model, location))
        return f"unknown key {quoted(key)}. {nearest}"
    if error["type"] == "missing":
        return f"the key {quoted(key)} is missing. Add it."
    message = error["msg"].removeprefix("Value error, ").rstrip(".")
    if not key:
        return f"{message}."
    if isinstance(error["input"], dict):
        return f"in {quoted(key)}: {message}."
    return f"{key} = {error['input']!r:.60} cannot be used. {message}."


def _keys_along(location: Sequence[str | int], document: Any, keep_last: bool) -> Iterator[str]:
    """Yield the steps that are in the file; pydantic adds others for the members of unions."""
    for step in location:
        if isinstance(document, dict) and step in document:
            document = document[step]
            yield str(step)
        elif isinstance(document, list) and isinstance(step, int) and step < len(document):
            document = document[step]
            yield str(step + 1)
        elif keep_last and step == location[-1]:
            yield str(step)


def _valid(model: type[BaseModel], location: Sequence[str | int]) -> list[str]:
    """Return the keys that are allowed beside the one at `location`."""
    models = [model]
    for step in location[:-1]:
        fields = [
            f for m in models for name, f in m.model_fields.items() if step in (name, f.alias)
        ]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    keys = (field.alias or name for m in models for name, field in m.model_fields.items())
    return [key for key in dict.fromkeys(keys) if key != location[-1]]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if arguments := get_args(annotation):
        for argument in arguments:
            yield from _models_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation

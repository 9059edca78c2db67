"""Reading a request's message, and serving the pages' files."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import Response

from latentia.experiments.records import Refusal
from latentia.experiments.tasks import TASKS

_Message = TypeVar("_Message", bound=BaseModel)

# Named here because the system's table may call JavaScript plain text, which stops modules.
_MEDIA = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_FOLDERS = {"": Path(__file__).with_name("static")} | {
    f"{name}/": task.folder() for name, task in TASKS.items()
}
_FILES = {
    prefix + path.name: (path.read_bytes(), _MEDIA[path.suffix])
    for prefix, folder in _FOLDERS.items()
    for path in folder.iterdir()
    if path.suffix in _MEDIA
}


def static_file(name: str) -> Response:
    """Return one of the pages' files."""
    if name not in _FILES:
        raise Refusal(404, "There is no such file.")
    content, media = _FILES[name]
    return Response(content, media_type=media)


async def read_message(request: Request, kind: type[_Message]) -> _Message:
    """Return a request's body as a validated message."""
    if request.headers.get("content-type", "").partition(";")[0] != "application/json":
        raise Refusal(415, "Send JSON.")
    try:
        return kind.model_validate_json(await request.body())
    except ValidationError as error:
        first = error.errors()[0]
        where, why = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        raise Refusal(422, f"The request is not valid ({where or 'body'}): {why}.") from error

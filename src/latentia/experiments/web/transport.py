"""Reading a request's message, serving the pages' files, and saying no."""

from html import escape
from pathlib import Path

from pydantic import BaseModel, ValidationError
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from latentia.experiments.records import Refusal
from latentia.experiments.tasks import TASKS

# Named here because the system's table may call JavaScript plain text, which stops modules.
_MEDIA = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_FOLDERS = {"": Path(__file__).with_name("static")} | {
    f"{name}/": task.folder() for name, task in TASKS.items()
}
_FILES = {
    prefix + path.relative_to(folder).as_posix(): (path.read_bytes(), _MEDIA[path.suffix])
    for prefix, folder in _FOLDERS.items()
    for path in folder.rglob("*")
    if path.suffix in _MEDIA
}
_REFUSAL_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Latentia</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<body style="font: 17px/1.55 system-ui, sans-serif; max-width: 40rem; margin: 4rem auto; \
padding: 0 1rem"><h1>This page cannot be shown</h1><p>{}</p></body></html>"""
_REFUSAL_POLICY = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}


def static_file(name: str, headers: dict[str, str] | None = None) -> Response:
    """Return one of the pages' files."""
    if name not in _FILES:
        raise Refusal(404, "There is no such page. Please check the link.")
    content, media = _FILES[name]
    return Response(content, headers=headers, media_type=media)


async def read_message[Message: BaseModel](request: Request, kind: type[Message]) -> Message:
    """Return a request's body as a validated message."""
    if request.headers.get("content-type", "").partition(";")[0] != "application/json":
        raise Refusal(415, "Send JSON.")
    try:
        return kind.model_validate_json(await request.body())
    except ValidationError as error:
        raise Refusal(
            422, "The server cannot use what was sent. Please reload the page."
        ) from error


def refused(refusal: Refusal, request: Headers) -> Response:
    """Say why a request was turned down: on a page to a person, and in JSON to a script."""
    if "text/html" in request.get("accept", ""):
        page = _REFUSAL_PAGE.format(escape(str(refusal)))
        return HTMLResponse(page, refusal.status, _REFUSAL_POLICY)
    return JSONResponse({"error": str(refusal)}, refusal.status)

"""The researcher's page, controls and downloads, all behind the token."""

import asyncio
import io
import sys
import zipfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from latentia.experiments.records import Refusal
from latentia.experiments.storage.run import Run
from latentia.experiments.storage.store import Store
from latentia.experiments.web.admission import same_secret
from latentia.experiments.web.host import Host
from latentia.experiments.web.messages import Invitation, Recruitment, Removal
from latentia.experiments.web.status import Status
from latentia.experiments.web.transport import read_message, static_file

_PLOTTED = 1200  # of the latest trials
_DOWNLOADS = {"csv": "latentia-csv.zip", "bids": "latentia-bids.zip", "private": "private.csv"}
# A report carries its own styles and figures, and replaces the page that waited for it.
_REPORT_POLICY = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'"
}

_Endpoint = Callable[[Request], Awaitable[Response]]


class Researcher:
    """The endpoints under /researcher. They read through their own connection, never the host's."""

    def __init__(self, host: Host, settings_file: Path) -> None:
        self._host = host
        self._status = Status(host.settings)
        self._one_at_a_time = asyncio.Lock()
        self._notices: list[str] = []  # of the latest download
        self._file, self._file_at_start = settings_file, settings_file.read_bytes()

    def routes(self) -> list[Route]:
        """Return the routes, each of which asks for the token."""
        return [
            Route(f"/researcher{path}", self._guarded(endpoint), methods=[method])
            for method, path, endpoint in (
                ("GET", "", self._page),
                ("GET", "/status", self._overview),
                ("GET", "/plot/{run:int}", self._plot),
                ("GET", "/wait", self._waiting_page),
                ("GET", "/report/{run:int}", self._report),
                ("GET", "/download/{format}", self._download),
                ("POST", "/invite", self._invite),
                ("POST", "/preview", self._preview),
                ("POST", "/recruitment", self._recruitment),
                ("POST", "/remove", self._remove),
            )
        ]

    def _guarded(self, endpoint: _Endpoint) -> _Endpoint:
        async def guarded(request: Request) -> Response:
            if not same_secret(request.query_params.get("token", ""), self._host.token):
                raise Refusal(403, "Use the researcher link that `latentia serve` printed.")
            return await endpoint(request)

        return guarded

    async def _page(self, request: Request) -> Response:
        return static_file("researcher.html")

    async def _waiting_page(self, request: Request) -> Response:
        return static_file("wait.html", _REPORT_POLICY)

    async def _overview(self, request: Request) -> Response:
        host, server = self._host, self._host.experiment.server
        return await self._read(
            lambda store: {
                "title": host.experiment.title,
                "address": server.public_url,
                "join": host.join_code if server.general_link else None,
                "id_parameter": server.id_parameter,
                "needs_id": server.needs_id,
                "max_runs": server.max_runs,
                "trouble": host.committer.trouble,
                "notices": self._notices,
                "file_edited": self._file_was_edited(),
                **self._status.of(store),
            }
        )

    def _file_was_edited(self) -> bool:
        with suppress(OSError):
            return self._file.read_bytes() != self._file_at_start
        return False

    async def _plot(self, request: Request) -> Response:
        def plot(store: Store) -> dict[str, Any]:
            run = _run_with_trials(store, request)
            return store.task(run).plot(store.trials(run, run.trials - _PLOTTED))

        return await self._read(plot)

    async def _report(self, request: Request) -> Response:
        await self._read(lambda store: _run_with_trials(store, request).id)
        page = await self._in_another_process("report", str(request.path_params["run"]))
        return HTMLResponse(page, headers=_REPORT_POLICY)

    async def _download(self, request: Request) -> Response:
        format = request.path_params["format"]
        if format not in _DOWNLOADS:
            raise Refusal(404, "There is no such download.")
        content = await self._in_another_process("download", format)
        if format != "private":
            with zipfile.ZipFile(io.BytesIO(content)) as packed:
                [name] = (name for name in packed.namelist() if name.endswith("notices.txt"))
                self._notices = packed.read(name).decode().splitlines()
        return Response(
            content,
            media_type="text/csv" if format == "private" else "application/zip",
            headers={"Content-Disposition": f'attachment; filename="{_DOWNLOADS[format]}"'},
        )

    async def _invite(self, request: Request) -> Response:
        invitation = await read_message(request, Invitation)
        return await self._write(lambda _: self._host.admission.invite(invitation.subjects))

    async def _preview(self, request: Request) -> Response:
        return await self._write(lambda store: {"key": store.add_run("preview").key})

    async def _recruitment(self, request: Request) -> Response:
        closed = "" if (await read_message(request, Recruitment)).open else "1"
        return await self._write(lambda store: store.set_fact("closed", closed))

    async def _remove(self, request: Request) -> Response:
        removal = await read_message(request, Removal)

        def remove(store: Store) -> None:
            if run := store.find(id=removal.run):
                store.remove(run, "removed")

        self._notices = []
        return await self._write(remove)

    async def _write(self, job: Callable[[Store], Any]) -> Response:
        return JSONResponse(await self._host.committer.do(lambda: job(self._host.store)))

    async def _read(self, query: Callable[[Store], Any]) -> Response:
        def read() -> Response:
            with Store.reading(self._host.store.path) as store:
                return JSONResponse(query(store))

        return await run_in_threadpool(read)

    async def _in_another_process(self, job: str, argument: str) -> bytes:
        """Fitting and drawing would hold the interpreter's lock, and so hold up every trial."""
        command = ["-P", "-m", "latentia.experiments.web.worker", self._host.store.path]
        pipe = asyncio.subprocess.PIPE
        async with self._one_at_a_time:
            worker = await asyncio.create_subprocess_exec(
                sys.executable, *map(str, command), job, argument, stdout=pipe, stderr=pipe
            )
            try:
                content, complaint = await worker.communicate()
            except asyncio.CancelledError:  # the server is stopping, and wants its file back
                worker.kill()
                raise
        text = complaint.decode(errors="replace").strip()
        if worker.returncode == 2:
            raise Refusal(409, text.rpartition("\n")[2])
        if worker.returncode:
            raise RuntimeError(f"The {job} failed:\n{text}")
        return content


def _run_with_trials(store: Store, request: Request) -> Run:
    run = store.find(id=min(request.path_params["run"], sys.maxsize))
    if run is None or not run.trials:
        raise Refusal(404, "This run has no trials yet, or has been removed.")
    return run

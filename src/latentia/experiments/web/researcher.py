"""The researcher's page and downloads, all behind the token."""

import asyncio
import json
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from latentia.experiments.records import Refusal
from latentia.experiments.storage.store import Run, Store
from latentia.experiments.web.host import Host, same_secret
from latentia.experiments.web.messages import Invitation
from latentia.experiments.web.transport import read_message, static_file

_AWAY = 30  # seconds of silence; an open page reports every 10
_PLOTTED = 1200  # of the latest trials
_REPORT_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
)

_Endpoint = Callable[[Request], Awaitable[Response]]


class Researcher:
    """The endpoints under /researcher. They read through their own connection, never the host's."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._one_at_a_time = asyncio.Lock()

    def routes(self) -> list[Route]:
        """Return the routes, each of which asks for the token."""
        return [
            Route(f"/researcher{path}", self._guarded(endpoint), methods=[method])
            for method, path, endpoint in (
                ("GET", "", self._page),
                ("GET", "/status", self._status),
                ("GET", "/plot/{run:int}", self._plot),
                ("GET", "/report/{run:int}", self._report),
                ("GET", "/download/{format}", self._download),
                ("POST", "/invite", self._invite),
                ("POST", "/preview", self._preview),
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

    async def _status(self, request: Request) -> Response:
        host, server = self._host, self._host.experiment.server
        return await self._read(
            lambda store: {
                "title": host.experiment.title,
                "task": host.experiment.task.name,
                "address": server.public_url,
                "join": host.join_code if server.general_link else None,
                "id_parameter": server.id_parameter,
                "trouble": host.committer.trouble,
                "runs": [_summary(run) for run in store.runs()],
            }
        )

    async def _plot(self, request: Request) -> Response:
        def plot(store: Store) -> dict[str, Any]:
            run = _run_with_trials(store, request)
            latest = store.trials(run, run.trials - _PLOTTED)
            return store.task(run).plot(latest)

        return await self._read(plot)

    async def _report(self, request: Request) -> Response:
        await self._read(lambda store: _run_with_trials(store, request).id)
        page = await self._in_another_process("report", str(request.path_params["run"]))
        return HTMLResponse(page, headers={"Content-Security-Policy": _REPORT_POLICY})

    async def _download(self, request: Request) -> Response:
        format = request.path_params["format"]
        if format not in ("csv", "bids"):
            raise Refusal(404, "Download csv or bids.")
        return Response(
            await self._in_another_process("archive", format),
            media_type="application/zip",
            headers={"Content-Disposition": f'attachment; filename="latentia-{format}.zip"'},
        )

    async def _invite(self, request: Request) -> Response:
        invitation = await read_message(request, Invitation)
        return JSONResponse({"keys": await self._host.invite(invitation.subjects)})

    async def _preview(self, request: Request) -> Response:
        return JSONResponse({"key": await self._host.preview()})

    async def _read(self, query: Callable[[Store], Any]) -> Response:
        def read() -> Response:
            with closing(Store(self._host.store.path)) as store, store.transaction(write=False):
                return JSONResponse(query(store))

        return await run_in_threadpool(read)

    async def _in_another_process(self, job: str, argument: str) -> bytes:
        """Fitting and drawing would hold the interpreter's lock, and so hold up every trial."""
        worker = [sys.executable, "-P", "-m", "latentia.experiments.web.worker"]
        command = [*worker, str(self._host.store.path), job, argument]
        async with self._one_at_a_time:
            done = await run_in_threadpool(subprocess.run, command, capture_output=True)
        if done.returncode:
            reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise Refusal(409 if done.returncode == 2 else 500, reason)
        return done.stdout


def _run_with_trials(store: Store, request: Request) -> Run:
    run = store.find(id=min(request.path_params["run"], sys.maxsize))
    if run is None or not run.trials:
        raise Refusal(404, "This run has no trials yet.")
    return run


def _summary(run: Run) -> dict[str, Any]:
    silent = None if run.seen is None else max(0.0, time.time() - run.seen)
    if run.finished:
        state = "done"
    elif silent is None:
        state = "invited"
    else:
        state = "running" if silent < _AWAY else "away"
    shown = ("id", "key", "subject", "link", "settings", "trials", "late", "dropped", "interrupted")
    return {name: getattr(run, name) for name in shown} | {
        "state": state,
        "silent": silent,
        "progress": 1 if run.finished else run.place / max(run.size, 1),
        "device": json.loads(run.device or "null"),
    }

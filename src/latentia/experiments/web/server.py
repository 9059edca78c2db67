"""`serve`: the routes that participants use, and starting the server."""

import signal
import socket
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from latentia.errors import SettingsError, require
from latentia.experiments.records import Refusal
from latentia.experiments.settings import LOOPBACK, Experiment, database_of, load_experiment
from latentia.experiments.storage.database import sole_server
from latentia.experiments.storage.store import Store
from latentia.experiments.web.guard import Guard
from latentia.experiments.web.host import Host
from latentia.experiments.web.messages import Arrival, Batch, Claim, Departure, Join
from latentia.experiments.web.researcher import Researcher
from latentia.experiments.web.transport import read_message, refused, static_file
from latentia.files import FilePath
from latentia.results import listed


@dataclass(frozen=True)
class Site:
    """An experiment that is listening at `address`; `run` answers requests until it is stopped."""

    host: Host
    address: str
    listener: socket.socket
    server: uvicorn.Server
    notices: list[str]

    @property
    def participant_link(self) -> str:
        """The general link."""
        return f"{self.address}/?join={self.host.join_code}"

    @property
    def researcher_link(self) -> str:
        """The link to the researcher's page, with its token."""
        return f"{self.address}/researcher?token={self.host.token}"

    def run(self) -> None:
        """Answer requests."""
        self.server.run([self.listener])


def serve(path: FilePath, port: int | None = None, new_links: bool = False) -> None:
    """Run the experiment in a settings file until interrupted.

    Parameters
    ----------
    port
        Replaces the file's port; 0 takes any free one.
    new_links
        Replace the secrets in the general and the researcher's link. Personal links stay valid.
    """
    with _OrderlyStop() as stop, open_site(path, port, new_links) as site:
        stop.server = site.server
        general = site.host.experiment.server.general_link
        print(
            f"Participant link: {site.participant_link if general else 'personal links only'}",
            f"Researcher link:  {site.researcher_link}",
            f"Saving to {site.host.store.path}. Press Ctrl+C to stop.",
            sep="\n",
            flush=True,
        )
        for notice in site.notices:
            print(notice, file=sys.stderr)
        site.run()


class _OrderlyStop:
    """Lets the database be closed after `kill` or a closed terminal, as it is after Ctrl+C."""

    server: uvicorn.Server | None = None

    def __enter__(self) -> Self:
        self._before = {}
        if threading.current_thread() is threading.main_thread():
            for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
                number = getattr(signal, name, None)
                if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                    self._before[number] = signal.signal(number, self._stop)
        return self

    def __exit__(self, *error: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _stop(self, number: int, frame: object) -> None:
        if self.server is None:
            raise SystemExit(128 + number)
        self.server.should_exit = True


@contextmanager
def open_site(path: FilePath, port: int | None = None, new_links: bool = False) -> Iterator[Site]:
    """Do all that can fail or take long, so that no participant meets it."""
    experiment, database = load_experiment(path), database_of(path)
    settings = experiment.server
    with (
        sole_server(database),
        _listen(settings.host, settings.port if port is None else port) as listener,
        Store.writing(database, create=True) as store,
    ):
        notices = _prepare(experiment, store)
        host = Host(experiment, store, new_links)
        with closing(host.committer):
            name = f"[{settings.host}]" if ":" in settings.host else settings.host
            address = settings.public_url or f"http://{name}:{listener.getsockname()[1]}"
            config = uvicorn.Config(
                Guard(_application(host, Path(path)), settings),
                access_log=False,  # it would print addresses and tokens
                log_level="warning",
                proxy_headers=False,
                server_header=False,
                lifespan="off",
                ws="none",
                timeout_keep_alive=75,
                timeout_graceful_shutdown=5,
            )
            yield Site(host, address.rstrip("/"), listener, uvicorn.Server(config), notices)


def _listen(host: str, port: int) -> socket.socket:
    require(0 <= port <= 65535, "The port must be from 0 to 65535.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        remedy = "Choose another with --port" + ("" if host in LOOPBACK else ", or check the host")
        raise SettingsError(f"Cannot use port {port}: {error.strerror}. {remedy}.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or replies wait 40 ms
    return listener


def _prepare(experiment: Experiment, store: Store) -> list[str]:
    """Load and compile all that new runs and runs under way will need, and return notices."""
    begun = [run for run in store.runs() if run.trials]
    for number in {run.settings for run in begun if not run.finished}:
        if store.settings(number).for_run() != experiment.for_run():
            store.settings(number).start_task(seed=0).rehearse()
    task = experiment.start_task(seed=0)
    task.rehearse()
    notices = task.advice()
    latest = max((run.settings or 0 for run in begun if run.link != "preview"), default=0)
    if latest and (changes := experiment.changes_since(store.settings(latest))):
        notices.append(f"New runs will differ from earlier ones: {listed(changes)}.")
    if store.fact("closed"):
        notices.append("Recruitment is closed. You can reopen it on the researcher's page.")
    return notices


def _application(host: Host, settings_file: Path) -> Starlette:
    def post(path: str, kind: type, action: Callable[[Any], Awaitable[Any]]) -> Route:
        async def endpoint(request: Request) -> Response:
            return JSONResponse(await action(await read_message(request, kind)))

        return Route(path, endpoint, methods=["POST"])

    def committed(job: Callable[[Any], Any]) -> Callable[[Any], Awaitable[Any]]:
        return lambda message: host.committer.do(lambda: job(message))

    async def page(request: Request) -> Response:
        return static_file(request.path_params.get("name", "participant.html"))

    async def stimulus(request: Request) -> Response:
        if (text := host.stimuli.get(request.path_params["name"])) is None:
            raise HTTPException(404)
        return Response(text, media_type="text/javascript")

    async def turn_down(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            error = Refusal(error.status_code, "There is no such page. Please check the link.")
        elif not isinstance(error, Refusal):
            error = Refusal(500, "Something went wrong on the server. Its terminal says what.")
        return refused(error, request.headers)

    return Starlette(
        routes=[
            post("/api/records", Batch, host.save),
            post("/api/claim", Claim, host.claim),
            post("/api/welcome", Arrival, committed(host.admission.welcome)),
            post("/api/join", Join, committed(host.admission.join)),
            post("/api/depart", Departure, committed(host.admission.depart)),
            Route("/", page),
            Route("/static/{name:path}", page),
            Route("/stimuli/{name}", stimulus),
            *Researcher(host, settings_file).routes(),
        ],
        exception_handlers=dict.fromkeys(
            [Refusal, HTTPException, ClientDisconnect, Exception], turn_down
        ),
    )

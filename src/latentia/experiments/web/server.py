"""`serve`: the routes that participants use, and starting the server."""

import socket
import sqlite3
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from latentia.errors import OutputError, SettingsError, require
from latentia.experiments.records import Refusal
from latentia.experiments.settings import LOOPBACK, Experiment, load_experiment
from latentia.experiments.storage.store import Store
from latentia.experiments.web.guard import Guard, refused
from latentia.experiments.web.host import Host
from latentia.experiments.web.messages import Batch, Claim, Join
from latentia.experiments.web.researcher import Researcher
from latentia.experiments.web.transport import read_message, static_file
from latentia.files import FilePath


@dataclass(frozen=True)
class Site:
    """An experiment that is listening at `address`; `run` answers requests until it is stopped."""

    host: Host
    address: str
    listener: socket.socket
    server: uvicorn.Server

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
    with open_site(path, port, new_links) as site:
        general = site.host.experiment.server.general_link
        print(
            f"Participant link: {site.participant_link if general else 'personal links only'}",
            f"Researcher link:  {site.researcher_link}",
            f"Saving to {site.host.store.path}. Press Ctrl+C to stop.",
            sep="\n",
            flush=True,
        )
        site.run()


@contextmanager
def open_site(path: FilePath, port: int | None = None, new_links: bool = False) -> Iterator[Site]:
    """Do all that can fail or take long, so that no participant meets it."""
    experiment, database = load_experiment(path)
    settings = experiment.server
    with (
        _listen(settings.host, settings.port if port is None else port) as listener,
        closing(Store(database, create=True)) as store,
    ):
        _warm_up(experiment, store)
        try:
            host = Host(experiment, store, new_links)
        except sqlite3.Error as error:
            raise OutputError(f"Cannot write to {database}: {error}.") from error
        name = f"[{settings.host}]" if ":" in settings.host else settings.host
        address = settings.public_url or f"http://{name}:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            Guard(_application(host), settings),
            access_log=False,  # it would print addresses and tokens
            log_level="warning",
            proxy_headers=False,
            server_header=False,
            lifespan="off",
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=5,
        )
        with closing(host.committer):
            yield Site(host, address.rstrip("/"), listener, uvicorn.Server(config))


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


def _warm_up(experiment: Experiment, store: Store) -> None:
    """Load and compile all that new runs, and runs under way, will need."""
    under_way = {run.settings: run for run in store.runs() if run.saved and not run.finished}
    for each in (experiment, *map(store.settings, under_way.values())):
        each.start_task(seed=0).rehearse()


def _application(host: Host) -> Starlette:
    def post(path: str, kind: type, action: Callable[[Any], Awaitable[Any]]) -> Route:
        async def endpoint(request: Request) -> Response:
            return JSONResponse(await action(await read_message(request, kind)))

        return Route(path, endpoint, methods=["POST"])

    async def page(request: Request) -> Response:
        return static_file(request.path_params.get("name", "participant.html"))

    async def welcome(request: Request) -> Response:
        return JSONResponse(host.welcome(request.query_params.get("join", "")))

    async def turn_down(request: Request, error: Exception) -> Response:
        return refused(error) if isinstance(error, Refusal) else Response(status_code=400)

    return Starlette(
        routes=[
            post("/api/records", Batch, host.save),
            post("/api/claim", Claim, host.claim),
            post("/api/join", Join, host.join),
            Route("/api/welcome", welcome),
            Route("/", page),
            Route("/static/{name:path}", page),
            *Researcher(host).routes(),
        ],
        exception_handlers={Refusal: turn_down, ClientDisconnect: turn_down},
    )

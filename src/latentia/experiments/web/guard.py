"""What every request must pass, and what every response carries."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from latentia.experiments.records import Refusal
from latentia.experiments.settings import LOOPBACK, Server
from latentia.experiments.web.transport import refused

LARGEST_BODY = 128 * 1024  # bytes

_HEADERS = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; connect-src 'self' data:; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """Wraps the whole application, so that its error pages carry the headers too."""

    def __init__(self, app: ASGIApp, server: Server) -> None:
        self._app = app
        public = urlsplit(server.public_url or "")
        self._hosts = {*LOOPBACK, public.hostname} - {None}
        self._public_origin = f"{public.scheme}://{public.netloc}".lower().removesuffix(":443")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        size = 0

        async def receive_within_limit() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > LARGEST_BODY:
                raise Refusal(413, "That is too much to send at once.")
            return message

        refusal = self._objection(Headers(scope=scope)) if scope["type"] == "http" else None
        app = refused(refusal, Headers(scope=scope)) if refusal else self._app
        await app(scope, receive_within_limit, send_with_headers)

    def _objection(self, headers: Headers) -> Refusal | None:
        host = headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdigit() else host).strip("[]") not in self._hosts:
            return Refusal(400, "Unknown host. For remote use, set public_url under [server].")
        if headers.get("origin") not in (None, f"http://{host}", self._public_origin):
            return Refusal(403, "Requests from other sites are refused.")
        return None

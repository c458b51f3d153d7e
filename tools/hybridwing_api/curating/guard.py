"""Only the page that the printed address opens may ask the app for anything."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
# Any other name may be one that a web site has pointed at this machine.
_OWN_NAMES = (HOST, "localhost")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Refuses all other requests.

    Other users of a machine can read the address that a browser is started with. So that one has a
    `ticket` in place of the `key`, which leads to the page only once.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self.key, self.ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)

    def _answerer(self, request: HTTPConnection) -> ASGIApp:
        header, key = request.headers.get, request.query_params.get("key", "").encode()
        host = header("host", "")
        name, _, port = host.partition(":")
        is_followed_link = header("sec-fetch-dest") == "document" and request.scope["path"] == "/"
        if name not in _OWN_NAMES or (port and not port.isdecimal()):
            cause = f"hybridwing answers only at {HOST}."
        elif header("origin") not in (None, f"http://{host}") or not (
            header("sec-fetch-site") in (None, "none", "same-origin") or is_followed_link
        ):
            cause = "hybridwing takes no requests from other sites."
        elif secrets.compare_digest(key, self.key.encode()):
            return self._app
        elif secrets.compare_digest(key, self.ticket.encode()):
            self.ticket = secrets.token_urlsafe(24)
            return RedirectResponse(f"/?key={self.key}", 303)
        else:
            cause = "Open the whole address that hybridwing printed. Its key is new at each start."
        return PlainTextResponse(cause, 403)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await self._answerer(HTTPConnection(scope))(scope, receive, send_guarded)

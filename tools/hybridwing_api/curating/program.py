"""`app`: serves the page from this machine until it is told to quit."""

import errno
import socket
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import uvicorn

from hybridwing.errors import HybridwingError
from hybridwing_api.curating.guard import HOST, Guard
from hybridwing_api.curating.places import recent
from hybridwing_api.curating.routes import make_routes
from hybridwing_api.curating.shelf import Shelf
from hybridwing_io.outputs import PathLike


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        is_taken = getattr(error, "errno", None) == errno.EADDRINUSE
        cause = "is in use" if is_taken else "can't be used"
        raise HybridwingError(f"port {port} {cause}; give another, or leave --port out") from None


def app(folder: PathLike | None = None, *, port: int = 0, browser: bool = True) -> None:
    """Screen, review, teach and measure in a browser. Without a `port`, a free one is taken."""
    shelf = Shelf()
    with _listen(port) as listener, shelf:
        if folder:
            shelf.open(Path(folder))
        for latest in [] if folder else recent()[:1]:
            with suppress(HybridwingError, OSError):  # The page offers it again, and says why not.
                shelf.open(latest)

        def quit_soon() -> None:
            server.should_exit = True

        guard = Guard(make_routes(shelf, quit_soon))
        server = uvicorn.Server(
            uvicorn.Config(
                guard, log_level="warning", lifespan="off", ws="none", proxy_headers=False,
                timeout_graceful_shutdown=3,
            )
        )  # fmt: skip
        address = f"http://{HOST}:{listener.getsockname()[1]}/?key="
        print(f"hybridwing is at {address}{guard.key}", flush=True)
        print(
            "Leave this window open while you work. Ctrl-C, or Quit on the page, ends it.",
            flush=True,
        )
        if browser:  # Some browsers return only once they are closed.
            threading.Thread(
                target=webbrowser.open, args=[address + guard.ticket], daemon=True
            ).start()
        with suppress(KeyboardInterrupt):
            server.run([listener])

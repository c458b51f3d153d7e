"""The addresses that the page asks for. An error is answered with a sentence."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Route

from hybridwing import __version__
from hybridwing.errors import HybridwingError
from hybridwing_api.curating import files, places
from hybridwing_api.curating.actions import ACTIONS, Form, use_table
from hybridwing_api.curating.shelf import Opened, Shelf
from hybridwing_api.curating.steps import STEPS
from hybridwing_api.curating.wording import sentence
from hybridwing_api.curating.workspace import short_hash
from hybridwing_api.screening import saved_report
from hybridwing_io.files import file_identity
from hybridwing_io.pages import render_page

TEMPLATES = Path(__file__).with_name("templates")
SCRIPTS = [*TEMPLATES.glob("*.js"), saved_report.TEMPLATES / "dom.js"]
# A page from the folder of results may be anyone's, so it gets no power over the app.
_UNTRUSTED = (
    "sandbox allow-scripts allow-downloads; frame-ancestors 'self'; default-src 'none'; "
    "img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline' data:"
)
Handler = Callable[[Request, Any], Response | dict[str, Any]]


def _text(text: str, media_type: str = "text/html", status: int = 200) -> Response:
    return Response(text.encode("utf-8", "backslashreplace"), status, media_type=media_type)


def _render(name: str, request: Request, scripts: Any = (), **values: Any) -> Response:
    def address(path: str, **more: str) -> str:
        own = {name: request.query_params.get(name, "") for name in ("key", "collection")}
        return f"{path}?{urlencode(own | more, errors='backslashreplace')}"

    return _text(
        "".join(render_page(TEMPLATES / f"{name}.html", scripts, address=address, **values))
    )


def _route(path: str, handler: Handler, method: str = "GET") -> Route:
    """The handler gets any JSON that was posted, and runs in a thread."""

    def answer(request: Request, body: bytes) -> Response:
        try:
            reply = handler(request, json.loads(body) if body else None)
        except Exception as error:
            return _text(sentence(error), "text/plain", 400)
        return (
            reply if isinstance(reply, Response) else _text(json.dumps(reply), "application/json")
        )

    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(answer, request, await request.body())

    return Route(path, endpoint, methods=[method])


def make_routes(shelf: Shelf, quit_soon: Callable[[], None]) -> Starlette:
    """All of them."""

    def opened(request: Request) -> Opened:
        return shelf[request.query_params.get("collection", "")]

    def page(request: Request, _: Any) -> Response:
        return _render("app", request, SCRIPTS, latest=shelf.latest, version=__version__)

    def welcome(request: Request, _: Any) -> Response:
        return _render("welcome", request, recent=places.recent())

    def folders(request: Request, _: Any) -> Response:
        typed = request.query_params.get("path", "").strip()
        path = places.typed_path(typed) if typed else Path.home()
        listing = places.browse(path.parent if path.is_file() else path)
        return _render(
            "folders", request, wanted=request.query_params["wanted"], home=Path.home(), **listing
        )

    def open_folder(_: Request, fields: Any) -> dict[str, Any]:
        return {"collection": shelf.open(places.typed_path(Form(fields)["path"])).name}

    def open_sample(*_: Any) -> dict[str, Any]:
        sample = shelf.open(places.copy_sample())
        if not sample.workspace.is_begun:
            use_table(sample, Form({"path": str(sample.workspace.photos / places.SAMPLE_TABLE)}))
        return {"collection": sample.name}

    def status(request: Request, _: Any) -> dict[str, Any]:
        workspace, runner = opened(request).workspace, opened(request).runner
        changes, settings = runner.changes, workspace.settings
        report = workspace.report_file(settings.model)
        return {
            "name": workspace.photos.name,
            "step": settings.step,
            "progress": runner.progress,
            "problem": runner.problem,
            "changes": changes,
            "new": report.exists() and workspace.count_new(settings.model),
            "screening": report.exists() and short_hash(file_identity(report)),
        }

    def step(request: Request, _: Any) -> Response:
        name, workspace = request.path_params["name"], opened(request).workspace
        if name not in STEPS:
            raise HybridwingError(f"there is no step named {name}")
        workspace.look_for_photos()
        if workspace.is_begun and workspace.settings.step != name:
            with workspace.changing() as settings:
                settings.step = name
        settings, is_busy = workspace.settings, bool(opened(request).runner.progress)
        values = STEPS[name](workspace, settings)
        return _render(
            name, request, workspace=workspace, settings=settings, is_busy=is_busy, **values
        )

    def act(request: Request, fields: Any) -> dict[str, Any]:
        ACTIONS[request.path_params["name"]](opened(request), Form(fields))
        return {}

    def report(request: Request, _: Any) -> Response:
        saved = opened(request).workspace.current_report()
        return _text(saved.served(opened(request).review.exchange()))

    def decisions(request: Request, sent: Any) -> dict[str, Any]:
        return opened(request).review.exchange(**sent)

    def picture(request: Request, _: Any) -> Response:
        workspace, asked = opened(request).workspace, request.query_params
        settings = workspace.settings
        model = ("candidate" in asked and settings.candidate) or settings.model
        content, media_type = files.picture(workspace, model, asked["photo"], asked["kind"])
        return Response(content, media_type=media_type)

    def result(request: Request, _: Any) -> Response:
        path = files.result(opened(request).workspace, request.query_params["name"])
        saved_as = None if "shown" in request.query_params else path.name
        return FileResponse(
            path, filename=saved_as, headers={"Content-Security-Policy": _UNTRUSTED}
        )

    def report_file(request: Request, _: Any) -> Response:
        saved = opened(request).workspace.current_report()
        record = opened(request).review.exchange()["record"] | {"saved": 1000 * time.time()}
        headers = {"Content-Disposition": 'attachment; filename="report.html"'}
        return StreamingResponse(saved.with_record(record), headers=headers)

    def quit_app(*_: Any) -> dict[str, Any]:
        quit_soon()
        return {}

    return Starlette(
        routes=[
            _route("/", page),
            _route("/welcome", welcome),
            _route("/folders", folders),
            _route("/status", status),
            _route("/steps/{name}", step),
            _route("/report", report),
            _route("/report.html", report_file),
            _route("/picture", picture),
            _route("/result", result),
            _route("/decisions", decisions, "POST"),
            _route("/do/open", open_folder, "POST"),
            _route("/do/sample", open_sample, "POST"),
            _route("/do/quit", quit_app, "POST"),
            _route("/do/{name}", act, "POST"),
        ]
    )

"""The routes. A request names a photo, never a file: only photos that the inspection lists are opened."""

import mimetypes
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool

from bridgeseg.review.actions import Action
from bridgeseg.review.guards import Guard
from bridgeseg.review.history import ConflictError
from bridgeseg.review.reports import write_download
from bridgeseg.review.session import Review
from bridgeseg.review.uploads import inspect_upload, receiving

STATIC = Path(__file__).with_name("static")
_NO_TELEMETRY: Any = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}


class _Edit(msgspec.Struct, forbid_unknown_fields=True):
    photo: str
    findings: int  # Says which findings the page was showing.
    action: Action


class _Undo(msgspec.Struct, forbid_unknown_fields=True):
    token: str


def create_app(review: Review) -> FastAPI:
    """Return the app for one open inspection."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        review.start()
        yield
        await run_in_threadpool(review.finish)

    app = FastAPI(openapi_url=None, lifespan=lifespan, telemetry=_NO_TELEMETRY)
    app.add_middleware(Guard)
    for kind in ValueError, OSError, msgspec.DecodeError:  # An InputError is a ValueError.
        app.add_exception_handler(kind, _refuse)
    mimetypes.add_type("text/javascript", ".js")  # Some Windows registries say otherwise, and modules then fail.
    app.mount("/static", StaticFiles(directory=STATIC))
    _add_reading(app, review)
    _add_writing(app, review)
    return app


def _add_reading(app: FastAPI, review: Review) -> None:
    @app.get("/")
    def page() -> Response:
        return FileResponse(STATIC / "index.html")

    @app.get("/api/index")
    def index() -> Response:
        return _json(review.overview())

    @app.get("/api/changes")
    def changes(since: int) -> Response:
        return _json(review.changes(since))

    @app.get("/api/photo")
    def photo(name: str) -> Response:
        return _json(review.view(name))

    @app.get("/api/tiles/{halvings}/{column}/{row}")
    def tile(name: str, halvings: int, column: int, row: int) -> Response:
        # The page puts the file's time into the address, so a tile never has to be asked for twice.
        jpeg = review.picture(name).tile(halvings, column, row)
        return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=86400, immutable"})


def _add_writing(app: FastAPI, review: Review) -> None:
    @app.post("/api/edits")
    async def edit(request: Request) -> Response:
        asked = msgspec.json.decode(await request.body(), type=_Edit)
        return _json(await run_in_threadpool(review.edit, asked.photo, asked.findings, asked.action))

    @app.post("/api/undo")
    async def undo(request: Request) -> Response:
        asked = msgspec.json.decode(await request.body(), type=_Undo)
        return _json(await run_in_threadpool(review.undo, asked.token))

    @app.put("/api/uploads")
    async def upload(name: str, request: Request) -> Response:
        with receiving(review.folder, name) as path:
            with path.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
            return _json(await run_in_threadpool(inspect_upload, review, path))

    @app.post("/api/reports/{format}")
    def report(format: str) -> Response:
        scratch = Path(tempfile.mkdtemp(prefix="bridgeseg-"))
        try:
            path = write_download(review.inspection, format, scratch, review.notify)
        except BaseException:
            shutil.rmtree(scratch)
            raise
        return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, scratch))


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")


def _refuse(_: Request, error: Exception) -> Response:
    status = 409 if isinstance(error, ConflictError) else 500 if isinstance(error, OSError) else 400
    return JSONResponse({"detail": str(error)}, status)

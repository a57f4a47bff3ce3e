"""The routes. A request names a photo, never a file: only photos that the inspection lists are opened."""

import json
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Literal

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool

from bridgeseg.review import requests
from bridgeseg.review.change_routes import add_change_routes
from bridgeseg.review.downloads import write_download
from bridgeseg.review.draft import ConflictError
from bridgeseg.review.guards import Guard
from bridgeseg.review.job_routes import add_job_routes
from bridgeseg.review.page import add_page_routes
from bridgeseg.review.replies import answer, as_json, as_picture
from bridgeseg.review.session import Review

_NO_TELEMETRY: Any = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
_MOST_WARNINGS = 20


class _Step(msgspec.Struct, forbid_unknown_fields=True):
    token: str


def create_app(review: Review, key: str) -> FastAPI:
    """Return the app for one open inspection. Only a page that has the `key` may look at this computer's folders."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        review.start()
        yield
        await run_in_threadpool(review.finish)

    app = FastAPI(openapi_url=None, lifespan=lifespan, telemetry=_NO_TELEMETRY)
    app.add_middleware(Guard)
    for kind in ValueError, OSError, msgspec.DecodeError:  # An InputError is a ValueError.
        app.add_exception_handler(kind, _refuse)
    add_page_routes(app)
    _add_reading(app, review)
    _add_writing(app, review)
    add_job_routes(app, review, key)
    add_change_routes(app, review, key)
    return app


def _add_reading(app: FastAPI, review: Review) -> None:
    @app.get("/api/index")
    def index() -> Response:
        return as_json(review.overview())

    @app.get("/api/updates")
    def updates(since: int) -> Response:
        return as_json(review.updates(since))

    @app.get("/api/photo")
    def photo(name: str) -> Response:
        return as_json(review.view(name))

    @app.get("/api/defect")
    def defect(id: str) -> Response:
        return as_json(review.linker.details(id))

    @app.get("/api/map")
    def surface_map(surface: str) -> Response:
        return as_json(review.linker.map(surface))

    @app.get("/api/tiles/{halvings}/{column}/{row}")
    def tile(name: str, halvings: int, column: int, row: int) -> Response:
        return as_picture(review.picture(name).tile(halvings, column, row))

    @app.get("/api/map-tiles/{halvings}/{column}/{row}")
    def map_tile(surface: str, pixels: str, halvings: int, column: int, row: int) -> Response:
        return as_picture(review.map(surface, pixels).tile(halvings, column, row))


def _add_writing(app: FastAPI, review: Review) -> None:
    @app.post("/api/edits")
    async def edit(request: Request) -> Response:
        return await answer(request, requests.EditRequest, review.edit)

    @app.post("/api/steps/{way}")
    async def turn(way: Literal["undo", "redo"], request: Request) -> Response:
        return await answer(request, _Step, lambda step: review.turn(step.token, undo=way == "undo"))

    @app.post("/api/reports/{format}")
    def report(format: str) -> Response:
        scratch, warnings = Path(tempfile.mkdtemp(prefix="bridgeseg-")), list[str]()
        try:
            path = write_download(review.folder, format, scratch, warnings.append)
        except BaseException:
            shutil.rmtree(scratch)
            raise
        lines = [line[:500] for line in dict.fromkeys(warnings)]
        more = [f"And {len(lines) - _MOST_WARNINGS:,} more."] if len(lines) > _MOST_WARNINGS else []
        headers = {"X-Report": json.dumps({"name": path.name, "warnings": lines[:_MOST_WARNINGS] + more})}
        return FileResponse(
            path, filename=path.name, headers=headers, background=BackgroundTask(shutil.rmtree, scratch)
        )


def _refuse(_: Request, error: Exception) -> Response:
    status = 409 if isinstance(error, ConflictError) else 503 if isinstance(error, OSError) else 400
    return JSONResponse({"detail": str(error)}, status)

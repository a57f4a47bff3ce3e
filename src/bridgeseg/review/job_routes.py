"""The routes of the job: choosing folders, uploading, inspecting, and the structure's details."""

import secrets
from pathlib import Path
from typing import Any, Literal

import msgspec
from fastapi import FastAPI, Request, Response
from starlette.concurrency import run_in_threadpool

from bridgeseg.errors import InputError
from bridgeseg.review import folders
from bridgeseg.review.details import with_details
from bridgeseg.review.orders import PhotoFolder
from bridgeseg.review.problems import clear_problems
from bridgeseg.review.replies import answer, as_json
from bridgeseg.review.session import Review
from bridgeseg.review.uploads import UPLOADS, discard_unreadable, keep, receiving, upload_path
from bridgeseg.scales import ScaleOptions
from bridgeseg.store import save_presentation
from bridgeseg.store.edits import edits_lock


class Folder(msgspec.Struct, forbid_unknown_fields=True):
    path: str = ""
    uploaded: str = ""  # The name of a folder that was copied, in place of a path.


class _Dropped(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    sample: list[folders.DroppedFile]


class _NewJob(msgspec.Struct, forbid_unknown_fields=True):
    folders: list[str] = []
    uploads: list[str] = []
    parts: list[PhotoFolder] = []
    scale: ScaleOptions = ScaleOptions()
    refused: list[str] = []


def check_key(request: Request, key: str) -> None:
    """Other users of this computer can reach the port too, and must not see this user's folders through it."""
    if not secrets.compare_digest(request.headers.get("x-key", "").encode(), key.encode()):
        raise InputError("To choose folders, open the whole address that bridgeseg review printed, with its key.")


def add_job_routes(app: FastAPI, review: Review, key: str) -> None:
    _add_folders(app, review, key)
    _add_inspecting(app, review, key)
    _add_details(app, review)


def _add_folders(app: FastAPI, review: Review, key: str) -> None:
    @app.post("/api/folders")
    async def listing(request: Request) -> Response:
        check_key(request, key)
        return await answer(request, Folder, lambda asked: folders.listing(asked.path, review.folder))

    @app.post("/api/folders/locate")
    async def locate(request: Request) -> Response:
        def path_of(dropped: _Dropped) -> dict[str, str | None]:
            path = folders.locate(dropped.name, dropped.sample, review.folder)
            return {"path": str(path) if path else None}

        check_key(request, key)
        return await answer(request, _Dropped, path_of)

    @app.post("/api/folders/elements")
    async def elements(request: Request) -> Response:
        def parts_of(asked: Folder) -> dict[str, Any]:
            path = str(upload_path(review.folder, asked.uploaded)) if asked.uploaded else asked.path
            return folders.elements_in(_chosen(path, review, request, key), review.inspection)

        return await answer(request, Folder, parts_of)


def _chosen(typed: str, review: Review, request: Request, key: str) -> Path:
    if ".." in Path(typed).parts or not Path(typed).is_relative_to(review.folder / UPLOADS):
        check_key(request, key)
    _check_no_cable(review)
    return folders.typed_folder(typed)


def _check_no_cable(review: Review) -> None:
    if review.is_cable:
        raise InputError("This is the inspection of a cable. Inspect photos into a folder of their own.")


def _add_inspecting(app: FastAPI, review: Review, key: str) -> None:
    @app.put("/api/uploads")
    async def upload(name: str, request: Request) -> Response:
        _check_no_cable(review)
        with receiving(review.folder, name) as path:
            with path.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
            return as_json({"name": await run_in_threadpool(keep, review.inspection, path, name)})

    @app.post("/api/job")
    async def start(request: Request) -> Response:
        def order(job: _NewJob) -> None:
            paths = [_chosen(path, review, request, key) for path in job.folders]
            paths += [upload_path(review.folder, name) for name in job.uploads]
            review.jobs.order(list(map(str, paths)), job.parts, job.scale, job.refused)

        return await answer(request, _NewJob, order)

    @app.post("/api/job/{verb}")
    def steer(verb: Literal["cancel", "resume", "drop"]) -> Response:
        return as_json({"cancel": review.jobs.cancel, "resume": review.jobs.resume, "drop": review.jobs.drop}[verb]())

    @app.post("/api/problems/clear")
    def clear() -> Response:
        discard_unreadable(review.inspection)
        clear_problems(review.folder)
        return as_json(None)


def _add_details(app: FastAPI, review: Review) -> None:
    def facts() -> dict[str, Any]:
        inspection = review.inspection
        review.index.scan(inspection)
        presentation, materials = inspection.presentation, list(inspection.rules.materials)
        details = {"structure": presentation.structure, "units": presentation.units}
        return details | {"materials": materials, "removed": review.index.removed()}

    def save(typed: dict[str, Any]) -> dict[str, Any]:
        with edits_lock(review.folder):
            before = review.inspection.presentation
            if (after := with_details(before, typed)) != before:
                review.reports.outdate()
                save_presentation(review.folder, after)
        return {"structure": after.structure}

    @app.get("/api/setup")
    def setup() -> Response:
        return as_json(facts())

    @app.post("/api/structure")
    async def structure(request: Request) -> Response:
        return await answer(request, dict[str, Any], save)

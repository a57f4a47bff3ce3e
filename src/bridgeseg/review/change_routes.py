"""The routes of the comparison with a previous inspection."""

from pathlib import Path
from typing import Literal

import msgspec
from fastapi import FastAPI, Request, Response

from bridgeseg.errors import InputError
from bridgeseg.review.folders import typed_folder
from bridgeseg.review.job_routes import Folder, check_key
from bridgeseg.review.replies import answer, as_json, as_picture
from bridgeseg.review.session import Review
from bridgeseg.store import is_inspection
from bridgeseg.store.changes import InspectionComparison, Verdict, picture_paths, save_verdict
from bridgeseg.store.edits import edits_lock


class _Judged(msgspec.Struct, forbid_unknown_fields=True):
    before_identity: str  # Says which comparison the page was showing.
    defect_id: str
    verdict: Verdict | None


def add_change_routes(app: FastAPI, review: Review, key: str) -> None:
    def compare(asked: Folder) -> None:
        review.jobs.compare(_previous(typed_folder(asked.path), review.folder))

    def judge(asked: _Judged) -> None:
        with edits_lock(review.folder):
            review.reports.outdate()
            save_verdict(
                review.folder, InspectionComparison("", "", asked.before_identity), asked.defect_id, asked.verdict
            )

    @app.get("/api/comparison")
    def comparison() -> Response:
        return as_json(review.linker.comparison())

    @app.get("/api/comparison/{part}")
    def picture(part: Literal["before", "after", "marked"], id: str) -> Response:
        paths = dict(zip(("before", "after", "marked"), picture_paths(review.folder, id), strict=True))
        return as_picture(paths[part].read_bytes())

    @app.post("/api/comparison")
    async def start(request: Request) -> Response:
        check_key(request, key)
        return await answer(request, Folder, compare)

    @app.post("/api/verdicts")
    async def verdict(request: Request) -> Response:
        return await answer(request, _Judged, judge)


def _previous(chosen: Path, folder: Path) -> Path:
    if not is_inspection(chosen):
        raise InputError(f"{chosen} is no inspection. Choose the folder of last time's results, not of its photos.")
    if chosen == folder:
        raise InputError("That is this inspection. Choose an earlier one.")
    return chosen

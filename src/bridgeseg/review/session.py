"""One inspection under review: what the routes read and change. Safe to use from many threads."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from bridgeseg.classes import colour_of, found_on
from bridgeseg.errors import InputError, UsageError
from bridgeseg.media.find import is_hidden
from bridgeseg.records import Photo
from bridgeseg.review.actions import act
from bridgeseg.review.downloads import OFFERED
from bridgeseg.review.draft import Draft
from bridgeseg.review.history import UndoHistory
from bridgeseg.review.index import Clock, Index, times_of
from bridgeseg.review.jobs import Jobs
from bridgeseg.review.linked import css, in_words
from bridgeseg.review.linker import Linker
from bridgeseg.review.maps import TiledMap
from bridgeseg.review.pictures import RecentPhotos, TiledPhoto
from bridgeseg.review.problems import read_problems
from bridgeseg.review.reports import Reports
from bridgeseg.review.requests import Add, Draw, EditRequest, Judge, Note, Relabel
from bridgeseg.store import Inspection, admit_class, create_inspection, is_inspection, open_inspection, upgrade
from bridgeseg.store.carry_over import current_edits
from bridgeseg.store.changes import CHANGES, verdicts_path
from bridgeseg.store.decisions import write_decisions
from bridgeseg.store.edits import Edits, edits_lock, lay_over, write_edits
from bridgeseg.store.folder import HEADER
from bridgeseg.store.stale_pictures import note_first_edit
from bridgeseg.store.versions import FORMAT

UNSEEN_CLASSES = ("delamination",)  # Offered for a defect that no photo shows.
_KEPT_RECORDS = 4  # The photo on screen, the one before, and the two that the page fetches ahead.


class Review:
    """An open inspection folder. Files are the only truth, so a second server or a new `inspect` does no harm."""

    def __init__(
        self,
        folder: Path,
        classes: Sequence[str] = (),
        notify: Callable[[str], None] = print,
        models: Sequence[str] = (),
    ) -> None:
        for name in classes:
            if not name.isprintable() or name != name.strip() or name.casefold() in ("", "background"):
                raise UsageError(f"{name!r} cannot be the name of a class.")
        self._inspection = _open_or_create(folder)
        self.folder, self.notify, self._own_classes = self._inspection.folder, notify, tuple(classes)
        self.reports = Reports(self.folder, notify)
        self.jobs = Jobs(self.folder, models, self.outdate)
        self._clock, self._history, self._pictures = Clock(), UndoHistory(), RecentPhotos()
        self.index, self.linker = Index(self.folder, self._clock), Linker(self.folder, self._clock)
        self._header_time = 0
        self._records = lru_cache(_KEPT_RECORDS)(self._read_record)
        self._map: tuple[str, TiledMap] | None = None
        self._map_lock = threading.Lock()

    @property
    def inspection(self) -> Inspection:
        if (time := (self.folder / HEADER).stat().st_mtime_ns) != self._header_time:
            self._inspection, self._header_time = open_inspection(self.folder), time
        return self._inspection

    @property
    def is_cable(self) -> bool:
        return "cable" in self.inspection.settings

    @property
    def classes(self) -> list[str]:
        """The classes to choose from. A user's own come last, so the usual ones keep their keys."""
        usual = found_on("sheath" if self.is_cable else "structure")
        return list(dict.fromkeys((*usual, *self.inspection.classes, *self._own_classes)))

    def start(self) -> None:
        """Begin the work in the background: reading the lists while the browser starts, and writing reports."""
        threading.Thread(target=self.index.scan, args=[self.inspection], daemon=True).start()
        self.reports.start()

    def finish(self) -> None:
        self.jobs.finish()
        self.index.save()
        self.linker.finish()
        self.reports.finish()

    def outdate(self) -> None:
        """Say that the folder's reports no longer show everything."""
        with edits_lock(self.folder):
            self.reports.outdate()

    def overview(self) -> dict[str, Any]:
        """Return all that the page needs to start."""
        lists = self.updates(0)
        if name := self.index.first_to_review():  # It is decoded while the page makes its lists.
            threading.Thread(target=self._warm, args=[name]).start()
        return {"title": self.folder.name, "formats": OFFERED} | lists

    def updates(self, since: int) -> dict[str, Any]:
        """Return what any tab, server or run of `inspect` has changed since a revision."""
        job = self.jobs.status()  # First: once it has ended, all its photos follow.
        inspection = self.inspection
        self.index.scan(inspection)
        self.linker.follow(self.index.linking(), inspecting=job["running"])
        problems = [
            *self.index.problems,
            self.linker.problem,
            *inspection.failures.values(),
            *read_problems(self.folder),
        ]
        facts = {
            "classes": [(name, css(colour_of(name))) for name in self.classes],
            "job": job,
            "units": inspection.presentation.units,
            "linking": self.linker.busy,
            "compared_at": _compared_at(self.folder),
            "problems": [line.replace(f"{self.folder / 'uploads'}/", "") for line in dict.fromkeys(problems) if line],
        }
        with self._clock.lock:
            since = since if since >= self._clock.last_loss else 0
            lists = {"photos": self.index.since(since), "surfaces": self.linker.since(since)}
            return facts | lists | {"all": since == 0, "revision": self._clock.now}

    def view(self, name: str) -> dict[str, Any]:
        """Return one photo in full, rejected and doubtful defects included."""
        inspection = self.inspection
        while True:
            times, found = times_of(inspection, name), self._found(name)
            edits = current_edits(self.folder, found, lambda: self._picture(found).pixels())  # noqa: B023
            edits = edits if edits and edits.fits(found) else None
            photo = lay_over(found, edits, inspection.grade) if edits else found
            with self._clock.lock:
                if times == times_of(inspection, name):  # Or an edit came between, and this is what it replaced.
                    stamp = self.index.put(times, found, photo, edits).stamp
                    break
        source = inspection.source_path(found)
        decisions = edits.decisions if edits else ()
        return {
            "photo": photo,
            "stamp": stamp,
            "grades": {one.id: in_words(one.grade) for one in photo.defects},
            "lines": {one.defect.id: {"line": one.line, "follow_px": one.follow_px} for one in decisions if one.line},
            "pixels": str(source.stat().st_mtime_ns) if source.exists() else "missing",
        }

    def picture(self, name: str) -> TiledPhoto:
        return self._picture(self.inspection.photo(name, shapes=False, edits=False))

    def map(self, surface_id: str, pixels: str) -> TiledMap:
        """Return a surface's map. The latest is kept for as long as the page asks for the same `pixels`."""
        with self._map_lock:
            if self._map is None or self._map[0] != surface_id + pixels:
                surfaces = [one for one in self.inspection.register().surfaces if one.id == surface_id]
                if not surfaces:
                    raise InputError(f"There is no surface {surface_id} any more.")
                self._map = surface_id + pixels, TiledMap(self.inspection, surfaces[0], self.picture)
            return self._map[1]

    def edit(self, request: EditRequest) -> dict[str, Any]:
        """Carry out and save a request. Returns the photos that it touched, and under "undo" a token for the step."""
        self._admit(request)
        with edits_lock(self.folder):
            draft = self._draft(request.findings)
            made = act(draft, request)
            changed, reply = self._save(draft, reshapes=not isinstance(request.action, Judge | Note))
            return reply | made | {"undo": self._history.add(draft, changed)}

    def turn(self, token: str, *, undo: bool) -> dict[str, Any]:
        """Undo or redo a step."""
        step = self._history.get(token)
        with edits_lock(self.folder):
            step.apply(draft := self._draft(step.findings), undo=undo)
            return self._save(draft, reshapes=True)[1]

    def _draft(self, findings: Mapping[str, int]) -> Draft:
        return Draft(self.inspection, findings, self._found, lambda photo: self._picture(photo).pixels())

    def _save(self, draft: Draft, *, reshapes: bool) -> tuple[dict[str, Edits], dict[str, Any]]:
        """Write a draft. Returns the edits that have changed, and the reply for the page."""
        edits = {name: photo.edits() for name, photo in draft.photos.items()}
        changed = {name: after for name, after in edits.items() if after != draft.photos[name].before}
        before, after = draft.decisions_before, draft.decisions
        if changed or after != before:
            self.reports.outdate()
        for name, own in changed.items():
            note_first_edit(draft.inspection, draft.photos[name].found)
            write_edits(self.folder, name, own)
        if after != before:
            write_decisions(self.folder, after)
        moved = (before.links, before.unlinks, before.removed) != (after.links, after.unlinks, after.removed)
        if reshapes or after != before:
            self.linker.edited(place=moved or any(one.scale != one.before.scale for one in draft.photos.values()))
        summaries = [
            self.index.put(
                times_of(draft.inspection, name),
                one.found,
                lay_over(one.found, edits[name], draft.inspection.grade),
                edits[name],
            )
            for name, one in draft.photos.items()
        ]
        return changed, {"photos": summaries, "warnings": draft.warnings}

    def _found(self, name: str) -> Photo:
        """Return the model's output for a photo. Parsing it is most of a save, and the page has just shown it."""
        return self._records(name, times_of(self.inspection, name)[0])

    def _read_record(self, name: str, written_at: int) -> Photo:
        return self.inspection.photo(name, edits=False, doubtful=True)

    def _warm(self, name: str) -> None:
        with suppress(InputError, OSError):  # The page is told when it asks.
            self.picture(name).reduced()

    def _picture(self, photo: Photo) -> TiledPhoto:
        return self._pictures.get(self.inspection.source_path(photo), photo.width, photo.height)

    def _admit(self, request: EditRequest) -> None:
        """Make the folder ready for a change: of today's format, and listing the class, since reports go by that."""
        if self.inspection.format != FORMAT:
            upgrade(self.folder)
        if isinstance(action := request.action, Draw | Relabel | Add):
            if action.label not in (*self.classes, *UNSEEN_CLASSES):
                raise InputError(f"There is no class {action.label!r}. Offer your own with bridgeseg review --class.")
            if action.label not in (*self.inspection.classes, *UNSEEN_CLASSES):
                admit_class(self.folder, action.label)


def _compared_at(folder: Path) -> str | None:
    """Return when the comparison was made and when it was last judged, or None if there is none."""
    files = folder / CHANGES / "changes.json", verdicts_path(folder)
    return " ".join(str(path.stat().st_mtime_ns) for path in files if path.exists()) if files[0].exists() else None


def _open_or_create(folder: Path) -> Inspection:
    if folder.is_dir() and not is_inspection(folder) and not all(is_hidden(path.name) for path in folder.iterdir()):
        raise UsageError(f"{folder} is neither an inspection nor empty. Name a new one, and choose photos on the page.")
    return create_inspection(folder)

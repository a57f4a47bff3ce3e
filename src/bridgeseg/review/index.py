"""One short row for every defect, from which the page makes its lists."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from bridgeseg.errors import InputError
from bridgeseg.files import write_atomic
from bridgeseg.grading import severity
from bridgeseg.records import Defect, Photo
from bridgeseg.store import Inspection
from bridgeseg.store.edits import Decision, Edits, checksum, lay_over, read_edits


class Summary(msgspec.Struct, frozen=True):
    """One photo in the lists."""

    name: str
    stamp: int  # Microseconds; later than that of any earlier state of the photo.
    findings: int
    mm: bool  # Whether the rows' sizes are in mm or in pixels.
    complete: bool
    rows: msgspec.Raw


@dataclass(frozen=True)
class _BriefDefect(Defect):
    """Shapes are nearly all of an edits file, and a row needs none: they are skipped, not parsed."""

    outline: msgspec.Raw  # type: ignore[assignment]
    centreline: msgspec.Raw = ()  # type: ignore[assignment]
    width_profile_px: msgspec.Raw = ()  # type: ignore[assignment]


@dataclass(frozen=True)
class _BriefDecision(Decision):
    defect: _BriefDefect


@dataclass(frozen=True)
class _BriefEdits(Edits):
    decisions: tuple[_BriefDecision, ...] = ()


def _row(defect: Defect, mm: bool) -> tuple[Any, ...]:
    """The last value is larger, item by item, for a worse defect."""
    grade = defect.grade
    sizes = (defect.length_px, defect.max_width_px, defect.area_px)
    if mm:
        sizes = (defect.length_mm, defect.max_width_mm, defect.area_mm2 or 0)
    states = (grade.low, grade.high) if grade else (None, None)
    return defect.id, defect.label, defect.status, *states, defect.confidence, *sizes, severity(defect)


Kept = dict[str, tuple[tuple[int, int], Summary]]


class Index:
    """Every photo's summary, read again whenever its files have changed.

    Edited photos are sized and graded on reading, which is slow by the thousand, so summaries are kept between runs.
    """

    def __init__(self, folder: Path) -> None:
        self._cache = folder / "edits" / ".index"
        self._summaries: Kept = {}
        self._basis = b""  # What the summaries depend on besides each photo's files.
        self._lock, self._scanning = threading.Lock(), threading.Lock()
        self._revision = 0

    def put(self, times: tuple[int, int], found: Photo, photo: Photo, edits: Edits | None) -> Summary:
        """Note a photo as it was read at the `times` of its files; `found` is the model's output."""
        mm = photo.scale is not None
        rows = msgspec.Raw(msgspec.json.encode([_row(defect, mm) for defect in photo.defects]))
        complete = bool(edits and edits.complete and edits.fits(photo))
        with self._lock:
            known_at, summary = self._summaries.get(photo.name, (None, None))
            if summary is None or known_at != times or (summary.rows, summary.complete) != (rows, complete):
                self._revision = max(self._revision + 1, time.time_ns() // 1000)
                summary = Summary(photo.name, self._revision, checksum(found.defects), mm, complete, rows)
                self._summaries[photo.name] = times, summary
            return summary

    def scan(self, inspection: Inspection) -> list[str]:
        """Catch up with the folder, and return one line for each photo that cannot be read."""
        with self._scanning:
            if (basis := msgspec.json.encode([version("bridgeseg"), inspection.settings])) != self._basis:
                self._load(basis)
            gone, problems = set(self._summaries), []
            for name in inspection.names():
                try:
                    times = times_of(inspection, name)
                    if self._summaries.get(name, (None,))[0] != times:
                        self.put(times, *_read_briefly(inspection, name))
                except InputError as error:
                    problems.append(str(error))
                else:
                    gone.discard(name)
            with self._lock:
                self._summaries = {name: kept for name, kept in self._summaries.items() if name not in gone}
            return problems

    def save(self) -> None:
        """Keep the summaries for the next run, if there are edits and the folder can be written to."""
        with self._lock:
            data = self._basis + b"\n" + msgspec.json.encode(self._summaries)
        if self._cache.parent.is_dir():
            with suppress(OSError):
                write_atomic(self._cache, data)

    def _load(self, basis: bytes) -> None:
        kept: Kept = {}
        with suppress(OSError, msgspec.DecodeError):
            saved_basis, _, data = self._cache.read_bytes().partition(b"\n")
            kept = msgspec.json.decode(data, type=Kept) if saved_basis == basis else {}
        with self._lock:
            self._basis, self._summaries = basis, kept
            self._revision = max([self._revision, *(summary.stamp for _, summary in kept.values())])

    def changes(self, since: int) -> dict[str, Any]:
        with self._lock:
            photos = [summary for _, summary in self._summaries.values() if summary.stamp > since]
            return {"revision": self._revision, "photos": photos}


def times_of(inspection: Inspection, name: str) -> tuple[int, int]:
    """Return when a photo's record and its edits were written; 0 for a file that is not there."""
    record, edits = inspection.record_path(name), inspection.edits_path(name)
    return record.stat().st_mtime_ns if record.exists() else 0, edits.stat().st_mtime_ns if edits.exists() else 0


def _read_briefly(inspection: Inspection, name: str) -> tuple[Photo, Photo, Edits | None]:
    found = inspection.photo(name, shapes=False, edits=False)
    edits = read_edits(inspection.folder, name, _BriefEdits)
    if edits is None:
        return found, found, None
    slanted = found.scale and found.scale.homography  # Sizes in mm then depend on the shapes.
    if edits.fits(found) and edits.findings == checksum(found.defects) and not slanted:
        return found, lay_over(found, edits, inspection.grade), edits
    return found, inspection.photo(name, rejected=True), edits

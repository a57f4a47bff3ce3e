"""One short row for every sighting, from which the page makes its lists."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from bridgeseg.errors import InputError
from bridgeseg.grading import severity
from bridgeseg.media.find import natural_key
from bridgeseg.records import UNLISTED, Defect, Photo
from bridgeseg.review.cache import Cache
from bridgeseg.store import Inspection
from bridgeseg.store.decisions import read_decisions
from bridgeseg.store.edits import EDITS, Edits, checksum, lay_over, needs_shapes, read_edits
from bridgeseg.store.staleness import digest

Times = tuple[int, int]
# For each photo its findings' checksum, and a digest that changes when its surface has to be linked again.
Linking = dict[str, tuple[int, str]]


class PhotoSummary(msgspec.Struct, frozen=True):
    """One photo in the lists."""

    name: str
    stamp: int  # Microseconds; later than that of any earlier state of the photo.
    findings: int
    element: str | None
    mm: bool  # Whether the rows' sizes are in mm or in pixels.
    measured: bool  # The reviewer gave it its scale.
    complete: bool
    warnings: tuple[str, ...]
    rows: msgspec.Raw


class _Entry(msgspec.Struct, frozen=True):
    times: Times  # Of the files, when they were read.
    identity: str
    linking: str  # Changes with whatever bears on how its sightings are linked, and not with a mere verdict or note.
    summary: PhotoSummary
    worst_open: tuple[float, ...]  # The severity of the worst defect that is still to review; empty if none is.


class Clock:
    """Stamps that only ever grow, also from one server to the next. Hold `lock` from stamping to publishing."""

    def __init__(self) -> None:
        self.lock, self.now = threading.RLock(), 0
        self.last_loss = self.tick()  # A page that has heard nothing since then needs the whole lists again.

    def tick(self) -> int:
        self.now = max(self.now + 1, time.time_ns() // 1000)
        return self.now


def sizes_of(defect: Defect, mm: bool) -> tuple[float | None, float | None, float | None]:
    """Return the length, the largest width and the area."""
    if mm:
        return defect.length_mm, defect.max_width_mm, defect.area_mm2
    return defect.length_px, defect.max_width_px, defect.area_px


def _row(defect: Defect, mm: bool, own_severity: tuple[float, ...]) -> tuple[Any, ...]:
    states = (defect.grade.low, defect.grade.high) if defect.grade else (None, None)
    rank = (0, *own_severity)  # As `physical_severity` gives it for a finding that is not critical.
    return defect.id, defect.label, defect.status, *states, defect.confidence, *sizes_of(defect, mm), rank, defect.note


def _linking(photo: Photo, findings: int) -> str:
    shapes = [(one.id, one.label, one.box, one.area_px, one.status in UNLISTED and one.status) for one in photo.defects]
    grades = [one.grade and (one.grade.low, one.grade.high, one.grade.rule, one.grade.note) for one in photo.defects]
    return digest(findings, photo.identity, photo.run, photo.scale, photo.element, shapes, grades)


class Index:
    """Every photo's summary, read again whenever its files have changed.

    Edited photos are sized and graded on reading, which is slow by the thousand, so summaries are kept between runs.
    """

    def __init__(self, folder: Path, clock: Clock) -> None:
        self._cache, self._clock = Cache(folder, ".index", dict[str, _Entry]), clock
        self._entries: dict[str, _Entry] = {}
        self._removed: frozenset[str] = frozenset()
        self._scanning = threading.Lock()
        self._basis: Any = None  # What the summaries depend on besides each photo's files.
        self.problems: list[str] = []  # One line for each photo that cannot be read.

    def put(self, times: Times, found: Photo, photo: Photo, edits: Edits | None) -> PhotoSummary:
        """Note a photo as it was read at the `times` of its files; `found` is the model's output."""
        mm, edits = photo.scale is not None, edits if edits and edits.fits(photo) else None
        ranked = [(defect, severity(defect)) for defect in photo.defects]
        rows = msgspec.Raw(msgspec.json.encode([_row(defect, mm, rank) for defect, rank in ranked]))
        worst_open = max((rank for defect, rank in ranked if defect.status == "unreviewed"), default=())
        facts = (
            checksum(found.defects),
            photo.element,
            mm,
            bool(edits and edits.scale),
            bool(edits and edits.complete),
        )
        with self._clock.lock:
            known = self._entries.get(photo.name)
            if (
                known
                and known.times == times
                and known.summary == PhotoSummary(photo.name, known.summary.stamp, *facts, photo.warnings, rows)
            ):
                return known.summary
            summary = PhotoSummary(photo.name, self._clock.tick(), *facts, photo.warnings, rows)
            linking = _linking(photo, summary.findings)
            self._entries[photo.name] = _Entry(times, photo.identity, linking, summary, worst_open)
            return summary

    def scan(self, inspection: Inspection) -> None:
        """Catch up with the folder, whoever has changed it."""
        with self._scanning:
            if self._basis is None or self._basis != inspection.settings.get("rules", ""):
                self._basis = inspection.settings.get("rules", "")
                self._replace(self._cache.read(self._basis) or {}, self._removed)
            records, edits = (_times_below(inspection.folder / part) for part in ("records", EDITS))
            problems, unread = [], set[str]()
            for name in sorted((name for name in records if self._is_stale(name, records, edits)), key=natural_key):
                try:
                    self._read(inspection, name, (records[name], edits.get(name, 0)))
                except InputError as error:
                    problems.append(str(error))
                    unread.add(name)
            removed, self.problems = frozenset(read_decisions(inspection.folder).removed), problems
            with self._clock.lock:
                if (
                    gone := (self._entries.keys() - records.keys()) | (unread & self._entries.keys())
                ) or removed != self._removed:
                    self._replace({name: one for name, one in self._entries.items() if name not in gone}, removed)

    def save(self) -> None:
        if self._basis is not None:
            self._cache.write(self._basis, self._entries.copy())

    def since(self, stamp: int) -> list[PhotoSummary]:
        return [one.summary for one in self._listed() if one.summary.stamp > stamp]

    def first_to_review(self) -> str | None:
        """Return the photo with the worst defect that is still to review."""
        first = max(self._listed(), key=lambda one: one.worst_open, default=None)
        return first.summary.name if first and first.worst_open else None

    def linking(self) -> Linking:
        return {one.summary.name: (one.summary.findings, one.linking) for one in self._listed()}

    def removed(self) -> list[tuple[str, str]]:
        """List the identity and the name of each photo that the reviewer has left out."""
        return [(one.identity, name) for name, one in self._entries.copy().items() if one.identity in self._removed]

    def _listed(self) -> list[_Entry]:
        return [one for one in self._entries.copy().values() if one.identity not in self._removed]

    def _is_stale(self, name: str, records: dict[str, int], edits: dict[str, int]) -> bool:
        return name not in self._entries or self._entries[name].times != (records[name], edits.get(name, 0))

    def _read(self, inspection: Inspection, name: str, times: Times) -> None:
        read = _read_briefly(inspection, name, edited=times[1] > 0)
        with self._clock.lock:
            # An edit that was saved meanwhile has noted itself, and must not be stamped over with what it replaced.
            if name not in self._entries or times == times_of(inspection, name):
                self.put(times, *read)

    def _replace(self, entries: dict[str, _Entry], removed: frozenset[str]) -> None:
        with self._clock.lock:
            self._entries, self._removed = entries, removed
            self._clock.now = max([self._clock.now, *(one.summary.stamp for one in entries.values())])
            self._clock.last_loss = self._clock.tick()


def times_of(inspection: Inspection, name: str) -> Times:
    """Return when a photo's record and its edits were written; 0 for a file that is not there."""
    record, edits = inspection.record_path(name), inspection.edits_path(name)
    return record.stat().st_mtime_ns if record.exists() else 0, edits.stat().st_mtime_ns if edits.exists() else 0


def _times_below(folder: str | Path, prefix: str = "") -> dict[str, int]:
    """Map each photo's name to the time of its file. Every tab asks every two seconds, so it goes without pathlib."""
    times: dict[str, int] = {}
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                times |= _times_below(entry.path, f"{prefix}{entry.name}/")
            elif entry.name.endswith(".json") and not entry.name.endswith(".part.json") and entry.name[:2] != "._":
                with suppress(FileNotFoundError):
                    times[prefix + entry.name.removesuffix(".json")] = entry.stat().st_mtime_ns
    return times


def _read_briefly(inspection: Inspection, name: str, *, edited: bool) -> tuple[Photo, Photo, Edits | None]:
    found = inspection.photo(name, shapes=False, edits=False, doubtful=True)
    edits = read_edits(inspection.folder, name, shapes=False) if edited else None
    if edits is None:
        return found, found, None
    if edits.fits(found) and not needs_shapes(found, edits):
        return found, lay_over(found, edits, inspection.grade), edits
    return found, inspection.photo(name, rejected=True, doubtful=True), edits

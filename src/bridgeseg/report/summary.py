"""The counts and totals that the HTML, PDF and XLSX reports share, gathered one surface at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

from bridgeseg.classes import class_of, is_line
from bridgeseg.mapping.unrolled import Bay, bays, seen_share
from bridgeseg.records import Grade
from bridgeseg.report.columns import PhotoRow, RegisterEntry, range_text
from bridgeseg.report.contents import Report, SurfaceListing
from bridgeseg.report.describing import UNDECIDED
from bridgeseg.report.repairs import Takeoff
from bridgeseg.store.runs import Run
from bridgeseg.surfaces import State, Surface


class SummaryGroup(NamedTuple):
    element: str
    label: str
    state: State


@dataclass
class Total:
    """Of some defects. The area leaves out cracks and scratches, as a crack's outline is wider than the crack."""

    count: int = 0
    unsized: int = 0
    length_mm: float = 0.0
    area_mm2: float = 0.0
    max_width_mm: float = 0.0


class Seen(NamedTuple):
    """What is kept of a surface."""

    surface: Surface
    defects: int
    severity: tuple[float, ...]  # Of its worst defect.


class Summary:
    """Counts and totals of a whole inspection."""

    def __init__(self, report: Report, listings: Iterable[SurfaceListing] = (), keep: bool = False) -> None:
        """Count `listings`. With `keep`, every defect and photo stays at hand, in `entries` and `photo_rows`."""
        self.report, self._keep = report, keep
        self.entries: list[RegisterEntry] = []  # Worst first.
        self.photo_rows: list[PhotoRow] = []
        self._ranked: list[tuple[tuple[float, ...], RegisterEntry]] = []
        self.totals: dict[SummaryGroup, Total] = defaultdict(Total)
        self.takeoff = Takeoff(report.structure.repairs)
        self.surfaces: list[Seen] = []
        self.photos: Counter[str] = Counter()  # By element.
        self.statuses: Counter[str] = Counter()
        self.sources: Counter[str | None] = Counter()
        self.runs: dict[str, tuple[Run, int]] = {}  # Each with its number of photos.
        self.days: Counter[str] = Counter()
        self.rules: Counter[str] = Counter()  # By the rule's citation, as grades give it.
        self.assessed: list[RegisterEntry] = []  # With a decision, a measurement or an action of the engineer's.
        self.warned: list[PhotoRow] = []
        self.bays: list[Bay] = []
        for listing in listings:
            self.add(listing)
        self.entries = [entry for _, entry in sorted(self._ranked, key=itemgetter(0), reverse=True)]
        self.photo_rows.sort(key=itemgetter(0))

    def add(self, listing: SurfaceListing) -> None:
        """Count one surface."""
        entries = listing.entries
        self.statuses.update(listing.left_out)
        self.statuses.update(entry.defect.status for entry in entries)
        self.rules.update(_citation(entry.defect.grade) for entry in entries if entry.defect.grade)
        self.assessed += [entry for entry in entries if entry.physical.assessment != UNDECIDED]
        self.takeoff.add(listing.surface, [entry.physical for entry in entries])
        if self._keep:
            self._ranked += zip(listing.severities, entries, strict=True)
            self.photo_rows += self.report.photo_rows(listing)
        if listing.surface:
            self.surfaces.append(Seen(listing.surface, len(entries), max(listing.severities, default=())))
            self.bays += bays(listing.surface, (entry.defect for entry in entries))
        for entry in entries:
            self._add_defect(entry)
        for row in self.report.photo_rows(listing):
            self._add_photo(row)

    def _add_defect(self, entry: RegisterEntry) -> None:
        defect, physical = entry.defect, entry.physical
        total = self.totals[SummaryGroup(self.report.element_name(physical.element), defect.label, physical.state)]
        total.count += 1
        total.length_mm += defect.length_mm or 0
        if is_line(defect.label):
            total.max_width_mm = max(total.max_width_mm, defect.max_width_mm or 0)
            total.unsized += defect.length_mm is None
        else:
            total.area_mm2 += defect.area_mm2 or 0
            total.unsized += defect.area_mm2 is None

    def _add_photo(self, row: PhotoRow) -> None:
        photo = row.photo
        self.photos[self.report.element_name(photo.element)] += 1
        self.sources[photo.scale.source if photo.scale else None] += 1
        self.runs[photo.run] = self.report.inspection.run_of(photo), self.runs.get(photo.run, (None, 0))[1] + 1
        self.days.update([photo.taken[:10]] if photo.taken else [])
        self.warned += [row] if photo.warnings else []

    @property
    def defects(self) -> int:
        return sum(total.count for total in self.totals.values())

    @property
    def draft(self) -> bool:
        """Tell whether any listed defect has not been reviewed."""
        return self.statuses["unreviewed"] > 0

    @cached_property
    def unlinked(self) -> list[Surface]:
        return self.report.unlinked()

    def headline(self) -> list[tuple[str, str]]:
        """Return the few figures that open a report, as (name, value)."""
        units, listed = self.report.units, ("Defects", f"{self.defects:,}")
        reviewed = "Reviewed", f"{self.defects - self.statuses['unreviewed']:,} of {self.defects:,}"
        if surfaces := self.report.unrolled:
            length_m = sum(bay.end_m - bay.start_m for bay in self.bays)
            unseen = 1 - sum(one.width * seen_share(one) for one in surfaces) / sum(one.width for one in surfaces)
            damaged_mm2 = sum(sum(bay.areas_mm2.values()) for bay in self.bays)
            return [
                *([("Length surveyed", units["along"].text(length_m))] if length_m else []),
                ("Not seen", f"{units['percent'].figure(100 * unseen)}%"),
                listed,
                *([("Damaged area", units["area"].text(damaged_mm2))] if self.bays else []),
                reviewed,
            ]
        worst = range_text(*worst_state(group.state for group in self.totals))
        cracks_mm = sum(one.length_mm for group, one in self.totals.items() if class_of(group.label).repair == "seal")
        return [
            ("Photos", f"{self.photos.total():,}"),
            listed,
            ("Worst state", worst or ("not graded" if self.defects else "none")),
            *([("Crack length", units["length"].text(cracks_mm))] if cracks_mm else []),
            reviewed,
        ]


def worst_state(states: Iterable[State]) -> State:
    """Return the range of the worst among several states."""
    listed = list(states)
    low, high = (max(filter(None, (state[end] for state in listed)), default=None) for end in (0, 1))
    return low, high


def _citation(grade: Grade) -> str:
    citation, found, _ = grade.rule.rpartition("): ")
    return f"{citation})" if found else grade.rule

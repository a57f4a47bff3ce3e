"""What has changed since an earlier inspection: `changes/changes.json`, and the engineer's verdicts on it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from bridgeseg.files import write_atomic
from bridgeseg.records import Line, Point
from bridgeseg.store.edits import EDITS
from bridgeseg.store.register import Register
from bridgeseg.store.versions import encode, read_precious

FORMAT = 1
CHANGES = "changes"

Kind = Literal["grown", "new", "not comparable", "gone", "unchanged"]  # Worst first.
KINDS: tuple[Kind, ...] = ("grown", "new", "not comparable", "gone", "unchanged")


@dataclass(frozen=True)
class Sizes:
    """A defect's sizes at one time. The width is its largest."""

    length_mm: float | None = None
    width_mm: float | None = None
    area_mm2: float | None = None
    length_px: float | None = None
    width_px: float | None = None
    area_px: float | None = None


@dataclass(frozen=True)
class Observation:
    """One defect in one inspection of its history."""

    inspection: str  # Its title, or its folder's name.
    date: str | None
    sizes: Sizes
    change: Kind | None = None  # Since the one before.


@dataclass(frozen=True)
class Verdict:
    """The engineer confirms a change, or overrules it."""

    change: Kind
    reason: str = ""
    by: str = ""


@dataclass(frozen=True)
class Change:
    """One defect of either inspection.

    The sizes of the inspection that lists it (the later one, if both do) are its register's. The others follow from
    those by what the pixels show, so that two models' outlines of one unchanged crack do not read as a change.
    """

    defect_id: str
    label: str
    found: Kind  # What the photos show.
    reason: str = ""
    listed: Literal["both", "now", "before"] = "both"
    before_ids: tuple[str, ...] = ()  # Several where they have become one.
    element: str | None = None
    before: Sizes = Sizes()
    after: Sizes = Sizes()
    # After over before, on the ground that both inspections saw. They need no scale.
    length_ratio: float | None = None
    width_ratio: float | None = None
    area_ratio: float | None = None
    surface: str | None = None  # Of the later inspection. None where that did not see the place.
    place: Point | None = None  # On that surface.
    marks: tuple[Line, ...] = ()  # On that surface: the stretches or the rims of what is new, wider or gone.
    photo: str | None = None  # The photo that shows it best, of the inspection that lists it.
    has_pictures: bool = False
    rejected_before: bool = False  # Suggestions from last time's review.
    note_before: str = ""
    state_before: int | None = None
    history: tuple[Observation, ...] = ()  # Oldest first, ending with this inspection.
    verdict: Verdict | None = None

    @property
    def change(self) -> Kind:
        """The engineer's verdict, or else what the photos show."""
        return self.verdict.change if self.verdict else self.found

    def per_year(self, size: Literal["length_mm", "width_mm", "area_mm2"], years: float | None) -> float | None:
        """Return how fast a defect that is new or has grown did so, where the dates and a scale are known."""
        before, after = getattr(self.before, size), getattr(self.after, size)
        if self.change not in ("new", "grown") or not years or before is None or after is None:
            return None
        return (after - before) / years


@dataclass(frozen=True)
class InspectionComparison:
    before_title: str
    before_folder: str  # Reports do not print it.
    before_identity: str  # A digest of its photos, so that verdicts on one comparison do not pass to another.
    before_date: str | None = None
    after_date: str | None = None
    years: float | None = None
    changes: tuple[Change, ...] = ()  # Worst first.
    notes: tuple[str, ...] = ()
    format: int = FORMAT

    @property
    def to_photograph_again(self) -> list[Change]:
        """The defects that could not be judged. Each has its reason, and the photo to repeat."""
        return [one for one in self.changes if one.change == "not comparable"]


@dataclass(frozen=True)
class Verdicts:
    by_comparison: dict[str, dict[str, Verdict]] = field(default_factory=dict)  # By `before_identity`, then by id.
    format: int = FORMAT


def picture_paths(folder: Path, defect_id: str) -> tuple[Path, Path, Path]:
    """Return the JPEGs of a change: before and after, aligned and of one size, and after with the change marked."""
    before, after, marked = (
        folder / CHANGES / f"{Path(defect_id).name}.{part}.jpg" for part in ("before", "after", "marked")
    )
    return before, after, marked


def save_comparison(folder: Path, comparison: InspectionComparison) -> None:
    write_atomic(folder / CHANGES / "changes.json", encode(comparison), durable=True)


def read_comparison(register: Register) -> InspectionComparison | None:
    """Return the stored comparison as the register and the engineer's verdicts have it now, if there is one."""
    folder = register.inspection.folder
    stored = read_precious(
        folder / CHANGES / "changes.json", InspectionComparison, "and run bridgeseg changes again", FORMAT
    )
    if stored is None:
        return None
    listed = {one.id: one for one in register.defects(shapes=False) if one.sightings}
    known = {one.defect_id for one in stored.changes}
    changes = [one for one in stored.changes if one.listed == "before" or one.defect_id in listed]
    for id, one in listed.items():
        if id not in known:
            reason = "It was listed after the comparison. Compare again."
            late = Change(id, one.defect.label, "not comparable", reason, "now", element=one.element)
            changes.append(replace(late, surface=one.surface, photo=one.photos[0]))
    verdicts = read_verdicts(folder).by_comparison.get(stored.before_identity, {})
    changes = [replace(one, verdict=verdicts.get(one.defect_id)) for one in changes]
    return replace(stored, changes=tuple(sorted(changes, key=lambda one: KINDS.index(one.change))))


def verdicts_path(folder: Path) -> Path:
    return folder / EDITS / "verdicts.json"


def read_verdicts(folder: Path) -> Verdicts:
    return read_precious(verdicts_path(folder), Verdicts, "to judge the changes anew", FORMAT) or Verdicts()


def save_verdict(folder: Path, comparison: InspectionComparison, defect_id: str, verdict: Verdict | None) -> None:
    """Confirm or overrule one change, or with None take that back. Call with `edits_lock` held."""
    every = read_verdicts(folder).by_comparison
    own = every.get(comparison.before_identity, {}) | {defect_id: verdict}
    every[comparison.before_identity] = {id: one for id, one in own.items() if one}
    write_atomic(verdicts_path(folder), encode(Verdicts(every)), durable=True)

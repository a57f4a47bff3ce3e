"""A reviewer's work: `edits/<photo>.json`, kept apart from the model's output and laid over it on reading.

Each decision holds the whole defect that was judged, so it means the same after another model has found other
defects with other ids. `carry_over` then works out once which of the new findings were judged already.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from filelock import FileLock

from bridgeseg.errors import InputError
from bridgeseg.files import write_atomic
from bridgeseg.records import Defect, Grade, Line, Photo, Polygon, Scale
from bridgeseg.store.record import FORMAT, DamagedError, decode_versioned

if TYPE_CHECKING:
    from bridgeseg.media.pixels import Pixels

EDITS = "edits"

Grader = Callable[[Defect, Photo], Grade | None]


@dataclass(frozen=True)
class Finding:
    """What the model said, before the reviewer changed its class or its outline."""

    label: str
    outline: tuple[Polygon, ...]


@dataclass(frozen=True)
class Decision:
    """A defect as the reviewer left it. It stands in for the model's defect of the same id."""

    defect: Defect
    original: Finding | None = None
    line: Line = ()  # The points that were clicked, where it was drawn as a line.


@dataclass(frozen=True)
class Edits:
    """Everything that was done to one photo."""

    format: int
    width: int
    height: int
    taken: str | None
    findings: int  # Checksum of the model's defects that the ids here refer to.
    decisions: tuple[Decision, ...] = ()
    superseded: tuple[int, ...] = ()  # Further defects of the model's that the decisions cover.
    scale: Scale | None = None
    complete: tuple[str, ...] = ()  # The classes of which, the reviewer says, nothing is missing here.
    spacings_px: dict[int, float | None] = field(default_factory=dict)  # By id, among the cracks that now stand.

    def fits(self, photo: Photo) -> bool:
        """Tell whether these edits were made on this picture, and not on another that had its name."""
        same_time = self.taken == photo.taken or None in (self.taken, photo.taken)
        return (self.width, self.height) == (photo.width, photo.height) and same_time


def edits_path(folder: Path, name: str) -> Path:
    return folder / EDITS / f"{name}.json"


def edits_lock(folder: Path) -> FileLock:
    """Return the lock to hold from reading a photo's edits to writing them; one thread may take it twice."""
    (folder / EDITS).mkdir(exist_ok=True)
    return FileLock(folder / EDITS / ".lock", is_singleton=True)


def checksum(defects: tuple[Defect, ...]) -> int:
    """Return a number that changes when the defects' ids, classes or places do, but not with their scale."""
    facts = [(one.id, one.label, *map(int, one.box), round(one.area_px)) for one in defects]
    return zlib.crc32(msgspec.json.encode(facts))


def no_edits(photo: Photo) -> Edits:
    return Edits(FORMAT, photo.width, photo.height, photo.taken, checksum(photo.defects))


def read_edits(folder: Path, name: str, kind: type[Edits] = Edits) -> Edits | None:
    """Return a photo's edits as they were saved, or None if nobody has touched it."""
    path = edits_path(folder, name)
    try:
        return decode_versioned(path, path.read_bytes(), kind)
    except FileNotFoundError:
        return None
    except DamagedError:
        raise InputError(f"{path}: damaged. Restore it from a copy, or delete it to review that photo anew.") from None


def write_edits(folder: Path, name: str, edits: Edits) -> None:
    write_atomic(edits_path(folder, name), msgspec.json.encode(edits), durable=True)


def current_edits(folder: Path, photo: Photo, pixels: Callable[[], "Pixels"]) -> Edits | None:
    """Return the edits of `photo` (the model's output), carried over first if its findings have changed."""
    edits = read_edits(folder, photo.name)
    if edits is None or not edits.fits(photo) or edits.findings == checksum(photo.defects):
        return edits
    from bridgeseg.store.carry_over import carry_over

    carried = with_spacings(photo, carry_over(edits, photo, pixels))
    # Saving only spares the next reader the same work, so a folder that is read-only still opens.
    with suppress(OSError), edits_lock(folder):
        if read_edits(folder, photo.name) == edits:
            write_edits(folder, photo.name, carried)
    return carried


def defects_of(photo: Photo, edits: Edits) -> dict[int, Defect]:
    """Map each id to the decision on it, or else to the model's defect."""
    found = {defect.id: defect for defect in photo.defects if defect.id not in edits.superseded}
    return dict(sorted((found | {decision.defect.id: decision.defect for decision in edits.decisions}).items()))


def with_spacings(photo: Photo, edits: Edits, earlier: Edits | None = None) -> Edits:
    """Space the cracks anew: one that is rejected or drawn changes its neighbours' spacing, and so their grade."""
    from bridgeseg.measuring import respaced

    def lines(state: Edits) -> list[Defect]:
        return [one for one in defects_of(photo, state).values() if one.centreline and one.status != "rejected"]

    now = lines(edits)
    if earlier and [(one.label, one.centreline) for one in lines(earlier)] == [
        (one.label, one.centreline) for one in now
    ]:
        return edits
    return replace(edits, spacings_px={one.id: one.spacing_px for one in respaced(now)})


def lay_over(photo: Photo, edits: Edits, grade: Grader) -> Photo:
    """Return the model's `photo` as the reviewer left it, rejected defects included, in order of id."""
    from bridgeseg.measuring import with_scale

    reviewed = replace(photo, scale=edits.scale or photo.scale)
    decided = {decision.defect.id for decision in edits.decisions}

    def current(defect: Defect) -> Defect:
        spacing = edits.spacings_px.get(defect.id, defect.spacing_px)
        if not (edits.scale or defect.id in decided or spacing != defect.spacing_px):
            return defect
        # Sized and graded on every reading: a later `inspect` may have brought another scale or other rules.
        sized = with_scale(replace(defect, spacing_px=spacing), reviewed.scale)
        return replace(sized, grade=grade(sized, reviewed))

    return replace(reviewed, defects=tuple(map(current, defects_of(photo, edits).values())))


def apply_edits(folder: Path, photo: Photo, grade: Grader, pixels: Callable[[], "Pixels"]) -> Photo:
    """Return the model's `photo` with its edits, if it has any; rejected defects stay, marked as such.

    `pixels` is called only on the first reading after the findings changed, to measure what was not yet judged.
    """
    edits = current_edits(folder, photo, pixels)
    if edits is None:
        return photo
    if not edits.fits(photo):
        return replace(photo, notes=(*photo.notes, "Its review was of another photo with this name, and is not used."))
    return lay_over(photo, edits, grade)

"""What every format's writer is given."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath

from bridgeseg.grading import severity
from bridgeseg.records import Photo
from bridgeseg.report.columns import Row
from bridgeseg.report.sheath import Sheath
from bridgeseg.report.units import Units
from bridgeseg.store import Inspection


@dataclass(frozen=True)
class Job:
    """An inspection, and the choices for one report of it."""

    inspection: Inspection
    sheath: Sheath | None
    units: Units
    title: str
    no_overlap: bool  # No defect is in two photos, so quantities may be added up.
    standalone: bool
    notify: Callable[[str], None]
    progress: Callable[[float, float], None]

    def photos(self, *, shapes: bool = True, profiles: bool = False, rejected: bool = False) -> Iterator[Photo]:
        """Yield each photo as reviewed, and move the progress bar."""
        names = self.inspection.names()
        for done, name in enumerate(names):
            self.progress(done, len(names))
            yield self.inspection.photo(name, shapes=shapes, profiles=profiles, rejected=rejected)

    def failures(self) -> list[str]:
        """List each input that failed with its cause, by the end of its path: the rest is the author's own business."""
        failures = self.inspection.failures.items()
        return [line.replace(path, "/".join(PurePath(path).parts[-2:]), 1) for path, line in failures]

    def worst(self, count: int) -> list[Row]:
        """List the `count` worst defects of the whole inspection, worst first and without their shapes."""
        return heapq.nlargest(count, rows_of(self.photos(shapes=False)), key=lambda row: severity(row.defect))


def rows_of(photos: Iterable[Photo]) -> Iterator[Row]:
    """Yield a row for each defect. Its photo is bare, so keeping one row does not keep its neighbours."""
    for photo in photos:
        bare = replace(photo, defects=())
        yield from (Row(bare, defect) for defect in photo.defects)


def without_rejected(photo: Photo) -> Photo:
    return replace(photo, defects=tuple(defect for defect in photo.defects if defect.status != "rejected"))

"""One of the two inspections that are compared. Nothing here writes to it."""

import math
from collections import OrderedDict
from contextlib import ExitStack, suppress
from datetime import date
from functools import cached_property, lru_cache

from bridgeseg.errors import InputError
from bridgeseg.media.pixels import Pixels
from bridgeseg.placing import View, describe
from bridgeseg.records import Defect, Photo
from bridgeseg.store import Inspection
from bridgeseg.store.pictures import Canvas
from bridgeseg.store.staleness import digest_of, stamp_of
from bridgeseg.surfaces import PhysicalDefect, Placement, Sighting

MAX_SIDE_PX = 2500  # A larger photo's single pixels hold more noise than detail, so it is compared reduced.
OPEN_MEGAPIXELS = 160  # Of decoded photos that are kept for the next defect.


class Visit:
    """An inspection with its defects and photos at hand. Close it when done. For one thread at a time."""

    def __init__(self, inspection: Inspection) -> None:
        self.inspection, self.register = inspection, inspection.register()
        self.heads = {head.name: head for head in inspection.heads()}
        self.placements = {one.photo: one for surface in self.register.surfaces for one in surface.placements}
        every = self.register.defects(shapes=False, rejected=True)
        self.defects = [defect for defect in every if defect.sightings]
        self.defect_of = {sighting: defect for defect in self.defects for sighting in defect.sightings}
        self.photo = lru_cache(maxsize=16)(self._read)
        self._open: OrderedDict[str, tuple[Pixels, ExitStack]] = OrderedDict()
        self._views: dict[str, View] = {}

    @property
    def title(self) -> str:
        return self.inspection.presentation.title or self.inspection.folder.name

    @cached_property
    def date(self) -> date | None:
        """The structure file's date, or else the middle one of the photos' if most of them have one."""
        with suppress(ValueError):
            return date.fromisoformat(str(self.inspection.presentation.structure.date))
        days = sorted(head.taken[:10] for head in self.heads.values() if head.taken)
        with suppress(ValueError):
            return date.fromisoformat(days[len(days) // 2]) if 2 * len(days) > len(self.heads) else None
        return None

    @property
    def iso_date(self) -> str | None:
        return self.date.isoformat() if self.date else None

    @cached_property
    def available(self) -> list[str]:
        """The photos whose files are still those that were inspected."""
        return [name for name in self.heads if self._is_available(name)]

    def listed(self) -> list[PhysicalDefect]:
        return [defect for defect in self.defects if defect.defect.status != "rejected"]

    def sighting(self, sighting: Sighting) -> Defect:
        """Return a sighting with its shapes."""
        return next(defect for defect in self.photo(sighting.photo).defects if defect.id == sighting.id)

    def placement(self, name: str) -> Placement:
        return self.placements[name]

    def least_step_px(self, name: str) -> float:
        """Return the size, in a photo's pixels, of the finest detail that is compared."""
        return max(1, math.sqrt(self.heads[name].width * self.heads[name].height) / MAX_SIDE_PX)

    def pixels(self, name: str) -> Pixels:
        """Return a photo's pixels, which stay valid until a few more photos have been opened."""
        if name not in self._open:
            files = ExitStack()
            self._open[name] = files.enter_context(self.inspection.pixels(self.photo(name))), files
        self._open.move_to_end(name)
        while len(self._open) > 1 and self._open_megapixels() > OPEN_MEGAPIXELS:
            self._open.popitem(last=False)[1][1].close()
        return self._open[name][0]

    def view(self, name: str) -> View:
        """Return the features by which a photo is placed: the stored ones, or else new ones that are not stored."""
        if name not in self._views:
            with suppress(FileNotFoundError, InputError):
                return View.from_bytes(self.inspection.view_path(self.heads[name].identity).read_bytes())
            photo = self.photo(name)
            self._views[name] = describe(Canvas(self.pixels(name)).reduced, (photo.width, photo.height), photo.lens)
        return self._views[name]

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1][1].close()

    def _read(self, name: str) -> Photo:
        return self.inspection.photo(name, rejected=True, doubtful=True)

    def _open_megapixels(self) -> float:
        return sum(pixels.shape[0] * pixels.shape[1] for pixels, _ in self._open.values()) / 1e6

    def _is_available(self, name: str) -> bool:
        head = self.heads[name]
        path, origin = self.inspection.folder / head.source, head.origin
        try:
            stamp = stamp_of(path)
            made_here = head.time_s is not None or not origin.digest
            return made_here or stamp == origin.stamp or digest_of(path) == origin.digest
        except OSError:
            return False

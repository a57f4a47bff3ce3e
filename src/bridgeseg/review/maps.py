"""A surface's map as deep-zoom tiles, stitched on demand from its photos. Nothing is written to disk."""

import threading
from collections.abc import Callable
from functools import lru_cache

from bridgeseg.errors import InputError
from bridgeseg.media.pixels import Pixels, shrink_factor
from bridgeseg.records import Rgb
from bridgeseg.review.pictures import TILE_PX, TiledPhoto, tile_box
from bridgeseg.store import Inspection
from bridgeseg.store.pictures import encode_jpeg
from bridgeseg.surfaces import Placement, Surface

_SMALL_PX = 640  # Each photo is kept at this size or up to half of it, for the coarse tiles that show them all.
_HALFWAY = 2  # A tile between shows more photos than are kept whole.


class TiledMap:
    def __init__(self, inspection: Inspection, surface: Surface, picture: Callable[[str], TiledPhoto]) -> None:
        self._inspection, self.surface, self._picture = inspection, surface, picture
        self._lock = threading.Lock()  # One tile at a time: neighbours need the same photos, and memory is bounded.
        self._small = lru_cache(maxsize=500)(self._reduced)
        self._halfway = lru_cache(maxsize=16)(self._reduced)
        self._gains: dict | None = None

    def tile(self, halvings: int, column: int, row: int) -> bytes:
        from bridgeseg.mapping import exposures, stitch

        left, top, right, bottom = box = tile_box(self.surface.width, self.surface.height, halvings, column, row)
        side = min(TILE_PX, -(-max(right - left, bottom - top) >> halvings))
        with self._lock:
            self._gains = self._gains or exposures(self.surface, self._pixels)
            return encode_jpeg(stitch(self.surface, self._pixels, box, side, self._gains), quality=90)

    def _pixels(self, placement: Placement, zoom: float) -> Pixels | None:
        factor = shrink_factor(max(placement.width, placement.height), _SMALL_PX)
        if zoom * factor <= 1:
            return self._small(placement.photo, factor)
        if zoom <= 1 / _HALFWAY:
            return self._halfway(placement.photo, _HALFWAY)
        try:
            return self._picture(placement.photo).pixels()
        except InputError:  # The map is still of use without a photo that has gone.
            return None

    def _reduced(self, name: str, factor: int) -> Rgb | None:
        from bridgeseg.report.stitched import reduced_source

        return reduced_source(self._inspection, self._inspection.photo(name, shapes=False, edits=False), 1 / factor)

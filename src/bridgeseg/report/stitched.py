"""The stitched picture of each surface. It is kept in the inspection folder, named by what it was made from."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import simplejpeg

from bridgeseg.errors import InputError
from bridgeseg.files import write_atomic
from bridgeseg.mapping import PictureOf, exposures, needed_zoom, stitch
from bridgeseg.media.photo import open_image, orientation_of, upright
from bridgeseg.media.pixels import shrink
from bridgeseg.records import Box, Photo, Rgb
from bridgeseg.report.pictures import reduced
from bridgeseg.store import Inspection
from bridgeseg.store.pictures import encode_jpeg
from bridgeseg.store.staleness import digest
from bridgeseg.surfaces import Placement, Surface

FOLDER = "maps"
_VERSION = 1  # Of the stitching: a picture of another version is made again.
_TILE_PX = 3072
_PIXELS_PER_PHOTO, _LEAST_PIXELS, _MOST_PIXELS = 1.5e6, 6e6, 48e6  # Of a stitched picture.
_JPEG_QUALITY = 80
_PHOTOS_IN_MEMORY = 8
_MOST_JPEG_REDUCTION = 8


def stitch_map(inspection: Inspection, surface: Surface, scratch: Path | None = None) -> list[tuple[Path, Box]]:
    """Return the tiles of a surface's picture, each with its box, and make them if they are not stored.

    New ones are stored in the inspection, unless a `scratch` folder is given. A surface with axes or with one photo
    needs none. Safe on threads, for different surfaces.
    """
    if surface.axes or len(surface.placements) == 1:
        return []
    photos = {one.photo: inspection.photo(one.photo, shapes=False, edits=False) for one in surface.placements}
    made_from = [(photos[one.photo].identity or one.photo, replace(one, photo="")) for one in surface.placements]
    stem = f"stitched-{digest(_VERSION, surface.width, surface.height, made_from)}"
    pixels = min(max(_PIXELS_PER_PHOTO * len(photos), _LEAST_PIXELS), _MOST_PIXELS)
    zoom = min(math.sqrt(pixels / surface.width / surface.height), 1)
    boxes = _tile_boxes(surface.width, surface.height, _TILE_PX / zoom)
    paths = [inspection.folder / FOLDER / f"{stem}-{place}.jpg" for place in range(len(boxes))]
    if all(map(Path.is_file, paths)):
        return list(zip(paths, boxes, strict=True))
    if not all(inspection.source_path(photo).is_file() for photo in photos.values()):
        # Overlays stand in for the photos that have been moved, and such a picture is never taken for the real one.
        paths = [path.with_stem(f"{path.stem}-overlays") for path in paths]
    tiles = [(scratch / path.name if scratch else path, box) for path, box in zip(paths, boxes, strict=True)]
    picture_of = _picture_reader(inspection, photos, zoom)
    gains = exposures(surface, picture_of)
    for path, box in tiles:
        max_px = math.ceil(zoom * max(box[2] - box[0], box[3] - box[1]))
        write_atomic(path, encode_jpeg(stitch(surface, picture_of, box, max_px, gains), _JPEG_QUALITY))
    return tiles


def forget_others(folder: Path, used: Iterable[Path]) -> None:
    """Delete the stored pictures that no map uses any more."""
    for path in set((folder / FOLDER).glob("stitched-*.jpg")).difference(used):
        with suppress(OSError):
            path.unlink()


def reduced_source(inspection: Inspection, photo: Photo, zoom: float) -> Rgb | None:
    """Return the upright photo at no less than `zoom` of its size; None if it has gone, or is another now."""
    path, factor = inspection.source_path(photo), _reduction(zoom)
    with suppress(InputError):
        with open_image(path) as image:
            if sorted(image.size) != sorted((photo.width, photo.height)):
                return None
            if image.format in ("JPEG", "MPO") and image.mode == "RGB":  # Which decodes quickly to a smaller size.
                width, height = (side // min(factor, _MOST_JPEG_REDUCTION) for side in image.size)
                with suppress(ValueError, OSError):  # An odd file is left to the full reader.
                    small = simplejpeg.decode_jpeg(
                        path.read_bytes(), fastdct=True, fastupsample=True, min_width=width, min_height=height
                    )
                    return upright(small, orientation_of(image))
        with inspection.pixels(photo) as pixels:
            return shrink(pixels, (0, 0, photo.width, photo.height), factor)
    return None


def _reduction(zoom: float) -> int:
    """Return the largest power of two by which a photo may be reduced. Other ratios are far slower."""
    return 2 ** max(math.floor(-math.log2(zoom)), 0)


def _picture_reader(inspection: Inspection, photos: dict[str, Photo], map_zoom: float) -> PictureOf:
    source = lru_cache(_PHOTOS_IN_MEMORY)(lambda name, zoom: reduced_source(inspection, photos[name], zoom))

    def picture_of(placement: Placement, zoom: float) -> Rgb | None:
        if len(photos) <= _PHOTOS_IN_MEMORY:  # One decoding then serves for its exposure and for every tile.
            zoom = needed_zoom(placement, map_zoom)
        rgb = source(placement.photo, 1 / _reduction(zoom))
        if rgb is not None:
            return rgb
        side = math.ceil(zoom * max(placement.width, placement.height))
        overlay = reduced(inspection.overlay_path(placement.photo), (side, side))
        return None if overlay is None else np.asarray(overlay)

    return picture_of


def _tile_boxes(width: int, height: int, at_most: float) -> list[Box]:
    def spans(length: int) -> list[tuple[int, int]]:
        count = math.ceil(length / at_most)
        return list(pairwise(length * n // count for n in range(count + 1)))

    return [(left, top, right, bottom) for (top, bottom), (left, right) in product(spans(height), spans(width))]

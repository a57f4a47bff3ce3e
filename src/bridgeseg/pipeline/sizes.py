"""Measuring a photo's defects in bounded memory, however far one of them reaches."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bridgeseg.measuring import measure_regions, respaced, with_scale
from bridgeseg.measuring.shapes import array_of, diameter
from bridgeseg.media.pixels import Pixels
from bridgeseg.pipeline.windows import INTERIOR_PX, Pieces, as_one, mean_confidence
from bridgeseg.records import Box, Defect, Photo
from bridgeseg.store import Inspection

BATCH_MEGAPIXELS = 64  # Of defects' boxes, joined and measured together.


def measure_pieces(pixels: Pixels, found: list[Pieces]) -> list[Defect]:
    """Return one defect for each group of pieces, numbered from 1."""
    batches, defects = list(_batches(found)), list[Defect]()
    for batch in batches:
        if len(batch[0]) > 1 and _megapixels(batch[0]) > BATCH_MEGAPIXELS:
            defects.append(_measure_in_parts(pixels, batch[0]))
        else:
            defects += measure_regions(pixels, [as_one(pieces) for pieces in batch])
    if len(batches) > 1:
        defects = respaced([replace(defect, id=number) for number, defect in enumerate(defects, 1)])
    return defects


def sized(inspection: Inspection, photo: Photo) -> Photo:
    """Give a photo's defects their millimetres by its scale, and their grades by its run's rules."""
    defects = (with_scale(defect, photo.scale) for defect in photo.defects)
    return replace(photo, defects=tuple(replace(defect, grade=inspection.grade(defect, photo)) for defect in defects))


def _batches(found: list[Pieces]) -> Iterator[list[Pieces]]:
    batch: list[Pieces] = []
    megapixels = 0.0
    for pieces in found:
        needed = _megapixels(pieces) if len(pieces) > 1 else 0  # A lone piece is in memory already.
        if batch and megapixels + needed > BATCH_MEGAPIXELS:
            yield batch
            batch, megapixels = [], 0
        batch.append(pieces)
        megapixels += needed
    if batch:
        yield batch


def _measure_in_parts(pixels: Pixels, pieces: Pieces) -> Defect:
    """Measure a defect that spans a mosaic one square at a time, and add up the parts."""
    squares = defaultdict(list)
    for piece in pieces:
        squares[piece.y // INTERIOR_PX, piece.x // INTERIOR_PX].append(piece)
    parts = [measure_regions(pixels, [as_one(square)])[0] for square in squares.values()]
    lines = sorted((part for part in parts if part.width_px and part.length_px), key=lambda part: part.width_px or 0)
    typical = widest = max(parts, key=lambda part: part.area_px)
    if lines:
        along = np.cumsum([part.length_px or 0 for part in lines])
        typical = lines[np.searchsorted(along, along[-1] / 2)]
        widest = max(lines, key=lambda part: part.max_width_px or 0)
    outline = tuple(polygon for part in parts for polygon in part.outline)
    rim = np.concatenate([array_of(polygon[0]) for polygon in outline])
    return replace(
        typical,
        box=_box_of(pieces),
        outline=outline,
        area_px=sum(part.area_px for part in parts),
        confidence=mean_confidence(pieces),
        centreline=tuple(line for part in parts for line in part.centreline),
        length_px=round(sum(part.length_px or 0 for part in parts), 2) or None,
        max_width_px=widest.max_width_px,
        max_width_interval_px=widest.max_width_interval_px,
        max_width_at=widest.max_width_at,
        diameter_px=round(diameter(rim), 2),
    )


def _box_of(pieces: Pieces) -> Box:
    lefts, tops, rights, bottoms = zip(*(piece.box for piece in pieces), strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _megapixels(pieces: Pieces) -> float:
    left, top, right, bottom = _box_of(pieces)
    return (right - left) * (bottom - top) / 1e6

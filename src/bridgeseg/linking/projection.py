"""Putting one sighting on its surface: its shapes, and a line's widths stretch by stretch."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, islice

import numpy as np

from bridgeseg.geometry.lines import all_points, line_of
from bridgeseg.measuring.shapes import array_of, distances_along, interpolated
from bridgeseg.records import Box, Defect, Floats, Line, Point
from bridgeseg.surfaces import IDENTITY, Placement, Stretch

WIDTH_STEP = 1.15  # Neighbouring widths within this factor are one stretch.


def is_identity(placement: Placement) -> bool:
    """Tell whether the photo's pixels are the surface's."""
    return placement.lens is None and placement.homography == IDENTITY


def pixel_size(placement: Placement, point: Point | Floats) -> float:
    """Return how many surface pixels one of the photo's covers at a point, along its longer side."""
    here, right, below = placement.to_surface(np.add(point, [(0, 0), (1, 0), (0, 1)]))
    return float(np.linalg.norm([right - here, below - here], 2))


def centre_of(box: Box) -> Point:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def box_round(points: Floats) -> Box:
    (left, top), (right, bottom) = points.min(0), points.max(0)
    return math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)


def projected(defect: Defect, placement: Placement) -> Defect:
    """Return a sighting with its shapes on the surface. Its sizes stay as they were measured."""
    if is_identity(placement):
        return defect

    def moved(lines: Sequence[Line]) -> tuple[Line, ...]:
        points = iter(line_of(placement.to_surface(all_points(lines))))
        return tuple(tuple(islice(points, len(line))) for line in lines)

    left, top, right, bottom = defect.box
    return replace(
        defect,
        box=box_round(placement.to_surface([(left, top), (right, top), (right, bottom), (left, bottom)])),
        outline=tuple(map(moved, defect.outline)),
        centreline=moved(defect.centreline),
        max_width_at=defect.max_width_at and line_of(placement.to_surface([defect.max_width_at]))[0],
    )


def width_stretches(defect: Defect, placement: Placement) -> list[Stretch]:
    """Cut a sighting's centreline where its width changes, and return the pieces on the surface.

    Only the longest branch has a width profile; the others take the median.
    """
    if not defect.centreline:
        return []
    pieces = [(array_of(branch), defect.width_px) for branch in defect.centreline]
    if len(defect.width_profile_px) > 1:
        pieces[:1] = _by_width(pieces[0][0], np.array(defect.width_profile_px))
    unmoved = is_identity(placement)
    zoom = 1.0 if unmoved else pixel_size(placement, centre_of(defect.box))
    mm_per_px = defect.width_mm / defect.width_px if defect.width_mm and defect.width_px else None
    every = np.concatenate([points for points, _ in pieces])
    moved = line_of(every if unmoved else placement.to_surface(every))
    ends = accumulate(len(points) for points, _ in pieces)
    return [
        Stretch(
            moved[end - len(points) : end],
            placement.photo,
            width and round(width * zoom, 3),
            round(width * mm_per_px, 4) if width and mm_per_px else None,
        )
        for (points, width), end in zip(pieces, ends, strict=True)
    ]


def _by_width(branch: Floats, profile: Floats) -> list[tuple[Floats, float | None]]:
    """Cut a branch by its profile of (distance along it, width); each piece has the largest width within it."""
    along = distances_along(branch)
    distances, widths = profile.T
    cuts = np.concatenate([[0], np.minimum((distances[1:] + distances[:-1]) / 2, along[-1]), along[-1:]])
    steps = np.floor(np.log(np.maximum(widths, 1e-3)) / math.log(WIDTH_STEP))
    firsts = np.flatnonzero(np.diff(steps, prepend=np.inf))
    cuts = np.append(cuts[firsts], along[-1])
    ends, inner = interpolated(branch, along, cuts), np.searchsorted(along, cuts)
    return [
        (np.concatenate([ends[at : at + 1], branch[max(inner[at], 1) : inner[at + 1]], ends[at + 1 : at + 2]]), width)
        for at, width in enumerate(np.maximum.reduceat(widths, firsts).tolist())
        if cuts[at + 1] > cuts[at] or at == 0
    ]

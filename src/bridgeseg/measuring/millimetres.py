"""From pixels to millimetres, for a square-on view or through a lens and a homography."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bridgeseg.geometry import MAX_RECESSION, distorted, transformed, undistorted
from bridgeseg.measuring.shapes import array_of, diameter, ring_area
from bridgeseg.records import Defect, Floats, Scale


@dataclass(frozen=True)
class _Factors:
    """The mm in one pixel of each of a defect's sizes; for the area, mm2 in one pixel."""

    area: float
    diameter: float
    length: float
    width: float
    max_width: float


def with_scale(defect: Defect, scale: Scale | None) -> Defect:
    """Return the defect with its sizes in mm, or without any if there is no scale. Its grade is left as it is."""
    factors = _factors(defect, scale) if scale else None
    known = factors or _Factors(*[math.nan] * 5)

    def times(size: float | None, factor: float) -> float | None:
        return None if size is None or factors is None else float(f"{size * factor:.6g}")

    def interval(width: float | None, ends: tuple[float, float] | None, factor: float) -> tuple[float, float] | None:
        if width is None or ends is None or factors is None or scale is None:
            return None
        below, above = (math.hypot(end - width, width * scale.relative_error) for end in ends)
        return round(max(width - below, 0) * factor, 4), round((width + above) * factor, 4)

    return replace(
        defect,
        area_mm2=times(defect.area_px, known.area),
        diameter_mm=times(defect.diameter_px, known.diameter),
        length_mm=times(defect.length_px, known.length),
        width_mm=times(defect.width_px, known.width),
        max_width_mm=times(defect.max_width_px, known.max_width),
        spacing_mm=times(defect.spacing_px, known.width),
        width_interval_mm=interval(defect.width_px, defect.width_interval_px, known.width),
        max_width_interval_mm=interval(defect.max_width_px, defect.max_width_interval_px, known.max_width),
    )


def _factors(defect: Defect, scale: Scale) -> _Factors | None:
    if scale.homography is None and scale.lens is None:
        return _Factors(scale.mm_per_px**2, *[scale.mm_per_px] * 4)
    left, top, right, bottom = defect.box
    box = ((left, top), (right, top), (right, bottom), (left, bottom))
    rings = [[array_of(ring) for ring in polygon] for polygon in defect.outline or ((box,),)]
    rim = np.concatenate([polygon[0] for polygon in rings])
    areas = _pixel_areas(scale, rim)
    if not (areas.min() > 0 and areas.max() < (MAX_RECESSION * scale.mm_per_px) ** 2):
        return None  # Towards or beyond the horizon of the plane, or where the lens's model does not hold.

    def area(to: Callable[[Floats], Floats]) -> float:
        return sum(ring_area(to(ring)) * (-1 if i else 1) for own in rings for i, ring in enumerate(own))

    area_factor = area(partial(in_mm, scale)) / max(area(np.asarray), 1e-9)
    diameter_factor = diameter(in_mm(scale, rim)) / max(diameter(rim), 1e-9)
    segments = [np.stack([line[:-1], line[1:]], 1) for line in map(array_of, defect.centreline)]
    ends = np.concatenate([np.empty((0, 2, 2)), *segments])
    ends = ends[(ends[:, 0] != ends[:, 1]).any(1)]
    if not len(ends):
        return _Factors(area_factor, diameter_factor, *[math.sqrt(area_factor)] * 3)
    before, after = (np.hypot(*(pairs[:, 1] - pairs[:, 0]).T) for pairs in (ends, in_mm(scale, ends)))
    length_factor = float(after.sum() / before.sum())
    # Across a line, a pixel covers its area divided by what it covers along the line.
    across = _pixel_areas(scale, ends.mean(1)) * before / after
    width_factor = max_width_factor = float(np.average(across, weights=before))
    if defect.max_width_at and defect.width_px and defect.max_width_px:
        point, steps = np.array(defect.max_width_at), ends[:, 1] - ends[:, 0]
        shares = np.clip(((point - ends[:, 0]) * steps).sum(1) / before**2, 0, 1)
        nearest = np.hypot(*(ends[:, 0] + shares[:, None] * steps - point).T).argmin()
        there = float(_pixel_areas(scale, point) * before[nearest] / after[nearest])
        max_width_factor = max(there, width_factor * defect.width_px / defect.max_width_px)
    return _Factors(area_factor, diameter_factor, length_factor, width_factor, max_width_factor)


def in_mm(scale: Scale, points: Floats) -> Floats:
    """Return (..., 2) points of the photo in mm on the surface."""
    return transformed(_homography(scale), undistorted(scale.lens, points))


def _homography(scale: Scale) -> Floats:
    return np.reshape(scale.homography or np.diag([scale.mm_per_px, scale.mm_per_px, 1]), (3, 3))


def _pixel_areas(scale: Scale, points: Floats) -> Floats:
    """Return the mm2 that a pixel covers at each point; not positive beyond the horizon or the lens's model."""
    homography = _homography(scale)
    with np.errstate(all="ignore"):
        ideal = undistorted(scale.lens, points)
        depth = ideal @ homography[2, :2] + homography[2, 2]
        areas = abs(np.linalg.det(homography)) / np.where(depth == 0, -1, depth) ** 3
        if scale.lens is None:
            return areas
        seen = distorted(scale.lens, ideal)
        across, down = (distorted(scale.lens, ideal + step) - seen for step in np.eye(2))
        squeeze = across[..., 0] * down[..., 1] - across[..., 1] * down[..., 0]
        return np.where(np.abs(seen - points).max(-1) < 1, areas / squeeze, -1)

"""Giving a surface its pixels, and each photo its footprint there."""

import math
from collections.abc import Sequence

import numpy as np

from bridgeseg.geometry import MAX_RECESSION, transformed, undistorted
from bridgeseg.geometry.lines import line_of
from bridgeseg.placing.planes import clipped, corners_of, facing, jacobian, zoom_at, zooming
from bridgeseg.records import Floats, Lens, Photo, Scale
from bridgeseg.surfaces import Placement, Surface

MAX_ENLARGEMENT = 8  # A surface's pixels are at most this many times finer than its typical photo's.
_POINTS_ON_A_SIDE = 6  # Of a frame that a lens bends.

Arranged = tuple[Surface, dict[str, Scale]]


def own_scale(photo: Photo) -> Scale | None:
    """Return a photo's scale, unless that came from another photo."""
    return photo.scale if photo.scale and photo.scale.source != "linked" else None


def lens_of(photo: Photo) -> Lens | None:
    """Return the lens that a photo's points are undistorted by."""
    return photo.lens or (photo.scale.lens if photo.scale else None)


def scale_plane(photo: Photo, scale: Scale) -> tuple[Floats, Floats]:
    """Return a scale's homography to mm, not mirrored, and the point of the photo where it was taken."""
    place = undistorted(scale.lens, scale.marker).mean(0) if scale.marker else np.array([photo.width, photo.height]) / 2
    if scale.homography is None:
        return zooming(scale.mm_per_px, scale.mm_per_px), place
    to_mm = facing(np.reshape(scale.homography, (3, 3)), place)
    return zooming(1, np.sign(np.linalg.det(to_mm))) @ to_mm, place  # A map's y runs upwards.


def laid_out(
    photos: Sequence[Photo], to_plane: Sequence[Floats], known: Floats, anchor: int, errors: Floats
) -> tuple[tuple[Placement, ...], tuple[int, int], float]:
    """Give a plane pixels, upright as the anchor is. Return the placements, the size, and a pixel's side on it."""
    zooms = [zoom_at(homography, point) for homography, point in zip(to_plane, known, strict=True)]
    unit = max(min(zooms), float(np.median(zooms)) / MAX_ENLARGEMENT)
    (xx, xy), (yx, yy) = jacobian(to_plane[anchor], known[anchor])
    turn = math.atan2(yx - xy, xx + yy)  # Of the nearest rotation.
    cos, sin = math.cos(turn) / unit, math.sin(turn) / unit
    upright = [np.array([(cos, sin, 0), (-sin, cos, 0), (0, 0, 1)]) @ homography for homography in to_plane]
    rings = [_footprint(photo, homography) for photo, homography in zip(photos, upright, strict=True)]
    low, high = np.concatenate(rings).min(0), np.concatenate(rings).max(0)
    placements = tuple(
        Placement(
            photo.name,
            photo.width,
            photo.height,
            tuple((zooming(1, 1, -low) @ homography).ravel().tolist()),
            line_of(ring - low),
            round(float(error / unit), 2),
            lens_of(photo),
        )
        for photo, homography, ring, error in zip(photos, upright, rings, errors, strict=True)
    )
    width, height = np.ceil((high - low).round(2)).astype(int).tolist()
    return placements, (width, height), unit


def _footprint(photo: Photo, homography: Floats) -> Floats:
    """Return the ring round what a photo shows, through a homography that is `facing` its known ground."""
    least_depth = MAX_RECESSION ** (-2 / 3)  # A pixel's area goes with the cube of the depth.
    return transformed(homography, clipped(frame_of(photo), homography[2] - (0, 0, least_depth)))


def frame_of(photo: Photo) -> Floats:
    """Return the ring round a photo, in its undistorted pixels."""
    corners, lens = corners_of((photo.width, photo.height)), lens_of(photo)
    if lens is None:
        return corners
    return undistorted(
        lens, np.linspace(corners, np.roll(corners, -1, 0), _POINTS_ON_A_SIDE, endpoint=False, axis=1).reshape(-1, 2)
    )

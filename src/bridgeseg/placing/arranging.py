"""Grouping photos into surfaces, and giving each its place and its scale."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from bridgeseg.geometry.lines import line_of
from bridgeseg.placing.corners import on_one_plane
from bridgeseg.placing.layout import Arranged, frame_of, laid_out, lens_of, own_scale, scale_plane
from bridgeseg.placing.overlaps import Overlap
from bridgeseg.records import Photo
from bridgeseg.surfaces import Placement, Surface


def arrange(photos: Sequence[Photo], overlaps: Iterable[Overlap]) -> list[Arranged]:
    """Return the photos' surfaces, without ids, each with the scales that it gives to photos that have none.

    They are in the order of their first photos. Overlaps with other photos are ignored, and so is a scale that was
    itself carried.
    """
    order = {photo.name: at for at, photo in enumerate(photos)}
    by_pair = {
        frozenset((overlap.first, overlap.second)): overlap
        for overlap in sorted(overlaps, key=lambda overlap: (overlap.clicked, overlap.first, overlap.second))
        if overlap.first in order and overlap.second in order and overlap.first != overlap.second
    }
    arranged: list[Arranged] = []
    if by_pair:
        from bridgeseg.placing.groups import linked_surfaces  # SciPy is slow to import, and lone photos need none.

        arranged += linked_surfaces(photos, on_one_plane(photos, list(by_pair.values())))
    placed = {placement.photo for surface, _ in arranged for placement in surface.placements}
    arranged += [(_alone(photo), {}) for photo in photos if photo.name not in placed]
    return sorted(arranged, key=lambda own: order[own[0].placements[0].photo])


def _alone(photo: Photo) -> Surface:
    scale = own_scale(photo)
    if scale is None or scale.homography is None:
        placement = Placement(
            photo.name, photo.width, photo.height, footprint=line_of(frame_of(photo)), lens=lens_of(photo)
        )
        uniform = scale and replace(scale, marker=None, lens=None)
        return Surface("", photo.width, photo.height, (placement,), photo.element, uniform)
    to_mm, place = scale_plane(photo, scale)
    placements, (width, height), mm_per_px = laid_out([photo], [to_mm], place[None], 0, np.zeros(1))
    uniform = replace(scale, mm_per_px=mm_per_px, homography=None, marker=None, lens=None)
    return Surface("", width, height, placements, photo.element, uniform, square_on=True)

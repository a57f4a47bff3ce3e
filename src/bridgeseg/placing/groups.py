"""Turning groups of linked photos into surfaces."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bridgeseg.placing.adjusting import misses
from bridgeseg.placing.layout import Arranged, laid_out, lens_of, own_scale
from bridgeseg.placing.network import Network
from bridgeseg.placing.overlaps import Overlap, overlap_groups
from bridgeseg.placing.planes import facing, zoom_at
from bridgeseg.placing.poses import homographies_of
from bridgeseg.placing.solving import Solution, rough_poses, solve
from bridgeseg.records import Floats, Photo, Scale
from bridgeseg.surfaces import Surface


def linked_surfaces(photos: Sequence[Photo], overlaps: Sequence[Overlap]) -> Iterator[Arranged]:
    """Yield the surfaces of two photos or more, without the overlaps that contradict the rest."""
    networks = _networks(photos, overlaps)
    while networks:
        network = networks.pop()
        rough, contradicting = rough_poses(network)
        if contradicting.any():
            kept = [overlap for overlap, dropped in zip(network.overlaps, contradicting, strict=True) if not dropped]
            networks += _networks(network.photos, kept)
        else:
            yield _together(network, solve(network, rough))


def _networks(photos: Sequence[Photo], overlaps: Sequence[Overlap]) -> list[Network]:
    return [Network(members, links) for members, links in overlap_groups(photos, overlaps) if links]


def _together(network: Network, solution: Solution) -> Arranged:
    photos, ties = network.photos, network.ties
    known = _known_ground(network)
    homographies = homographies_of(solution.poses) @ np.linalg.inv(network.to_pixels)
    to_plane = [facing(homography, point) for homography, point in zip(homographies, known, strict=True)]
    zooms = np.array([zoom_at(homography, point) for homography, point in zip(to_plane, known, strict=True)])
    gaps = misses(solution.poses, ties) * (zooms * network.to_pixels[:, 0, 0])[ties.photos[:, 1]]
    errors = zooms / 2
    np.maximum.at(errors, ties.photos, 2 * gaps[:, None])
    placements, (width, height), unit = laid_out(photos, to_plane, known, solution.anchor, errors)
    elements = Counter(photo.element for photo in photos if photo.element)
    element = elements.most_common(1)[0][0] if elements else None
    surface = Surface("", width, height, placements, element, None, solution.square_on, solution.notes)
    if not solution.sources or (source := photos[solution.sources[0]].scale) is None:
        return surface, {}
    scales = {
        photo.name: Scale(
            float(zoom), "linked", round(float(error), 4), tuple(to_mm.ravel().tolist()), lens=lens_of(photo)
        )
        for photo, to_mm, zoom, error in zip(photos, to_plane, zooms, solution.scale_errors, strict=True)
        if own_scale(photo) is None
    }
    return replace(surface, scale=Scale(unit, source.source, round(float(np.median(solution.scale_errors)), 4))), scales


def _known_ground(network: Network) -> Floats:
    """Return a point of each photo that is surely on the surface: the middle of what it shares with others."""
    ties = network.ties
    owners, points = ties.photos[ties.overlap].T.ravel(), np.concatenate([ties.here, ties.there])
    middles = np.column_stack([np.bincount(owners, axis) for axis in points.T]) / np.bincount(owners)[:, None]
    return middles * network.to_pixels[:, :1, 0] + network.to_pixels[:, :2, 2]

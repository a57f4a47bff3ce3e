"""Turning groups of linked photos into surfaces."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bridgeseg.placing.adjusting import misses
from bridgeseg.placing.graph import OverlapGraph
from bridgeseg.placing.layout import Arranged, laid_out, lens_of, own_scale
from bridgeseg.placing.overlaps import Overlap, overlap_groups
from bridgeseg.placing.planes import facing, zoom_at
from bridgeseg.placing.poses import homographies_of
from bridgeseg.placing.solving import Solution, rough_poses, solve
from bridgeseg.records import Floats, Photo, Scale
from bridgeseg.surfaces import Surface


def linked_surfaces(photos: Sequence[Photo], overlaps: Sequence[Overlap]) -> Iterator[Arranged]:
    """Yield the surfaces of two photos or more, without the overlaps that contradict the rest."""
    graphs = _graphs(photos, overlaps)
    while graphs:
        graph = graphs.pop()
        rough, contradicting = rough_poses(graph)
        if contradicting.any():
            kept = [overlap for overlap, dropped in zip(graph.overlaps, contradicting, strict=True) if not dropped]
            graphs += _graphs(graph.photos, kept)
        else:
            yield _together(graph, solve(graph, rough))


def _graphs(photos: Sequence[Photo], overlaps: Sequence[Overlap]) -> list[OverlapGraph]:
    return [OverlapGraph(members, links) for members, links in overlap_groups(photos, overlaps) if links]


def _together(graph: OverlapGraph, solution: Solution) -> Arranged:
    photos, tie_points = graph.photos, graph.tie_points
    known = _known_ground(graph)
    homographies = homographies_of(solution.poses) @ np.linalg.inv(graph.to_pixels)
    to_plane = [facing(homography, point) for homography, point in zip(homographies, known, strict=True)]
    zooms = np.array([zoom_at(homography, point) for homography, point in zip(to_plane, known, strict=True)])
    gaps = misses(solution.poses, tie_points) * (zooms * graph.to_pixels[:, 0, 0])[tie_points.photos[:, 1]]
    errors = zooms / 2
    np.maximum.at(errors, tie_points.photos, 2 * gaps[:, None])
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


def _known_ground(graph: OverlapGraph) -> Floats:
    """Return a point of each photo that is surely on the surface: the middle of what it shares with others."""
    tie_points = graph.tie_points
    owners, points = (
        tie_points.photos[tie_points.overlap].T.ravel(),
        np.concatenate([tie_points.here, tie_points.there]),
    )
    middles = np.column_stack([np.bincount(owners, axis) for axis in points.T]) / np.bincount(owners)[:, None]
    return middles * graph.to_pixels[:, :1, 0] + graph.to_pixels[:, :2, 2]

"""A group of photos and their overlaps as a graph: which overlaps to trust, and where to start adjusting from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from bridgeseg.geometry import transformed
from bridgeseg.placing.adjusting import TiePoints
from bridgeseg.placing.overlaps import Overlap
from bridgeseg.placing.planes import to_pixels
from bridgeseg.records import Floats, Photo

CONTRADICTION = 0.04  # Of the way from a photo's centre to its corner: more than a bent lens or wall explains.
_INDEPENDENT_POINTS = 10  # Neighbouring points err together, so an overlap is worth no more than this many.
_LEAST_ERROR = 1e-4
_MOST_WITNESSES = 4
_STEPS_IN_A_STAGE = 12
_STEPS_IN_A_FIRST_STAGE, _FIRST_STAGES = 2, 3  # Short ones, while the tilt is open.
_ERRORS_ALLOWED = 4
_CLICKED, _BORNE_OUT, _UNCHECKED, _CONTRADICTED = range(4)  # What an overlap costs in the spanning tree.


@dataclass(frozen=True, eq=False)
class OverlapGraph:
    """Photos that are all linked, directly or through others."""

    photos: Sequence[Photo]
    overlaps: Sequence[Overlap]

    @cached_property
    def to_pixels(self) -> Floats:
        """Each photo's `to_pixels`, (N, 3, 3)."""
        return np.array([to_pixels(photo) for photo in self.photos])

    @cached_property
    def ends(self) -> NDArray[np.intp]:
        """Each overlap's first and second photo, (overlaps, 2)."""
        number = {photo.name: at for at, photo in enumerate(self.photos)}
        return np.array([(number[overlap.first], number[overlap.second]) for overlap in self.overlaps])

    @cached_property
    def tie_points(self) -> TiePoints:
        """The overlaps' points, in the adjustment's coordinates. Those of the spanning tree are trusted."""
        counts = np.array([len(points) for points in self._points])
        points = np.concatenate(self._points)
        errors = np.array([overlap.error_px for overlap in self.overlaps]) / self.to_pixels[self.ends[:, 1], 0, 0]
        errors = np.maximum(errors, _LEAST_ERROR) * np.sqrt(np.maximum(counts / _INDEPENDENT_POINTS, 1))
        trusted = (self._tree + self._tree.T)[tuple(self.ends.T)] > 0
        limits = np.where(trusted, np.inf, self._limits + _ERRORS_ALLOWED * errors)
        return TiePoints(
            self.ends, np.repeat(np.arange(len(counts)), counts), points[:, 0], points[:, 1], errors, limits
        )

    def steps_from(self, photos: Sequence[int]) -> Floats:
        """Return how many overlaps lie between each photo and the nearest of these."""
        return csgraph.dijkstra(self._adjacency(np.ones(len(self.overlaps))), False, photos, min_only=True)

    def middle(self) -> int:
        """Return a photo that is few overlaps away from all others."""
        from_end = self.steps_from([int(self.steps_from([0]).argmax())])
        return int(np.maximum(from_end, self.steps_from([int(from_end.argmax())])).argmin())

    def stages(self, start: int) -> Iterator[list[tuple[int, int]]]:
        """Yield every other photo with the one before it in the spanning tree, some steps from `start` at a time."""
        order, parents = csgraph.breadth_first_order(self._tree, start, directed=False)
        steps = csgraph.dijkstra(self._tree, False, start, unweighted=True)
        first_stages = np.minimum((steps - 1) // _STEPS_IN_A_FIRST_STAGE, _FIRST_STAGES)
        stages = first_stages + (steps - 1) // _STEPS_IN_A_STAGE
        for _, photos in groupby(order[1:].tolist(), stages.__getitem__):
            yield [(photo, int(parents[photo])) for photo in photos]

    @cached_property
    def _points(self) -> list[Floats]:
        """Each overlap's (N, 2, 2) points in its first and second photo."""
        radii, centres = self.to_pixels[:, :1, 0], self.to_pixels[:, :2, 2]
        return [
            (np.reshape(overlap.pairs, (-1, 2, 2)) - centres[ends]) / radii[ends]
            for overlap, ends in zip(self.overlaps, self.ends, strict=True)
        ]

    @cached_property
    def _limits(self) -> Floats:
        """The miss in each overlap's second photo that contradicts it; more, if that is a close-up of the first."""
        return CONTRADICTION * np.array(
            [max(own[:, 1].std(0).sum() / own[:, 0].std(0).sum(), 1) for own in self._points]
        )

    @cached_property
    def between(self) -> dict[tuple[int, int], Floats]:
        """The homography from each photo to each that it overlaps."""
        between = {}
        for (first, second), overlap in zip(self.ends.tolist(), self.overlaps, strict=True):
            between[first, second] = np.linalg.solve(self.to_pixels[second], overlap.matrix @ self.to_pixels[first])
            between[second, first] = np.linalg.inv(between[first, second])
        return between

    @cached_property
    def _tree(self) -> sparse.csr_array:
        """The spanning tree of a reviewer's overlaps, then those that third photos bear out, then the widest."""
        neighbours: list[set[int]] = [set() for _ in self.photos]
        for first, second in self.between:
            neighbours[first].add(second)
        costs = []
        for at, (first, second) in enumerate(self.ends.tolist()):
            points = self._points[at]
            thirds = sorted(neighbours[first] & neighbours[second])[:_MOST_WITNESSES]
            votes = [self._miss_through(first, third, second, points) < self._limits[at] for third in thirds]
            checked = _BORNE_OUT if any(votes) else _CONTRADICTED if votes else _UNCHECKED
            doubt = _CLICKED if self.overlaps[at].clicked else checked
            costs.append(doubt + 1 / (1 + len(points) * points.std(0).prod(1).min()))
        return csgraph.minimum_spanning_tree(self._adjacency(np.array(costs)))

    def _miss_through(self, first: int, third: int, second: int, points: Floats) -> float:
        """Return how far an overlap's points lie from where the way through a third photo puts them."""
        there = transformed(self.between[third, second] @ self.between[first, third], points[:, 0])
        return float(np.hypot(*(there - points[:, 1]).T).mean())

    def _adjacency(self, costs: Floats) -> sparse.csr_array:
        ends = self.ends.T.astype(np.int32)
        return sparse.csr_array((costs, tuple(ends)), shape=(len(self.photos),) * 2)

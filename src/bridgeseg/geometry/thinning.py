"""Thinning many regions at once, at a cost that follows their area and not their boxes.

scikit-image is slower on large photos, and slow to import; benchmarks/thinning.py compares the two.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bridgeseg.records import Floats, Ints, Mask, Region

NEIGHBOURS = ((0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1))  # (x, y), clockwise from north.
PEELED, INNER, EXPOSED = 1, 2, 3  # States of a region's pixel; the second bit says that it is still standing.


@dataclass(frozen=True)
class Skeleton:
    """Lines one pixel wide through the middle of regions."""

    points: Floats  # (N, 2) pixel centres in the photo.
    region: Ints  # (N,)
    radius: Floats  # (N,) roughly the distance to the region's edge.
    links: Ints  # (M, 2) pairs of touching points.


class PackedMasks:
    """The regions' boxes, each with an empty rim, end to end in one array of which only their pixels are touched."""

    def __init__(self, regions: Sequence[Region]) -> None:
        self.corner = np.array([(region.x - 1, region.y - 1) for region in regions])
        self.size = np.array([region.mask.shape[::-1] for region in regions]) + 2
        self.start = np.concatenate([[0], np.cumsum(self.size.prod(1))])
        self.cells = np.zeros(self.start[-1], np.uint8)
        places = []
        for region, start in zip(regions, self.start.tolist(), strict=False):
            width, flat = region.mask.shape[1], np.flatnonzero(region.mask)
            places.append(flat + 2 * (flat // width) + (start + width + 3))
        self._places = np.concatenate(places)
        self._strides = np.repeat(self.size[:, 0], [len(flat) for flat in places])
        self.cells[self._places] = INNER

    def holds(self, region: Ints, points: Floats, steps: Floats, multiples: Floats) -> NDArray[np.bool_]:
        """Return (K, N): whether each of (N, 2) points, moved by K multiples of its step, lies in its (N,) region."""
        in_box, size = (points - self.corner[region]).T.astype(np.float32), self.size[region].T.astype(np.int32)
        x, y = in_box[:, None] + multiples.astype(np.float32)[:, None] * steps.T.astype(np.float32, order="C")[:, None]
        x, y = (np.minimum(np.maximum(at.astype(np.int32), 0), side - 1) for at, side in zip((x, y), size, strict=True))
        return self.cells.take(y * self.size[region, 0] + x + self.start[region]) > 0

    def thin(self) -> Skeleton:
        """Peel the regions by Guo and Hall's (1989) two alternating rules, looking only at exposed pixels."""
        (exposed,) = (self._neighbourhoods(self._places, self._strides) != 255).nonzero()
        places, strides = self._places[exposed], self._strides[exposed]
        self.cells[places] = EXPOSED
        since = np.zeros(len(places), np.int32)  # The turn on which each was exposed.
        turn = idle = 0
        while idle < 2:
            removable = _removable(turn % 2).take(self._neighbourhoods(places, strides))
            (peel,), (keep,) = removable.nonzero(), (~removable).nonzero()
            turn, idle = turn + 1, 0 if len(peel) else idle + 1
            if len(peel):
                new_places, new_strides = self._peel(places[peel], strides[peel])
                places = np.concatenate([places[keep], new_places])
                strides = np.concatenate([strides[keep], new_strides])
                since = np.concatenate([since[keep], np.full(len(new_places), turn, np.int32)])
        order = np.argsort(places)
        places, strides = places[order], strides[order]
        region = np.searchsorted(self.start, places, side="right") - 1
        y, x = np.divmod(places - self.start[region], strides)
        points = np.column_stack([x, y]) + self.corner[region] + 0.5
        return Skeleton(points, region, since[order] / 2 + 1, self._links(places, strides))

    def _neighbourhoods(self, places: Ints, strides: Ints) -> NDArray[np.uint8]:
        """Return one bit for each neighbour that is still standing."""
        left_of = _left_neighbours(places, strides)
        codes = np.zeros(len(places), np.uint8)
        for x, y in reversed(NEIGHBOURS):
            codes += codes  # Shifts the bits up.
            codes += (self.cells[x + 1 :].take(left_of[y]) >= INNER).view(np.uint8)
        return codes

    def _peel(self, places: Ints, strides: Ints) -> tuple[Ints, Ints]:
        """Remove these pixels and return those that this exposes."""
        self.cells[places] = PEELED
        left_of = _left_neighbours(places, strides)
        new_places, new_strides = [], []
        for x, y in NEIGHBOURS:
            (inner,) = (self.cells[x + 1 :].take(left_of[y]) == INNER).nonzero()
            new_places.append(left_of[y][inner] + (x + 1))
            new_strides.append(strides[inner])
            self.cells[new_places[-1]] = EXPOSED
        return np.concatenate(new_places), np.concatenate(new_strides)

    def _links(self, places: Ints, strides: Ints) -> Ints:
        """Link touching pixels, but not across a corner where a path leads round it."""
        codes = self._neighbourhoods(places, strides)
        east, south_east, south, south_west, west = (codes & (1 << bit) > 0 for bit in range(2, 7))
        links = []
        for linked, step in (
            (east, 1),
            (south, strides),
            (south_east & ~south & ~east, strides + 1),
            (south_west & ~south & ~west, strides - 1),
        ):
            ends = (places + step)[linked]
            found = np.minimum(np.searchsorted(places, ends), len(places) - 1)
            links.append(np.column_stack([np.flatnonzero(linked), found])[places[found] == ends])
        return np.concatenate(links)


def _left_neighbours(places: Ints, strides: Ints) -> dict[int, Ints]:
    """Return the places of the three neighbours on the left, by their row: above, level and below."""
    left = places - 1
    return {-1: left - strides, 0: left, 1: left + strides}


def skeleton_of(mask: Mask) -> Mask:
    """Return an (H, W) mask thinned to lines one pixel wide, with the same parts and holes."""
    lines = np.zeros(mask.shape, bool)
    if mask.size:
        x, y = PackedMasks([Region("", 0, 0, mask)]).thin().points.astype(np.int64).T
        lines[y, x] = True
    return lines


@cache
def _removable(rule: int) -> NDArray[np.bool_]:
    """Return, for each of the 256 neighbourhoods, whether the pixel can go without breaking or shortening a line."""
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0, bitorder="little").astype(bool)
    sides, corners = bits[::2], bits[1::2]
    next_sides = np.roll(sides, -1, 0)
    crossings = (~sides & (corners | next_sides)).sum(0)
    touching = np.minimum((sides | corners).sum(0), (corners | next_sides).sum(0))
    turned = np.roll(bits, 4 * rule, 0)
    sheltered = (turned[4] | turned[5] | ~turned[7]) & turned[6]
    return (crossings == 1) & (touching >= 2) & (touching <= 3) & ~sheltered

"""The network's findings within one tile of the unrolled sheath, packed small since all are kept until the end."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.geometry import regions_of
from bridgeseg.records import Ints, Mask, Region

Plane = NDArray[np.uint8]  # Probabilities times 255.

# One view may call a mark a crack and the next a scratch, so a family's classes are outlined together and then vote.
FAMILIES = {"scratch": "crack", "attachment": "spalling"}
# A strict threshold would break lines up, so outlines are drawn at this probability, and each defect is judged whole.
OUTLINE_PROBABILITY = 0.42


@dataclass(frozen=True, eq=False)
class Piece:
    """A connected patch of one family of classes."""

    family: str
    x: int
    y: int
    shape: tuple[int, ...]
    packed: dict[str, bytes]  # Each class's probabilities within the patch.
    novelty: float = 1.0  # The share of its contrast that the rest of the sheath does not explain.
    normal: bool = False  # Whether it was cut from a line as a part of the sheath, such as a rib.
    blind_spots: Ints | None = None  # (N, 2) as (x, y): unseen ground beside it, under which it may run on.

    def planes(self) -> dict[str, Plane]:
        return {
            label: np.frombuffer(zlib.decompress(data), np.uint8).reshape(self.shape)
            for label, data in self.packed.items()
        }

    def region(self) -> Region:
        return Region(self.family, self.x, self.y, reduce(np.maximum, self.planes().values()) > 0)

    def parts(self, mask: Mask) -> Iterator["Piece"]:
        """Yield the connected parts of a mask within this piece."""
        return _cut(self.family, self.planes(), mask, self.x, self.y)


def family_of(label: str) -> str:
    return FAMILIES.get(label, label)


def threshold_of(label: str, thresholds: Mapping[str, float]) -> float:
    """Return the mean of a model's thresholds for a class's family."""
    return float(np.mean([one for name, one in thresholds.items() if family_of(name) == family_of(label)]))


def pieces_of(
    probabilities: Mapping[str, Plane], thresholds: Mapping[str, float], x: int, least_px: float = 0
) -> Iterator[Piece]:
    """Yield the patches of at least `least_px` pixels in a tile whose left edge is at `x`."""
    families = defaultdict[str, dict[str, Plane]](dict)
    for label, plane in probabilities.items():
        families[family_of(label)][label] = plane
    for family, planes in families.items():
        level = round(255 * min(threshold_of(family, thresholds), OUTLINE_PROBABILITY))
        yield from _cut(family, planes, reduce(cv2.add, planes.values()) > level, x, 0, least_px)


def _cut(family: str, planes: Mapping[str, Plane], mask: Mask, x: int, y: int, least_px: float = 0) -> Iterator[Piece]:
    for region in regions_of(family, mask):
        if np.count_nonzero(region.mask) < least_px:
            continue
        left, top, right, bottom = region.box
        packed = {
            label: zlib.compress((plane[top:bottom, left:right] * region.mask).tobytes(), 1)
            for label, plane in planes.items()
        }
        yield Piece(family, x + left, y + top, region.mask.shape, packed)

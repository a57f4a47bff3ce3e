"""Finding photos of one view: resized, saved again, brightened, mirrored, turned, or framed a little differently.

The coarse pattern of light and dark proposes pairs. Any two cracks across the middle look alike by that, so a pair
counts only if its fine texture agrees as well, once one photo has been laid on the other.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bridgeseg.datasets.samples import photo_source
from bridgeseg.media.depth import peak_of, to_8_bit
from bridgeseg.media.photo import open_image
from bridgeseg.records import Floats

SIDE_PX = 64
TERMS = 8  # Cosine terms along each side of the coarse pattern.
PROPOSED, ALIKE = 0.65, 0.8  # Least correlations of the pattern and of the texture.
TRIES = 3  # Pairs tried for each photo, which keeps the cost per photo bounded.
BLOCK = 128

Fingerprint = NDArray[np.uint8]  # (SIDE_PX, SIDE_PX), grey.


class DisjointSets:
    """Numbers joined into sets, each set known by its least member."""

    def __init__(self, count: int) -> None:
        self._parent = list(range(count))

    def first(self, index: int) -> int:
        while self._parent[index] != index:
            self._parent[index] = self._parent[self._parent[index]]
            index = self._parent[index]
        return index

    def join(self, one: int, other: int) -> None:
        low, high = sorted((self.first(one), self.first(other)))
        self._parent[high] = low


def fingerprint(photo: Path) -> Fingerprint:
    """Return a small grey copy of a photo, from a reduced decoding where its format allows one."""
    with open_image(photo_source(photo)) as image:
        image.draft("L", (2 * SIDE_PX, 2 * SIDE_PX))
        grey = image.convert("F" if image.mode.startswith(("I", "F")) else "L")
        small = np.asarray(grey.resize((SIDE_PX, SIDE_PX), Image.Resampling.BOX))
    return small if small.dtype == np.uint8 else to_8_bit(small, peak_of(small))


def families(prints: Sequence[Fingerprint]) -> list[int]:
    """Give each photo the index of the first photo that it is linked to by a chain of near duplicates."""
    links = DisjointSets(len(prints))
    for index, other, turn in _proposals(prints):
        if links.first(index) != links.first(other) and _same_texture(_turned(prints[index], turn), prints[other]):
            links.join(index, other)
    return [links.first(index) for index in range(len(prints))]


def _turned(picture: Fingerprint, turn: int) -> Fingerprint:
    """Return one of the eight ways to mirror and turn a square."""
    return np.rot90(picture.T if turn >= 4 else picture, turn)


def _pattern(picture: Fingerprint) -> Floats:
    # Weighting by frequency drops the mean, and keeps one shadow from deciding.
    terms = cv2.dct(picture.astype(np.float32, order="C"))[:TERMS, :TERMS] * np.hypot(*np.ogrid[:TERMS, :TERMS])
    return (terms.ravel() / max(float(np.linalg.norm(terms)), 1.0)).astype(np.float32)


def _proposals(prints: Sequence[Fingerprint]) -> Iterator[tuple[int, int, int]]:
    """Yield (photo, an earlier photo, turn) for each photo's closest patterns."""
    patterns = np.zeros((len(prints), TERMS * TERMS), np.float32)
    for start in range(0, len(prints), BLOCK):
        block = np.array(
            [[_pattern(_turned(each, turn)) for turn in range(8)] for each in prints[start : start + BLOCK]]
        )
        patterns[start : start + BLOCK] = block[:, 0]
        for index, likeness in enumerate(block @ patterns[: start + BLOCK].T, start):
            best = likeness[:, :index].max(0)
            close = np.flatnonzero(best > PROPOSED)
            for other in close[np.argsort(-best[close], kind="stable")[:TRIES]].tolist():
                yield index, other, int(likeness[:, other].argmax())


def _same_texture(picture: Fingerprint, other: Fingerprint) -> bool:
    if np.array_equal(picture, other):
        return True
    fixed, moved = picture.astype(np.float32, order="C"), other.astype(np.float32)
    shapes = [cv2.GaussianBlur(each, (0, 0), 1.5) - cv2.blur(each, (17, 17)) for each in (fixed, moved)]
    steps = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3)
    try:
        _, warp = cv2.findTransformECC(*shapes, np.eye(2, 3, dtype=np.float32), cv2.MOTION_AFFINE, steps, None, 1)
    except cv2.error:  # It gives up on pictures that have nothing in common.
        return False
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(moved, warp, moved.shape, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return float(_texture(fixed) @ _texture(moved)) > ALIKE


def _texture(picture: Floats) -> Floats:
    """Return the fine detail, evened out so that faint grain counts as much as a crack, as a vector of length 1."""
    detail = cv2.GaussianBlur(picture, (0, 0), 0.8) - cv2.GaussianBlur(picture, (0, 0), 2.5)
    even = (detail / np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 3) + 0.05))[6:-6, 6:-6].ravel()
    return even / max(float(np.linalg.norm(even)), 1e-6)

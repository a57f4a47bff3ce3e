"""Which photos are worth comparing: those whose features are each other's nearest among all photos'."""

import math
from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.placing.features import DESCRIPTOR_LENGTH, DIAMETER, DIRECTION, Descriptors
from bridgeseg.placing.views import View
from bridgeseg.records import Floats

MOST_CODES = 2_400_000  # Of all photos together, which bounds the memory. Each gives its largest features.
LEAST_CODES_OF_A_PHOTO = 150
ASKED = 800  # A photo looks for this many of its largest features. A close-up finds its general view by them.
_CODE_BITS = 256
_FLANN_LSH = 6
_TABLES = 4
_FEW = 0.25  # The share of the photos that ask.
_CODES_PER_BUCKET = 0.25  # Keys grow with the number of codes, so that a query's time does not.
_LEAST_KEY_BITS = 8
# A code is common where this many share the first bits of any of its first words.
_COMMON_COUNT, _COMMON_BITS, _COMMON_WORDS = 40, 22, 4
_NEIGHBOURS = 6
_TYPICAL_BITS = 42.0  # Two views of one spot seldom differ in more bits.
_TURN_BINS, _ZOOM_BINS, _BINS_PER_OCTAVE = 12, 12, 1.5
_VOTE_NOISE = 0.3


class Shortlist:
    """A locality-sensitive hash of the features of `count` photos, of which `asking` will look for others."""

    def __init__(self, views: Iterable[View], count: int, asking: float = math.inf) -> None:
        # For a few photos among many, a small index that is searched harder is quicker. They also look for their
        # fine features, since the old close-ups that show those look for nothing.
        few = asking < _FEW * count
        self._asked = None if few else ASKED
        kept = max(MOST_CODES // count, LEAST_CODES_OF_A_PHOTO)
        parts = [(_codes(view.descriptors[:kept]), _shapes(view)[:kept].astype(np.float16)) for view in views]
        photos = np.repeat(np.arange(count, dtype=np.int32), [len(codes) for codes, _ in parts])
        codes, shapes = (np.concatenate(own) for own in zip(*parts, strict=True))
        del parts
        rare = _is_rare(codes)
        self._photos, self._codes, self._shapes = photos[rare], codes[rare], shapes[rare]
        self._index = None
        if len(self._codes) > _NEIGHBOURS:
            cv2.setRNGSeed(0)  # FLANN draws its keys from OpenCV's generator.
            bits = max(round(math.log2(len(self._codes) / _CODES_PER_BUCKET)), _LEAST_KEY_BITS)
            tables, probes = (1, 1) if few else (_TABLES, 0)
            options = {"algorithm": _FLANN_LSH, "table_number": tables, "key_size": bits, "multi_probe_level": probes}
            self._index = cv2.flann_Index(self._codes, options)

    def scores(self, photo: int) -> dict[int, float]:
        """Return the other photos that share features with this one, and how far above chance, in standard errors."""
        start, end = np.searchsorted(self._photos, np.array([photo, photo + 1], np.int32))
        if start == end or self._index is None:
            return {}
        nearest, bits = self._index.knnSearch(self._codes[start:end][: self._asked], _NEIGHBOURS, params={})
        other = (nearest >= 0) & ((nearest < start) | (nearest >= end))
        votes = np.exp(-np.square(np.square(bits / _TYPICAL_BITS))) * other
        votes /= np.maximum(votes.sum(1, keepdims=True), 1) ** 2  # A feature that many photos have tells little.
        own, theirs = np.nonzero(other)[0] + start, nearest[other]
        photos, which = np.unique(self._photos[theirs], return_inverse=True)
        zoom, turn = (self._shapes[theirs].astype(float) - self._shapes[own]).T
        zoom_bins = (zoom * _BINS_PER_OCTAVE + _ZOOM_BINS / 2).clip(0, _ZOOM_BINS - 1).astype(int)
        turn_bins = np.floor(turn / math.tau * _TURN_BINS).astype(int) % _TURN_BINS
        tally = np.zeros((len(photos), _ZOOM_BINS, _TURN_BINS), np.float32)
        np.add.at(tally, (which, zoom_bins, turn_bins), votes[other])
        # True matches share one zoom and one turn, while chance matches are spread over all turns.
        tally += np.roll(tally, 1, 2)
        tally = tally[:, 1:] + tally[:, :-1]
        chance = tally.mean(2, keepdims=True)
        scores = ((tally - chance) / np.sqrt(chance + _VOTE_NOISE)).max((1, 2), initial=0)
        return dict(zip(photos.tolist(), scores.tolist(), strict=True))


def _codes(descriptors: Descriptors) -> NDArray[np.uint8]:
    """Return binary codes whose Hamming distance follows the angle between descriptors (SimHash)."""
    return np.packbits(descriptors.astype(np.float32) @ _hyperplanes() > 0, axis=1)


@cache
def _hyperplanes() -> Floats:
    """Return (DESCRIPTOR_LENGTH, bits) normals, in sets at right angles, so that bits say different things."""
    count = math.ceil(_CODE_BITS / DESCRIPTOR_LENGTH)
    random = np.random.RandomState(0)  # Unlike a Generator's, its stream is the same in every version of NumPy.
    rotations = np.linalg.qr(random.normal(size=(count, DESCRIPTOR_LENGTH, DESCRIPTOR_LENGTH))).Q
    return np.hstack(list(rotations))[:, :_CODE_BITS].astype(np.float32)


def _shapes(view: View) -> Floats:
    """Return each feature's size in octaves of its photo's, and its direction."""
    return np.column_stack(
        [np.log2(view.keypoints[:, DIAMETER] / math.hypot(*view.size)), view.keypoints[:, DIRECTION]]
    )


def _is_rare(codes: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Say which codes have few near copies. The others, of stamps and plain edges, would crowd the buckets."""
    rare = np.ones(len(codes), bool)
    for words in codes.view("<u4").T[:_COMMON_WORDS]:
        _, key, counts = np.unique(words % 2**_COMMON_BITS, return_inverse=True, return_counts=True)
        rare &= counts[key] < _COMMON_COUNT
    return rare

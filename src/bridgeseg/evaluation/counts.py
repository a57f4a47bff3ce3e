"""What one photo adds to the scores. Everything here is a whole number, so that a set is the sum of its photos."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.classes import CLASSES
from bridgeseg.datasets.samples import Plane
from bridgeseg.geometry import regions_of, skeleton_of
from bridgeseg.records import IGNORE, Mask, Region

TOLERANCE_PX = 4
LEAST_DEFECT_PX = 16  # A smaller patch of a label is a crumb of its outline, and no defect to be found.
HALF = 0.5  # Of a defect must be matched, for a labelled one to be found and for a listed one to be real.


class Counts(NamedTuple):
    """One class in one photo, or their sum over many."""

    photos: int = 0
    hit_px: int = 0
    false_px: int = 0
    missed_px: int = 0
    predicted_line_px: int = 0
    right_line_px: int = 0  # Of the predicted skeleton, near the true mask.
    true_line_px: int = 0
    found_line_px: int = 0  # Of the true skeleton, near the predicted mask.
    defects: int = 0
    found_defects: int = 0
    false_alarms: int = 0  # Listed defects that touch no label.
    listed: int = 0
    real: int = 0  # Listed defects with half their length, or area, on a label.


def count(
    mask: Mask, plane: Plane, listed: Sequence[Region] | None = None, *, defects: bool = True, lines: bool = True
) -> Counts:
    """Compare a predicted mask with a label plane. Without `defects` only pixels are counted, which is quicker.

    `listed` are the defects that make up the mask, each perhaps of several pieces; by default, its connected patches.
    """
    true, judged = plane == 1, plane != IGNORE
    hit = _area(mask & true)
    counts = Counts(int(judged.any()), hit, _area(mask & judged) - hit, _area(true) - hit)
    if not defects or not (counts.hit_px or counts.false_px or counts.missed_px):
        return counts
    near_true, near_predicted, labelled = _widened(true), _widened(mask), regions_of("", true)
    shares = [_share(each, near_predicted) for each in labelled if _area(each.mask) >= LEAST_DEFECT_PX]
    counts = counts._replace(defects=len(shares), found_defects=sum(share >= HALF for share in shares))
    predicted = regions_of("", mask) if listed is None else [each for each in listed if each.mask.any()]
    extents = [_matched_px(each, judged, near_true, lines) for each in predicted]
    verdicts = [
        (_share(each, near_true) == 0, on_label >= HALF * max(extent, 1))
        for each, (extent, on_label) in zip(predicted, extents, strict=True)
        if _share(each, judged) >= HALF
    ]
    counts = counts._replace(
        listed=len(verdicts),
        false_alarms=sum(apart for apart, _ in verdicts),
        real=sum(real for _, real in verdicts),
    )
    if not lines:
        return counts
    true_extents = [_matched_px(each, judged, near_predicted, lines) for each in labelled]
    return counts._replace(
        predicted_line_px=sum(length for length, _ in extents),
        right_line_px=sum(right for _, right in extents),
        true_line_px=sum(length for length, _ in true_extents),
        found_line_px=sum(found for _, found in true_extents),
    )


def has_centreline(label: str) -> bool:
    """Tell whether a class is scored by its length too. A user's own class may be anything, so it is."""
    return label not in CLASSES or CLASSES[label].shape != "area"


def total(counts: Iterable[Counts]) -> Counts:
    return Counts(*(int(sum(column)) for column in zip(*counts, strict=True)))


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def centreline_scores(counts: Counts) -> tuple[float | None, float | None, float | None]:
    """Return the centreline's precision, recall and F1."""
    precision = ratio(counts.right_line_px, counts.predicted_line_px)
    recall = ratio(counts.found_line_px, counts.true_line_px)
    if not precision or not recall:
        return precision, recall, None if precision is recall is None else 0.0
    return precision, recall, 2 * precision * recall / (precision + recall)


def centreline_f1(pairs: Iterable[tuple[Mask, Plane]]) -> float | None:
    """Pool (predicted mask, label plane) pairs into the crack score that ignores how wide a label was drawn."""
    return centreline_scores(total(count(mask, plane) for mask, plane in pairs))[2]


def confusion(masks: Mapping[str, Mask], planes: Mapping[str, Plane], classes: Sequence[str]) -> NDArray[np.int64]:
    """Count (true, predicted) pixels of the flattened masks. Index 0 is the background; `classes` are top first.

    A pixel counts as background only if every class that the photo labels is known to be absent there.
    """
    side, shape = len(classes) + 1, next(iter(planes.values())).shape
    true, predicted = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    for plane in planes.values():
        np.copyto(true, IGNORE, where=plane == IGNORE)
    for value, name in reversed(list(enumerate(classes, 1))):
        if name in planes:
            np.copyto(true, value, where=planes[name] == 1)
            if name in masks:
                np.copyto(predicted, value, where=masks[name] & (planes[name] != IGNORE))
    judged = true != IGNORE
    busy = judged & ((true | predicted) > 0)  # Most pixels are background in both, and need only be counted.
    matrix = np.bincount(true[busy].astype(np.int32) * side + predicted[busy], minlength=side * side)
    matrix[0] = _area(judged) - matrix.sum()
    return matrix.reshape(side, side)


def _area(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


def _widened(mask: Mask) -> Mask:
    y, x = np.ogrid[-TOLERANCE_PX : TOLERANCE_PX + 1, -TOLERANCE_PX : TOLERANCE_PX + 1]
    disc = (x * x + y * y <= TOLERANCE_PX**2).astype(np.uint8)
    return cv2.dilate(np.ascontiguousarray(mask).view(np.uint8), disc).view(bool) if mask.any() else mask


def _under(region: Region, mask: Mask) -> Mask:
    left, top, right, bottom = region.box
    return mask[top:bottom, left:right]


def _share(region: Region, mask: Mask) -> float:
    return _area(region.mask & _under(region, mask)) / _area(region.mask)


def _matched_px(region: Region, judged: Mask, near: Mask, by_length: bool) -> tuple[int, int]:
    """Count the judged pixels of a region, or of its skeleton, and those of them that are `near`."""
    pixels = (skeleton_of(region.mask) if by_length else region.mask) & _under(region, judged)
    return _area(pixels), _area(pixels & _under(region, near))

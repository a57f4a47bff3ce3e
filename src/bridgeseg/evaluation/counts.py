"""What one photo adds to the scores. Everything here is a whole number, so that a set is the sum of its photos."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.datasets.samples import Plane
from bridgeseg.geometry import regions_of
from bridgeseg.records import IGNORE, Mask, Region

TOLERANCE_PX = 4
LEAST_DEFECT_PX = 16  # A smaller patch of a label is a crumb of its outline, and no defect to be found.
FOUND_SHARE = 0.5
PATCHES = ("spalling", "corrosion", "efflorescence", "attachment")  # A centreline says nothing about these.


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
    false_alarms: int = 0


def count(mask: Mask, plane: Plane, *, defects: bool = True, lines: bool = True) -> Counts:
    """Compare a predicted mask with a label plane. Without `defects` only pixels are counted, which is quicker."""
    true, judged = plane == 1, plane != IGNORE
    hit = _area(mask & true)
    counts = Counts(int(judged.any()), hit, _area(mask & judged) - hit, _area(true) - hit)
    if not defects or not (counts.hit_px or counts.false_px or counts.missed_px):
        return counts
    near_true, near_predicted = _widened(true), _widened(mask)
    labelled, predicted = regions_of("", true), regions_of("", mask)
    shares = [_share(each, near_predicted) for each in labelled if _area(each.mask) >= LEAST_DEFECT_PX]
    counts = counts._replace(
        defects=len(shares),
        found_defects=sum(share >= FOUND_SHARE for share in shares),
        false_alarms=sum(_share(each, near_true) == 0 and _share(each, judged) >= 0.5 for each in predicted),
    )
    if not lines:
        return counts
    predicted_px, right_px = _skeleton_px(predicted, judged, near_true)
    true_px, found_px = _skeleton_px(labelled, judged, near_predicted)
    return counts._replace(
        predicted_line_px=predicted_px, right_line_px=right_px, true_line_px=true_px, found_line_px=found_px
    )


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


def _skeleton_px(regions: list[Region], judged: Mask, near: Mask) -> tuple[int, int]:
    """Count the judged pixels of the regions' skeletons, and those of them that are `near`."""
    from skimage.morphology import skeletonize

    length = close = 0
    for region in regions:
        skeleton = skeletonize(region.mask) & _under(region, judged)
        length += _area(skeleton)
        close += _area(skeleton & _under(region, near))
    return length, close

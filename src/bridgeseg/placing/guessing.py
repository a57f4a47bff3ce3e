"""Guesses at how two photos overlap, from their features. A guess proves nothing until its pixels are checked."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.geometry import transformed
from bridgeseg.placing.features import DIAMETER, DIRECTION, unit_vectors
from bridgeseg.placing.overlaps import is_a_view
from bridgeseg.placing.planes import facing
from bridgeseg.placing.views import View
from bridgeseg.records import Floats

ALIKE_FEATURES, CLOSE_UP_FEATURES, SECOND_PLANE_FEATURES = 900, 300, 2000
MOST_MATCHES = 250
LEAST_MATCHES = 4
LEAST_AT_FAR_ZOOM, _FAR_ZOOM = 3, 3.0  # Such photos share few features, and their small overlap is quickly checked.
MOST_GUESSES = 3  # The first may be a date stamp, or a marker that was moved between the photos.
_MATCHES_FOR_PERSPECTIVE = 15
_TOLERANCE = 0.008  # Of a photo's diagonal.
# Two matches agree when each predicts the other to within what a tilt of 45 degrees would change.
_LIKENESS = 0.55
_REACH = 0.3  # Of the diagonal: perspective makes farther matches disagree.
_PLACE_LIKENESS = 0.6 * _LIKENESS  # A step between two keypoints is surer than either's own size and direction.
_MOST_TOLERANCE_ZOOM = 3  # In a close-up the tolerance grows with the zoom, up to this.
_EXPLAINED, _DRAWN_IN = 2, 4  # Times the tolerance: matches that an earlier guess accounts for, and those refitted.
_REFITS = 3
_AFFINE_ROUNDS, _PERSPECTIVE_ROUNDS = 100, 200  # Of RANSAC.
_SAME_PLACE = 0.27  # Of a keypoint's diameter.
_TIE = 0.001  # Keeps the ratio of two exact matches finite.

_Features = tuple[Floats, Floats]  # Keypoints, and their descriptors as unit vectors.


def guesses(first: View, second: View) -> Iterator[Floats]:
    """Yield homographies from the first to the second, the likeliest first."""
    if min(len(first.keypoints), len(second.keypoints)) < LEAST_MATCHES:
        return
    offered: list[Floats] = []
    tolerance = _TOLERANCE * np.hypot(*second.size)
    for here, there in _rounds_of_matches(first, second, offered):
        for earlier in offered:
            new = ~_fitting(earlier, here, there, _EXPLAINED * tolerance)
            here, there = here[new], there[new]
        for homography in _consistent(*_best_distinct(here, there), _REACH * np.hypot(*first.size), tolerance):
            offered.append(homography)
            yield homography


def _rounds_of_matches(first: View, second: View, offered: list[Floats]) -> Iterator[tuple[Floats, Floats]]:
    """Yield matches for photos of like zoom, then for the first as a close-up of the second, then the other way."""
    one, other = ((view.keypoints, unit_vectors(view.descriptors)) for view in (first, second))
    yield _matches(one, other, ALIKE_FEATURES, ALIKE_FEATURES)
    yield _matches(one, other, CLOSE_UP_FEATURES, None)
    yield _matches(other, one, CLOSE_UP_FEATURES, None)[::-1]
    if offered:  # They share something, yet not all: perhaps a second plane, which only finer features find.
        yield _matches(one, other, SECOND_PLANE_FEATURES, SECOND_PLANE_FEATURES)


def _matches(one: _Features, other: _Features, count: int, other_count: int | None) -> tuple[Floats, Floats]:
    """Return the (N, 4) keypoints of the largest features and of their nearest in the other photo, the surest first."""
    (keypoints, vectors), (other_keypoints, other_vectors) = one, other
    cosines = vectors[:count] @ other_vectors[:other_count].T
    each, nearest = np.arange(len(cosines)), cosines.argmax(1)
    best = cosines[each, nearest]
    cosines[each, nearest] = -1
    lowe_ratios = (1 - best) / (1 + _TIE - cosines.max(1))
    order = np.argsort(lowe_ratios, kind="stable")
    return keypoints[order], other_keypoints[nearest[order]]


def _best_distinct(here: Floats, there: Floats) -> tuple[Floats, Floats]:
    """Return the first matches, with no place used twice."""
    kept = np.arange(min(len(here), MOST_MATCHES))
    for keypoints in here, there:
        kept = kept[_first_at_each_place(keypoints[kept])]
    return here[kept], there[kept]


def _first_at_each_place(keypoints: Floats) -> NDArray[np.bool_]:
    """Say which keypoints have no earlier one beside them: a blob shows at several levels, but counts once."""
    x, y, diameters, _ = keypoints.T
    reach = np.square(_SAME_PLACE * diameters)
    beside = np.square(x[:, None] - x) + np.square(y[:, None] - y) < np.minimum(reach[:, None], reach)
    return beside.argmax(1) == np.arange(len(x)) if len(x) else np.empty(0, bool)


def _consistent(here: Floats, there: Floats, reach_px: float, tolerance: float) -> Iterator[Floats]:
    """Yield the homography of the largest group of matches that agree, then that of the next."""
    agree = _agreement(here, there, reach_px)
    for _ in range(MOST_GUESSES):
        log_zooms = np.log(there[:, DIAMETER] / here[:, DIAMETER])
        least = np.where(np.abs(log_zooms) > np.log(_FAR_ZOOM), LEAST_AT_FAR_ZOOM, LEAST_MATCHES)
        spare = agree.sum(1) - least
        if spare.max(initial=-1) < 0:
            return
        group = agree[spare.argmax()]
        homography, fits = _fitted(here[:, :2], there[:, :2], group, tolerance, least[spare.argmax()])
        if homography is not None:
            yield facing(homography, here[fits, :2].mean(0))
        left = ~group if homography is None else ~fits
        here, there, agree = here[left], there[left], agree[left][:, left]


def _fitting(homography: Floats, here: Floats, there: Floats, tolerance: float) -> NDArray[np.bool_]:
    """Return which matches a homography explains."""
    return np.hypot(*(transformed(homography, here[:, :2]) - there[:, :2]).T) < tolerance


def _agreement(here: Floats, there: Floats, reach_px: float) -> NDArray[np.bool_]:
    """Return which matches (N, N) agree in zoom, turn and place."""
    # As complex numbers, a zoom and a turn are one factor.
    zooms, angles = there[:, DIAMETER] / here[:, DIAMETER], there[:, DIRECTION] - here[:, DIRECTION]
    turns = (zooms * np.exp(1j * angles)).astype(np.complex64)
    rows, columns = np.nonzero(np.abs(turns[:, None] - turns) < _LIKENESS * np.abs(turns)[:, None])
    start, end = (points[:, 0] + 1j * points[:, 1] for points in (here, there))
    steps = start[columns] - start[rows]
    expected = steps * (turns[rows] + turns[columns]) / 2
    near = np.abs(end[columns] - end[rows] - expected) <= _PLACE_LIKENESS * np.abs(expected)
    agree = np.zeros((len(here), len(here)), bool)
    agree[rows, columns] = near & (np.abs(steps) < reach_px)
    return agree


def _fitted(
    here: Floats, there: Floats, group: NDArray[np.bool_], tolerance: float, least: int
) -> tuple[Floats | None, NDArray[np.bool_]]:
    """Fit a group of matches, and draw in the others that fit too. Return the homography, and which those are."""
    tolerance *= np.clip(there[group].std(0).sum() / here[group].std(0).sum(), 1, _MOST_TOLERANCE_ZOOM)
    estimate = cv2.estimateAffine2D if group.sum() >= LEAST_MATCHES else cv2.estimateAffinePartial2D
    affine = estimate(here[group], there[group], ransacReprojThreshold=tolerance, maxIters=_AFFINE_ROUNDS)[0]
    if affine is None:
        return None, group
    homography = np.vstack([affine, (0, 0, 1)])

    for _ in range(_REFITS):
        near = _fitting(homography, here, there, _DRAWN_IN * tolerance)
        if near.sum() < _MATCHES_FOR_PERSPECTIVE:
            break
        better = cv2.findHomography(
            here[near], there[near], cv2.USAC_FAST, tolerance / 2, maxIters=_PERSPECTIVE_ROUNDS
        )[0]
        if better is None or not is_a_view(better, here[near]):
            break
        homography = better
    fits = _fitting(homography, here, there, tolerance)
    return (homography if fits.sum() >= least and is_a_view(homography, here[fits]) else None), fits

"""Bundle adjustment: fitting the poses of all of a surface's photos together, by sparse Gauss-Newton steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import splu

from bridgeseg.placing.poses import CENTRE, LINEAR, TERMS, homographies_of, term_sizes
from bridgeseg.records import Floats

_MOST_STEPS = 30
_SETTLED = 1e-3
_LONGEST_STEP = 0.2  # Farther than this, the linear model fails.
_NUDGE = 1e-6  # The step of a finite difference.
_RELATIVE_DAMPING, _LEAST_DAMPING = 1e-13, 1e-30
_LEAST_DEPTH = 1e-9
_LEAST_WEIGHT = 1e-12
_ENTRIES = 9  # Of a homography.
_DRAWS = 48

Indices = NDArray[np.intp]
Prior = Callable[[Floats], Floats]  # From (..., photos, 8) poses to each one's K misfits, in standard errors.


@dataclass(frozen=True, eq=False)
class TiePoints:
    """The points that two photos share, for all overlaps."""

    photos: Indices  # (overlaps, 2)
    overlap: Indices  # (points,)
    here: Floats  # (points, 2) in the first photo.
    there: Floats
    errors: Floats  # (overlaps,) standard error of a point in the second photo.
    limits: Floats  # (overlaps,) the miss at which one's weight is halved; infinite for those that are trusted.

    def mean(self, values: Floats) -> Floats:
        """Return each overlap's mean of one value for each point."""
        return np.bincount(self.overlap, values) / np.bincount(self.overlap)

    def among(self, photos: Indices) -> "TiePoints":
        """Return the overlaps among some photos, which are sorted, and are numbered anew."""
        kept = np.isin(self.photos[:, 0], photos) & np.isin(self.photos[:, 1], photos)
        points = kept[self.overlap]
        overlap = (np.cumsum(kept) - 1)[self.overlap[points]]
        ends = np.searchsorted(photos, self.photos[kept])
        return TiePoints(ends, overlap, self.here[points], self.there[points], self.errors[kept], self.limits[kept])


def misses(poses: Floats, tie_points: TiePoints) -> Floats:
    """Return how far each overlap's points lie from where the poses put them, in its second photo."""
    gaps = _carried(_between(*poses[tie_points.photos.T]), tie_points)[0] - tie_points.there
    return np.sqrt(tie_points.mean(np.square(gaps).sum(1)))


def adjusted(poses: Floats, tie_points: TiePoints, prior: Prior, settled: float = _SETTLED) -> Floats:
    """Return the poses that fit best. An overlap that misses by far more than its limit counts for nothing."""
    for _ in range(_MOST_STEPS):
        design, misfits = _linearised(poses, tie_points, prior)
        step = _solver(design)(-(design.T @ misfits)).reshape(-1, TERMS)
        change = np.abs(step / term_sizes(poses))[:, LINEAR.start :].max()  # A mere shift is linear at any length.
        poses = poses + step * _LONGEST_STEP / max(change, _LONGEST_STEP)
        if change < settled:
            break
    return poses


def best_shift(poses: Floats, tie_points: TiePoints, prior: Prior, slopes: Floats) -> tuple[float, float]:
    """Return the best change, and its weight, of one more unknown by which the prior's misfits change at `slopes`.

    The poses are free to follow. Fitting the two in turn would take hundreds of rounds.
    """
    design, misfits = _linearised(poses, tie_points, prior)
    column = np.pad(slopes.ravel(), (len(misfits) - slopes.size, 0))
    unexplained = column - design @ _solver(design)(design.T @ column)
    weight = float(unexplained @ unexplained) + _LEAST_WEIGHT
    return float(-unexplained @ misfits) / weight, weight


def likely_poses(poses: Floats, tie_points: TiePoints, prior: Prior) -> Floats:
    """Return (draws, N, 8) poses that are scattered as the errors allow; far cheaper than their covariance."""
    design = _linearised(poses, tie_points, prior)[0]
    solve, random = _solver(design), np.random.default_rng(0)
    noise = random.choice((-1.0, 1.0), (_DRAWS, design.shape[0]))
    return poses + solve(design.T @ noise.T).T.reshape(_DRAWS, -1, TERMS)


def _between(first: Floats, second: Floats) -> Floats:
    """Return the homographies from photos with the `first` poses to those with the `second`."""
    origin = second[..., CENTRE]
    return np.linalg.solve(homographies_of(second, origin), homographies_of(first, origin))


def _carried(between: Floats, tie_points: TiePoints) -> tuple[Floats, Floats]:
    """Return the first photos' points in the second, and their depths."""
    own = between[tie_points.overlap]
    points = np.einsum("nij,nj->ni", own[:, :, :2], tie_points.here) + own[:, :, 2]
    depths = np.where(np.abs(points[:, 2:]) < _LEAST_DEPTH, _LEAST_DEPTH, points[:, 2:])
    return points[:, :2] / depths, depths


def _linearised(poses: Floats, tie_points: TiePoints, prior: Prior) -> tuple[sparse.csr_array, Floats]:
    """Return the Jacobian of the weighted misfits by the poses, and those misfits: the overlaps', then the prior's."""
    nudges = _NUDGE * term_sizes(poses)
    nudged = poses + nudges * np.eye(TERMS)[:, None]  # (8, photos, 8): with each term changed in turn.
    first, second = tie_points.photos.T
    between = _between(poses[first], poses[second])
    moved = np.concatenate(
        [_between(nudged[:, first], poses[second]), _between(*np.broadcast_arrays(poses[first], nudged[:, second]))]
    )
    steps = nudges[tie_points.photos].reshape(-1, 1, 2 * TERMS)
    slopes = (moved - between).reshape(2 * TERMS, -1, _ENTRIES).transpose(1, 2, 0) / steps
    # Each overlap's many points are boiled down to nine rows, in the terms of its own homography.
    roots, tie_misfits = _condensed(between, tie_points)
    own_misfits = prior(poses)
    own_rows = (prior(nudged) - own_misfits).transpose(1, 2, 0) / nudges[:, None]
    columns = np.arange(poses.size).reshape(-1, TERMS)
    blocks = (roots @ slopes, columns[tie_points.photos].reshape(-1, 2 * TERMS)), (own_rows, columns)
    return _sparse_rows(blocks, poses.size), np.concatenate([tie_misfits.ravel(), own_misfits.ravel()])


def _condensed(between: Floats, tie_points: TiePoints) -> tuple[Floats, Floats]:
    """Return (overlaps, 9, 9) rows and (overlaps, 9) misfits with the same least squares as all of the points."""
    points, depths = _carried(between, tie_points)
    gaps = points - tie_points.there
    trust = 1 / (
        1 + tie_points.mean(np.square(gaps).sum(1)) / np.square(tie_points.limits)
    )  # Geman and McClure's loss.
    # For x and y of each point: the derivatives by the homography's rows, then the misfit.
    rays = np.column_stack([tie_points.here, np.ones(len(points))]) / depths
    rows = np.zeros((len(points), 2, _ENTRIES + 1))
    rows[:, 0, 0:3] = rows[:, 1, 3:6] = rays
    rows[:, :, 6:9] = -points[:, :, None] * rays[:, None]
    rows[:, :, _ENTRIES] = gaps
    place = np.arange(len(points)) - np.searchsorted(tie_points.overlap, tie_points.overlap)  # Within its overlap.
    padded = np.zeros((len(between), max(place.max() + 1, _ENTRIES), *rows.shape[1:]))
    padded[tie_points.overlap, place] = rows
    triangles = np.asarray(np.linalg.qr(padded.reshape(len(between), -1, _ENTRIES + 1), mode="r"))[:, :_ENTRIES]
    weighted = triangles * (trust / tie_points.errors)[:, None, None]
    return weighted[..., :_ENTRIES], weighted[..., _ENTRIES]


def _sparse_rows(blocks: Sequence[tuple[Floats, Indices]], width: int) -> sparse.csr_array:
    """Stack blocks of (N, K, M) rows, each with the (N, M) columns in which its n-th K rows lie."""
    values = np.concatenate([rows.ravel() for rows, _ in blocks])
    indices = np.concatenate([np.broadcast_to(columns[:, None], rows.shape).ravel() for rows, columns in blocks])
    lengths = np.concatenate([np.full(rows.shape[0] * rows.shape[1], rows.shape[2]) for rows, _ in blocks])
    return sparse.csr_array((values, indices, np.append(0, lengths.cumsum())), shape=(len(lengths), width))


def _solver(design: sparse.csr_array) -> Callable[[Floats], Floats]:
    """Return what solves the normal equations for a right-hand side."""
    normal = (design.T @ design).tocsc()
    normal.setdiag(normal.diagonal() * (1 + _RELATIVE_DAMPING) + _LEAST_DAMPING)
    return splu(normal, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve

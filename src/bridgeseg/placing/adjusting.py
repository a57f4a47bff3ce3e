"""Adjusting all of a surface's photos together, by sparse Gauss-Newton steps.

A photo's own coordinates here have its centre at 0 and its corners 1 away. Its pose is eight numbers: where its centre
lies on the surface, the 2x2 linear map there, and two terms of perspective.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import splu

from bridgeseg.records import Floats

_MOST_STEPS = 30
_SETTLED = 1e-3
_LONGEST_STEP = 0.2  # Farther than this, the linear model fails.
_NUDGE = 1e-6
_DRAWS = 48

Indices = NDArray[np.intp]
Prior = Callable[[Floats], Floats]  # From (photos, 8) poses to (photos, K) misfits in standard errors, each its own.


@dataclass(frozen=True, eq=False)
class TiePoints:
    """The point pairs of all overlaps."""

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


def matrices(poses: Floats) -> Floats:
    """Return (N, 8) poses as (N, 3, 3) homographies."""
    result = np.ones((len(poses), 3, 3))
    result[:, :2, :2] = poses[:, 2:6].reshape(-1, 2, 2) + poses[:, :2, None] * poses[:, None, 6:]
    result[:, :2, 2], result[:, 2, :2] = poses[:, :2], poses[:, 6:]
    return result


def poses_of(homographies: Floats) -> Floats:
    """Return (N, 3, 3) homographies as (N, 8) poses."""
    unit = homographies / homographies[:, 2:, 2:]
    linear = unit[:, :2, :2] - unit[:, :2, 2:] * unit[:, 2:, :2]
    return np.column_stack([unit[:, :2, 2], linear.reshape(-1, 4), unit[:, 2, :2]])


def misses(poses: Floats, ties: TiePoints) -> Floats:
    """Return how far each overlap's points lie from where the poses put them, in its second photo."""
    gaps = _carried(_between(*poses[ties.photos.T]), ties)[0] - ties.there
    return np.sqrt(ties.mean(np.square(gaps).sum(1)))


def adjusted(poses: Floats, ties: TiePoints, prior: Prior, settled: float = _SETTLED) -> Floats:
    """Return the poses that fit best. An overlap that misses by far more than its limit counts for nothing."""
    for _ in range(_MOST_STEPS):
        design, misfits = _linearised(poses, ties, prior)
        step = _solver(design)(-(design.T @ misfits)).reshape(-1, 8)
        sizes = np.linalg.norm(poses[:, 2:6], axis=1, keepdims=True)
        change = max(np.abs(step[:, 2:6] / sizes).max(), np.abs(step[:, 6:]).max())
        poses = poses + step * _LONGEST_STEP / max(change, _LONGEST_STEP)
        if change < settled:
            break
    return poses


def best_shift(poses: Floats, ties: TiePoints, prior: Prior, slopes: Floats) -> tuple[float, float]:
    """Return the best change, and its weight, of one more unknown by which the prior's misfits change at `slopes`.

    The poses are free to follow. Fitting the two in turn would take hundreds of rounds.
    """
    design, misfits = _linearised(poses, ties, prior)
    column = np.pad(slopes.ravel(), (len(misfits) - slopes.size, 0))
    unexplained = column - design @ _solver(design)(design.T @ column)
    weight = float(unexplained @ unexplained) + 1e-12
    return float(-unexplained @ misfits) / weight, weight


def likely_poses(poses: Floats, ties: TiePoints, prior: Prior) -> Floats:
    """Return (draws, N, 8) poses that are scattered as the errors allow; far cheaper than their covariance."""
    design = _linearised(poses, ties, prior)[0]
    solve, random = _solver(design), np.random.default_rng(0)
    steps = [solve(design.T @ random.choice((-1.0, 1.0), design.shape[0])) for _ in range(_DRAWS)]
    return poses + np.reshape(steps, (_DRAWS, -1, 8))


def _between(first: Floats, second: Floats) -> Floats:
    """Return the homographies from the first photos to the second, worked out near them to keep their digits."""
    origin = np.pad(second[:, :2], ((0, 0), (0, 6)))
    return np.linalg.solve(matrices(second - origin), matrices(first - origin))


def _carried(between: Floats, ties: TiePoints) -> tuple[Floats, Floats]:
    """Return the first photos' points in the second, and their depths."""
    own = between[ties.overlap]
    points = np.einsum("nij,nj->ni", own[:, :, :2], ties.here) + own[:, :, 2]
    depths = np.where(np.abs(points[:, 2:]) < 1e-9, 1e-9, points[:, 2:])
    return points[:, :2] / depths, depths


def _nudges(poses: Floats) -> Floats:
    """Return the (N, 8) small changes by which derivatives are taken."""
    sizes = np.linalg.norm(poses[:, 2:6], axis=1, keepdims=True)
    return _NUDGE * np.where(np.arange(8) < 6, sizes, 1)


def _linearised(poses: Floats, ties: TiePoints, prior: Prior) -> tuple[sparse.csr_array, Floats]:
    """Return the weighted misfits' derivatives by the poses, and those misfits."""
    nudges, ends = _nudges(poses), poses[ties.photos.T]
    between = _between(*ends)
    changes = np.empty((len(between), 3, 3, 16))
    for side, term in np.ndindex(2, 8):
        moved, nudge = ends.copy(), nudges[ties.photos[:, side], term]
        moved[side, :, term] += nudge
        changes[..., 8 * side + term] = (_between(*moved) - between) / nudge[:, None, None]
    # Each overlap's many points are boiled down to nine rows, in the terms of its own homography.
    trust = 1 / (1 + np.square(misses(poses, ties) / ties.limits))  # Geman and McClure's loss.
    roots, tie_misfits = _condensed(between, ties, trust / ties.errors)
    tie_rows = roots @ changes.reshape(-1, 9, 16)
    tie_columns = (ties.photos[:, :, None] * 8 + np.arange(8)).reshape(-1, 16)
    own = prior(poses)
    own_rows = np.stack([(prior(poses + nudges * unit) - own) / nudges[:, [k]] for k, unit in enumerate(np.eye(8))], 2)
    own_columns = np.arange(poses.size).reshape(-1, 8)
    design = sparse.vstack([_blocks(tie_rows, tie_columns, poses.size), _blocks(own_rows, own_columns, poses.size)])
    return design.tocsr(), np.concatenate([tie_misfits.ravel(), own.ravel()])


def _condensed(between: Floats, ties: TiePoints, weights: Floats) -> tuple[Floats, Floats]:
    """Return (overlaps, 9, 9) rows and (overlaps, 9) misfits with the same least squares as all of the points."""
    points, depths = _carried(between, ties)
    rays = np.column_stack([ties.here, np.ones(len(points))]) / depths
    rows = np.zeros((len(points), 2, 10))
    rows[:, 0, :3] = rows[:, 1, 3:6] = rays
    rows[:, :, 6:9] = -points[:, :, None] * rays[:, None]
    rows[:, :, 9] = points - ties.there
    place = np.arange(len(points)) - np.searchsorted(ties.overlap, ties.overlap)
    padded = np.zeros((len(between), max(place.max() + 1, 5), 2, 10))
    padded[ties.overlap, place] = rows
    triangles = np.asarray(np.linalg.qr(padded.reshape(len(between), -1, 10), mode="r"))[:, :9] * weights[:, None, None]
    return triangles[:, :, :9], triangles[:, :, 9]


def _blocks(rows: Floats, columns: Indices, width: int) -> sparse.csr_array:
    """Return (N, K, M) rows, whose block n lies in `columns[n]`, as a sparse matrix."""
    indices = np.broadcast_to(columns[:, None], rows.shape).ravel()
    starts = np.arange(0, rows.size + 1, rows.shape[2])
    return sparse.csr_array((rows.ravel(), indices, starts), shape=(len(starts) - 1, width))


def _solver(design: sparse.csr_array) -> Callable[[Floats], Floats]:
    normal = design.T @ design
    damped = (normal + sparse.diags_array(normal.diagonal() * 1e-13 + 1e-30)).tocsc()
    return splu(damped, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve

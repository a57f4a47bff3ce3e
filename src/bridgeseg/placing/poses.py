"""A photo's pose: its homography onto the surface, as eight numbers that each mean something.

A photo's own coordinates here have its centre at 0 and its corners 1 away. Every function takes any leading axes.
"""

import numpy as np

from bridgeseg.records import Floats

TERMS = 8
CENTRE = slice(0, 2)  # Where the photo's centre lies on the surface.
LINEAR = slice(2, 6)  # The 2x2 linear map there, row by row.
PERSPECTIVE = slice(6, 8)


def linear_maps(poses: Floats) -> Floats:
    """Return the (..., 2, 2) maps from each photo's centre to the surface."""
    return poses[..., LINEAR].reshape(*poses.shape[:-1], 2, 2)


def homographies_of(poses: Floats, origin: Floats | float = 0.0) -> Floats:
    """Return (..., 8) poses as (..., 3, 3) homographies. An `origin` near them keeps their digits on a long wall."""
    centres, perspectives = poses[..., CENTRE] - origin, poses[..., PERSPECTIVE]
    result = np.ones((*poses.shape[:-1], 3, 3))
    result[..., :2, :2] = linear_maps(poses) + centres[..., :, None] * perspectives[..., None, :]
    result[..., :2, 2] = centres
    result[..., 2, :2] = perspectives
    return result


def poses_of(homographies: Floats) -> Floats:
    """Return (..., 3, 3) homographies as (..., 8) poses."""
    unit = homographies / homographies[..., 2:, 2:]
    linear = unit[..., :2, :2] - unit[..., :2, 2:] * unit[..., 2:, :2]
    return np.concatenate([unit[..., :2, 2], linear.reshape(*unit.shape[:-2], 4), unit[..., 2, :2]], -1)


def term_sizes(poses: Floats) -> Floats:
    """Return what a change of each of the (..., 8) terms is measured against: the photo's size on the surface, or 1."""
    sizes = np.ones(poses.shape)
    sizes[..., CENTRE] = sizes[..., LINEAR] = np.linalg.norm(poses[..., LINEAR], axis=-1, keepdims=True)
    return sizes

"""Local features: multi-scale oriented patches (Brown, Szeliski and Winder, 2005) of a difference of Gaussians.

A keypoint is a blob at one level of a pyramid, turned by the gradient of the blurred picture there. Its descriptor is
the difference of Gaussians round it. On concrete these link as many photos as SIFT, in a tenth of its time.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.records import Floats, Ints

DESCRIPTOR_LENGTH = 48
SEARCHED_PIXELS = 300_000  # At the pyramid's finest level.
_LEVEL_STEP = 2 ** (1 / 3)
_LEAST_SIDE_PX = 20
_PIXELS_PER_KEYPOINT, _MOST_KEYPOINTS_OF_A_LEVEL = 120, 1100
# In pixels of a level:
_FINE_SIGMA_PX, _COARSE_SIGMA_PX = 1.2, 2.3
_ANTIALIAS_SIGMA_PX = 0.5
_FIRST_SIGMA_PX = 0.7  # With the blur that any photo has.
_PATCH_RADIUS_PX = 9.0
_BORDER_PX = 5
_GRADIENT_STEP_PX = 2
_LIGHT_RADIUS_PX = 50
_NOISE_LEVELS = 1.0  # Grey levels. Flatter ground than this is not amplified further.
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_SAMPLE_LIMIT = 2.5  # Times a patch's root mean square: so the grain beside a bold edge still counts.

Grey = NDArray[np.uint8]
Keypoints = NDArray[np.float32]  # (N, 4): x, y, diameter, and direction in radians.
DIAMETER, DIRECTION = 2, 3
Descriptors = NDArray[np.int8]  # (N, DESCRIPTOR_LENGTH), compared by their cosine.


def find_features(grey: Grey) -> tuple[Keypoints, Descriptors]:
    """Return a picture's keypoints, the largest first, and their descriptors."""
    keypoints, patches = [np.empty((0, 4), np.float32)], [np.empty((0, DESCRIPTOR_LENGTH), np.float32)]
    for fine, coarse in _pyramid(grey):
        difference = fine - coarse
        places, directions = _keypoints(difference, coarse)
        if len(places):
            zoom = np.divide(grey.shape, fine.shape)[::-1]
            diameters = np.full(len(places), 2 * _PATCH_RADIUS_PX * zoom.mean())
            keypoints.insert(0, np.column_stack([(places + 0.5) * zoom, diameters, directions]).astype(np.float32))
            patches.insert(0, _patches(difference, places, directions))
    return np.concatenate(keypoints), _quantised(np.concatenate(patches))


def unit_vectors(descriptors: Descriptors | Floats) -> Floats:
    """Return descriptors at a length of 1, so that their products are cosines."""
    vectors = descriptors.astype(np.float32)
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-12)[:, None]


def local_contrast(grey: Grey | Floats, radius_px: int) -> tuple[Floats, Floats]:
    """Return a picture's detail in units of its local spread, which evens out light, and that spread."""
    levels = grey.astype(np.float32)
    detail = levels - cv2.blur(levels, (2 * radius_px + 1,) * 2)
    spread = cv2.blur(np.abs(detail), (4 * radius_px + 1,) * 2)
    return detail / (spread + _NOISE_LEVELS), spread


def _pyramid(grey: Grey) -> Iterator[tuple[Floats, Floats]]:
    """Yield ever smaller copies of a picture, each under the fine and the coarse Gaussian."""
    zoom = min(math.sqrt(SEARCHED_PIXELS / grey.size), 1)
    if min(grey.shape) * zoom < _LEAST_SIDE_PX:
        return
    smooth = cv2.GaussianBlur(grey, (3, 3), _ANTIALIAS_SIGMA_PX / zoom)
    # With the contrast evened out, plain concrete gets as many features as a gauge or graffiti.
    level = local_contrast(_resized(smooth, zoom), _LIGHT_RADIUS_PX)[0]
    sigma_px = _FIRST_SIGMA_PX
    while min(level.shape) >= _LEAST_SIDE_PX:
        fine = _blurred(level, sigma_px, _FINE_SIGMA_PX)
        yield fine, _blurred(fine, _FINE_SIGMA_PX, _COARSE_SIGMA_PX)
        level, sigma_px = _resized(fine, 1 / _LEVEL_STEP), _FINE_SIGMA_PX / _LEVEL_STEP


def _resized(picture: NDArray, zoom: float) -> NDArray:
    return cv2.resize(picture, (round(picture.shape[1] * zoom), round(picture.shape[0] * zoom)))


def _blurred(picture: Floats, from_sigma_px: float, to_sigma_px: float) -> Floats:
    sigma_px = math.sqrt(to_sigma_px**2 - from_sigma_px**2)
    return cv2.GaussianBlur(picture, (2 * math.ceil(2 * sigma_px) + 1,) * 2, sigma_px)


def _keypoints(difference: Floats, coarse: Floats) -> tuple[Floats, Floats]:
    """Return the (N, 2) places of a level's steadiest blobs, light or dark, and their directions."""
    response = np.abs(difference)
    at = _local_maxima(response)
    right, below = 1, response.shape[1]  # Steps through the flattened picture.

    def slope(picture: Floats, step: int) -> Floats:
        return (picture.take(at + step) - picture.take(at - step)) / 2

    def curvature(step: int) -> Floats:
        return 2 * response.take(at) - response.take(at + step) - response.take(at - step)

    across, down, skew = curvature(right), curvature(below), (curvature(below + right) - curvature(below - right)) / 4
    gradient_x, gradient_y = slope(coarse, _GRADIENT_STEP_PX * right), slope(coarse, _GRADIENT_STEP_PX * below)
    # A strong, round blob has a sure place, and a steep gradient gives it a sure direction.
    roundness = np.sqrt(np.maximum(across * down - skew**2, 0))
    steadiness = response.take(at) * roundness * np.hypot(gradient_x, gradient_y)
    count = min(response.size // _PIXELS_PER_KEYPOINT, _MOST_KEYPOINTS_OF_A_LEVEL, np.count_nonzero(steadiness))
    best = np.argsort(-steadiness)[:count]
    at = at[best]
    y, x = np.divmod(at, below)
    places = np.column_stack([x + slope(response, right) / across[best], y + slope(response, below) / down[best]])
    return places, np.arctan2(gradient_y[best], gradient_x[best])


def _local_maxima(response: Floats) -> Ints:
    """Return where a picture, away from its border, is higher than all round, as indices into its flattened form."""
    highest = np.zeros(response.shape, bool)
    inner = (slice(_BORDER_PX, -_BORDER_PX),) * 2
    highest[inner] = (response[inner] == cv2.dilate(response, None)[inner]) & (response[inner] > 0)
    return np.flatnonzero(highest)


def _patches(difference: Floats, places: Floats, directions: Floats) -> Floats:
    """Sample a disc round each keypoint, evenly, along a sunflower's spiral that starts in its direction."""
    steps = np.arange(DESCRIPTOR_LENGTH)
    spiral = _PATCH_RADIUS_PX * np.sqrt((steps + 1) / DESCRIPTOR_LENGTH) * np.exp(1j * _GOLDEN_ANGLE * steps)
    # As complex numbers, points are turned by a product.
    turns, centres = np.exp(1j * directions).astype(np.complex64), (places @ (1, 1j)).astype(np.complex64)
    points = centres[:, None] + turns[:, None] * spiral.astype(np.complex64)
    xy = points.view(np.float32).reshape(*points.shape, 2)
    return cv2.remap(difference, xy, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_CONSTANT)


def _quantised(patches: Floats) -> Descriptors:
    in_limits = unit_vectors(patches) * (math.sqrt(DESCRIPTOR_LENGTH) / _SAMPLE_LIMIT)
    return np.rint(in_limits.clip(-1, 1) * np.iinfo(np.int8).max).astype(np.int8)

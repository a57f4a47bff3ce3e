"""Between a photo's own size and the sizes at which the networks see it."""

from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.media.pixels import Pyramid
from bridgeseg.records import Rgb

ProbabilityMap = NDArray[np.uint8]  # (H, W): probability times 255.

GUIDE_RADIUS = 4  # In pixels of the reduced plane: about as far as the network's outlines are off.
GUIDE_DAMPING = 8.0**2  # Colours that differ by less than about its root, in grey levels, are one material.
GUIDE_SHARE = 0.7  # The rest stays the network's own outline, which holds where both sides have one colour.
LEAST_VARIANCE = 5.0**2  # Where probabilities times 255 vary less than this, no outline is near.
BLOCK_PX = 256


def resized(picture: NDArray[np.uint8], size: tuple[int, int]) -> NDArray[np.uint8]:
    """Resize to (width, height), averaging where that reduces."""
    # Exact halving is several times faster than area averaging by an odd factor.
    while picture.shape[1] >= 2 * size[0] and picture.shape[0] >= 2 * size[1]:
        picture = cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    if picture.shape[1::-1] == size:
        return picture
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if size[0] < picture.shape[1] else cv2.INTER_LINEAR)


def view_of(photo: Pyramid, size: tuple[int, int]) -> Rgb:
    """Resize a photo to (width, height), from the nearest of the reduced copies that all its users share."""
    return resized(photo.at_least(size), size)


def colour_fit(plane: ProbabilityMap, view: Rgb) -> NDArray[np.float32]:
    """Fit the plane, round each pixel, as a linear function of colour. Return (H, W, 4): three slopes and a level."""

    def local_mean(values: np.ndarray) -> np.ndarray:
        flat = np.ascontiguousarray(values.reshape(*plane.shape, -1), np.float32)
        return cv2.blur(flat, (2 * GUIDE_RADIUS + 1,) * 2).reshape(values.shape)

    colour, probability = view.astype(np.float32), plane.astype(np.float32)[..., None]
    mean_colour, mean_probability = local_mean(colour), local_mean(probability)
    varies = (local_mean(probability**2) - mean_probability**2)[..., 0] > LEAST_VARIANCE
    centre = mean_colour[varies]
    covariance = local_mean(colour * probability)[varies] - centre * mean_probability[varies]
    spread = local_mean(colour[..., None] * colour[..., None, :])[varies] - centre[:, :, None] * centre[:, None, :]
    slopes = np.zeros_like(colour)
    damped = spread + GUIDE_DAMPING * np.eye(3, dtype=np.float32)
    slopes[varies] = np.linalg.solve(damped, covariance[..., None])[..., 0]
    fit = GUIDE_SHARE * local_mean(np.dstack([slopes, mean_probability - (slopes * mean_colour).sum(2, keepdims=True)]))
    fit[..., 3:] += (1 - GUIDE_SHARE) * probability
    return fit


def refined(plane: ProbabilityMap, photo: Pyramid, threshold: float) -> ProbabilityMap:
    """Enlarge a plane to the photo's size so that its outlines follow the photo's own edges.

    This is He and Sun's fast guided filter. Only blocks that an outline crosses are worked out, and the network's
    own probability is kept wherever both agree, so that a defect's confidence does not change.
    """
    rgb, (height, width) = photo.reduced(1), photo.shape[:2]
    whole, level = resized(plane, (width, height)).copy(), round(threshold * 255)
    fit, step = colour_fit(plane, view_of(photo, plane.shape[::-1])), np.divide(plane.shape[::-1], (width, height))
    grain_px = max(3, round(0.75 / step[0]) | 1)  # Finer detail than this is the surface's grain, and no outline.
    for top, left in product(range(0, height, BLOCK_PX), range(0, width, BLOCK_PX)):
        x, y = max(0, left - grain_px), max(0, top - grain_px)
        block = whole[top : top + BLOCK_PX, left : left + BLOCK_PX]
        if block.max() <= level // 2 or block.min() > (255 + level) // 2:
            continue
        colour = rgb[y : top + BLOCK_PX + grain_px, x : left + BLOCK_PX + grain_px]
        to_plane = np.column_stack([np.diag(step), (np.array([x, y]) + 0.5) * step - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        terms = cv2.warpAffine(fit, to_plane, colour.shape[1::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
        guided = cv2.blur(np.einsum("yxc,yxc->yx", terms[..., :3], colour) + terms[..., 3], (grain_px, grain_px))
        inside = guided[top - y :, left - x :][:BLOCK_PX, :BLOCK_PX] > level
        block[:] = np.where(inside, np.maximum(block, min(level + 1, 255)), np.minimum(block, level))
    return whole

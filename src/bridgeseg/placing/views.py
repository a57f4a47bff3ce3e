"""What is kept of a photo for placing it: local features, and a small grey picture."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import msgspec
import numpy as np
import simplejpeg
from numpy.typing import NDArray

from bridgeseg.errors import InputError
from bridgeseg.geometry import distorted
from bridgeseg.records import Floats, Lens, Rgb

VERSION = 1
CODE_BYTES = 32
PICTURE_PIXELS = 1024 * 768
# SIFT's time follows the pixels that it searches, so a larger photo, which takes longer to inspect, is given more.
LEAST_SEARCHED_PIXELS, MOST_SEARCHED_PIXELS, SEARCHED_SHARE = 448 * 336, 656 * 492, 0.04
MOST_FEATURES = 4000
_LEAST_SIDE_PX = 24
_NOISE_LEVELS = 1.0  # Grey levels. Flatter ground than this is not amplified further.
_LIGHT_RADIUS_PX = 50
_JPEG_QUALITY = 75

Grey = NDArray[np.uint8]


class _Stored(msgspec.Struct, array_like=True):
    version: int
    size: tuple[int, int]
    step_px: tuple[float, float]
    keypoints: bytes
    codes: bytes
    jpeg: bytes


@dataclass(frozen=True, eq=False)
class View:
    """One photo's features. Coordinates are the full photo's undistorted pixels."""

    size: tuple[int, int]
    step_px: tuple[float, float]  # The photo's pixels in one of the small picture's, across and down.
    keypoints: NDArray[np.float32]  # (N, 4): x, y, diameter, and direction in radians; the largest first.
    codes: NDArray[np.uint8]  # (N, CODE_BYTES): descriptors, compared by Hamming distance.
    jpeg: bytes

    def picture(self) -> Grey:
        """Decode the small grey picture."""
        return simplejpeg.decode_jpeg(self.jpeg, "GRAY", fastdct=True)[..., 0]

    def to_bytes(self) -> bytes:
        """Return the view as MessagePack."""
        keypoints = self.keypoints.astype("<f4").tobytes()
        stored = _Stored(VERSION, self.size, self.step_px, keypoints, self.codes.tobytes(), self.jpeg)
        return msgspec.msgpack.encode(stored)

    @staticmethod
    def from_bytes(content: bytes) -> "View":
        """Read what `to_bytes` wrote. Raises InputError if it is damaged or of another version."""
        try:
            stored = msgspec.msgpack.decode(content, type=_Stored)
            keypoints = np.frombuffer(stored.keypoints, "<f4").reshape(-1, 4)
            codes = np.frombuffer(stored.codes, np.uint8).reshape(len(keypoints), CODE_BYTES)
        except (msgspec.DecodeError, ValueError) as error:
            raise InputError(f"A photo's stored features are damaged ({error}). Inspect it again.") from None
        if stored.version != VERSION:
            raise InputError(f"A photo's features are of version {stored.version}, not {VERSION}. Inspect it again.")
        return View(stored.size, stored.step_px, keypoints, codes, stored.jpeg)


def describe(rgb: Rgb, size: tuple[int, int], lens: Lens | None = None) -> View:
    """Describe a photo of `size` (width, height) from `rgb`, which may be a reduced copy of it."""
    grey = _reduced(cv2.cvtColor(np.ascontiguousarray(rgb), cv2.COLOR_RGB2GRAY), PICTURE_PIXELS)
    covered = _covered_px(rgb, size)
    step = covered / grey.shape[::-1]
    if lens is not None:
        grey = _straightened(grey, step, lens)
    pixels = min(max(size[0] * size[1] * SEARCHED_SHARE, LEAST_SEARCHED_PIXELS), MOST_SEARCHED_PIXELS)
    searched = _reduced(grey, pixels)
    keypoints, descriptors = _features(searched)
    zoom = covered / searched.shape[::-1]
    keypoints *= (*zoom, zoom.mean(), 1)
    mean, directions = _hashing()
    codes = np.packbits((descriptors - mean) @ directions > 0, axis=1)
    jpeg = simplejpeg.encode_jpeg(grey[..., None], _JPEG_QUALITY, "GRAY", "Gray", fastdct=True)
    return View((int(size[0]), int(size[1])), (float(step[0]), float(step[1])), keypoints, codes, jpeg)


def local_contrast(grey: Grey | Floats, radius_px: int) -> tuple[Floats, Floats]:
    """Return a picture's detail in units of its local spread, which evens out light, and that spread."""
    levels = grey.astype(np.float32)
    detail = levels - cv2.blur(levels, (2 * radius_px + 1,) * 2)
    spread = cv2.blur(np.abs(detail), (4 * radius_px + 1,) * 2)
    return detail / (spread + _NOISE_LEVELS), spread


def _covered_px(rgb: Rgb, size: tuple[int, int]) -> Floats:
    """Return how much of the photo the copy shows: halving drops an odd last row or column."""
    reduced = np.array(rgb.shape[1::-1])
    factor = max(round(max(size) / reduced.max()), 1)
    return np.array(reduced * factor if (np.array(size) // factor == reduced).all() else size, float)


def _reduced(grey: Grey, pixels: float) -> Grey:
    zoom = math.sqrt(pixels / grey.size)
    if zoom > 0.95:
        return grey
    size = max(round(grey.shape[1] * zoom), 1), max(round(grey.shape[0] * zoom), 1)
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA)


def _straightened(grey: Grey, step: Floats, lens: Lens) -> Grey:
    """Return the picture as an ideal lens would have taken it."""
    height, width = grey.shape
    coarse = np.array([width // 4 + 1, height // 4 + 1])  # The bending is smooth, so a coarse grid of it will do.
    ideal = (np.dstack(np.meshgrid(*map(np.arange, coarse))) + 0.5) * (width, height) / coarse
    shifts = cv2.resize((distorted(lens, ideal * step) / step - ideal).astype(np.float32), (width, height))
    places = shifts + np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    return cv2.remap(grey, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _features(grey: Grey) -> tuple[NDArray[np.float32], Floats]:
    """Return (N, 4) keypoints, the largest first, and their (N, 128) RootSIFT descriptors."""
    found: tuple[cv2.KeyPoint, ...] = ()
    if min(grey.shape) >= _LEAST_SIDE_PX:
        # With the contrast evened out, plain concrete gets as many features as a gauge or graffiti.
        even = np.clip(128 + 32 * local_contrast(grey, _LIGHT_RADIUS_PX)[0], 0, 255).astype(np.uint8)
        sift = cv2.SIFT_create(
            nfeatures=0,
            nOctaveLayers=3,
            contrastThreshold=0.012,
            edgeThreshold=10,
            sigma=1.1,  # Less blur than usual: as fine as a larger picture's features, at half of the time.
            descriptorType=cv2.CV_32F,
            enable_precise_upscale=True,
        )
        found, descriptors = sift.detectAndCompute(even, None)
    if not found:
        return np.empty((0, 4), np.float32), np.empty((0, 128), np.float32)
    keypoints = np.array([(*point.pt, point.size, math.radians(point.angle)) for point in found], np.float32)
    keypoints[:, :2] += 0.5
    # Large features are few and faint, but they are all that a close-up shares with its general view.
    worth = np.array([point.response for point in found]) * keypoints[:, 2] ** 2
    kept = np.argsort(-worth, kind="stable")[:MOST_FEATURES]
    kept = kept[np.lexsort(keypoints[kept].T[[3, 1, 0, 2]])[::-1]]
    return keypoints[kept], np.sqrt(descriptors[kept] / np.maximum(descriptors[kept].sum(1, keepdims=True), 1))


@cache
def _hashing() -> tuple[Floats, Floats]:
    """Return the mean descriptor, and the (128, bits) directions whose signs make a code.

    Both come from a seeded imitation of a wall, so that no code depends on the other photos.
    """
    random = np.random.RandomState(0)  # Unlike a Generator's, its stream is the same in every version of NumPy.
    descriptors = _features(_imitation_wall(random))[1]
    variances, axes = np.linalg.eigh(np.cov(descriptors.T))
    # The strong axes are whitened, so that bits differ; the weak ones are mostly noise, and are damped.
    weights = variances.clip(0) ** 0.75 / (variances + variances.mean()) ** 1.2
    turns = []
    for _ in range(CODE_BYTES * 8 // 128):
        left, _, right = np.linalg.svd(random.normal(size=(128, 128)))
        turns.append(left @ right)
    return descriptors.mean(0), (axes * weights @ axes.T @ np.hstack(turns)).astype(np.float32)


def _imitation_wall(random: np.random.RandomState, side: int = 256) -> Grey:
    """Return stains of all sizes, lines and pores."""
    grey = np.full((side, side), 128.0)
    for cell in 1, 2, 4, 8, 16, 32:
        grey += 5 * cv2.resize(random.normal(size=(side // cell,) * 2), grey.shape, interpolation=cv2.INTER_CUBIC)
    for x, y, to_x, to_y in random.randint(0, side, (12, 4)).tolist():
        grey += cv2.line(np.zeros_like(grey), (x, y), (to_x, to_y), random.normal(-15, 25), random.randint(1, 12))
    grey[tuple(random.randint(0, side, (2, 200)))] -= 150
    return cv2.GaussianBlur(grey, (0, 0), 0.7).clip(0, 255).astype(np.uint8)

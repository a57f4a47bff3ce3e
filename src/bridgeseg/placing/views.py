"""What is kept of a photo for placing it: local features, and a small grey picture."""

import math
from dataclasses import dataclass

import cv2
import msgspec
import numpy as np
import simplejpeg

from bridgeseg.errors import InputError
from bridgeseg.geometry import distorted
from bridgeseg.placing.features import DESCRIPTOR_LENGTH, Descriptors, Grey, Keypoints, find_features
from bridgeseg.records import Floats, Lens, Rgb

VERSION = 2
_WITH_OTHER_FEATURES = 1  # The version whose picture still serves.
PICTURE_PIXELS = 1024 * 768
_JPEG_QUALITY = 75
_HARDLY_SMALLER = 0.95
_LENS_GRID_PX = 4  # The bending is smooth, so a coarse grid of it will do.


class _Stored(msgspec.Struct, array_like=True):
    version: int
    size: tuple[int, int]
    step_px: tuple[float, float]
    keypoints: bytes
    descriptors: bytes
    jpeg: bytes


@dataclass(frozen=True, eq=False)
class View:
    """One photo's features. Coordinates are the full photo's undistorted pixels."""

    size: tuple[int, int]
    step_px: tuple[float, float]  # The photo's pixels in one of the small picture's, across and down.
    keypoints: Keypoints  # The largest first.
    descriptors: Descriptors
    jpeg: bytes

    def picture(self) -> Grey:
        """Decode the small grey picture."""
        return _decoded(self.jpeg)

    def to_bytes(self) -> bytes:
        """Return the view as MessagePack."""
        keypoints = self.keypoints.astype("<f4").tobytes()
        stored = _Stored(VERSION, self.size, self.step_px, keypoints, self.descriptors.tobytes(), self.jpeg)
        return msgspec.msgpack.encode(stored)

    @staticmethod
    def from_bytes(content: bytes) -> "View":
        """Read what `to_bytes` wrote. Raises InputError if it is damaged or of another version."""
        try:
            stored = msgspec.msgpack.decode(content, type=_Stored)
            if stored.version == _WITH_OTHER_FEATURES:
                return _view(_decoded(stored.jpeg), stored.size, stored.step_px, stored.jpeg)
            keypoints = np.frombuffer(stored.keypoints, "<f4").reshape(-1, 4)
            descriptors = np.frombuffer(stored.descriptors, np.int8).reshape(len(keypoints), DESCRIPTOR_LENGTH)
        except (msgspec.DecodeError, ValueError) as error:
            raise InputError(f"A photo's stored features are damaged ({error}). Inspect it again.") from None
        if stored.version != VERSION:
            raise InputError(f"A photo's features are of version {stored.version}, not {VERSION}. Inspect it again.")
        return View(stored.size, stored.step_px, keypoints, descriptors, stored.jpeg)


def describe(rgb: Rgb, size: tuple[int, int], lens: Lens | None = None) -> View:
    """Describe a photo of `size` (width, height) from `rgb`, which may be a reduced copy of it."""
    grey = _reduced(cv2.cvtColor(np.ascontiguousarray(rgb), cv2.COLOR_RGB2GRAY))
    step = _covered_px(rgb, size) / grey.shape[::-1]
    if lens is not None:
        grey = _straightened(grey, step, lens)
    jpeg = simplejpeg.encode_jpeg(grey[..., None], _JPEG_QUALITY, "GRAY", "Gray", fastdct=True)
    return _view(grey, (int(size[0]), int(size[1])), (float(step[0]), float(step[1])), jpeg)


def _view(grey: Grey, size: tuple[int, int], step_px: tuple[float, float], jpeg: bytes) -> View:
    keypoints, descriptors = find_features(grey)
    keypoints *= (*step_px, sum(step_px) / 2, 1)
    return View(size, step_px, keypoints, descriptors, jpeg)


def _decoded(jpeg: bytes) -> Grey:
    return simplejpeg.decode_jpeg(jpeg, "GRAY", fastdct=True)[..., 0]


def _covered_px(rgb: Rgb, size: tuple[int, int]) -> Floats:
    """Return how much of the photo the copy shows: halving drops an odd last row or column."""
    reduced = np.array(rgb.shape[1::-1])
    factor = max(round(max(size) / reduced.max()), 1)
    return np.array(reduced * factor if (np.array(size) // factor == reduced).all() else size, float)


def _reduced(grey: Grey) -> Grey:
    zoom = math.sqrt(PICTURE_PIXELS / grey.size)
    if zoom > _HARDLY_SMALLER:
        return grey
    size = max(round(grey.shape[1] * zoom), 1), max(round(grey.shape[0] * zoom), 1)
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA)


def _straightened(grey: Grey, step: Floats, lens: Lens) -> Grey:
    """Return the picture as an ideal lens would have taken it."""
    height, width = grey.shape
    coarse = np.array([width, height]) // _LENS_GRID_PX + 1
    ideal = (np.dstack(np.meshgrid(*map(np.arange, coarse))) + 0.5) * (width, height) / coarse
    shifts = cv2.resize((distorted(lens, ideal * step) / step - ideal).astype(np.float32), (width, height))
    places = shifts + np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    return cv2.remap(grey, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

"""Grey levels read from the photo along lines across a crack."""

import cv2
import numpy as np

from bridgeseg.media.pixels import Pixels
from bridgeseg.records import Floats

WINDOW_PX = 4096  # Stations are read window by window, so an orthomosaic is never held whole.
ROWS_AT_ONCE = 8000  # OpenCV's limit is 32,767.


def read_profiles(pixels: Pixels, points: Floats, normals: Floats, offsets: Floats, lanes: tuple[float, ...]) -> Floats:
    """Return (N, K) grey levels at `offsets` (K,) or (N, K) along each normal.

    Each is the mean over `lanes`, which are distances along the crack. Beyond the photo its edge repeats.
    """
    offsets = np.broadcast_to(offsets.astype(np.float32), (len(points), offsets.shape[-1]))
    profiles = np.empty(offsets.shape, np.float32)
    windows = (points // WINDOW_PX) @ (1, 1e6)
    for window in set(windows.tolist()):
        rows = np.flatnonzero(windows == window)
        for part in np.split(rows, range(ROWS_AT_ONCE, len(rows), ROWS_AT_ONCE)):
            profiles[part] = _read(pixels, points[part], normals[part], offsets[part], np.array(lanes))
    return profiles


def _read(pixels: Pixels, points: Floats, normals: Floats, offsets: Floats, lanes: Floats) -> Floats:
    margin = np.abs(offsets[:, [0, -1]]).max() + np.abs(lanes).max() + 3
    size = np.array(pixels.shape[1::-1])
    left, top = corner = np.clip(points.min(0) - margin, 0, size - 1).astype(int)
    right, bottom = np.clip(points.max(0) + margin, corner + 1, size).astype(int)
    starts = (points - corner - 0.5 + lanes[:, None, None] * normals[:, ::-1] * (-1, 1)).astype(np.float32)
    across = normals.astype(np.float32)
    x, y = ((starts[..., i, None] + offsets * across[:, i, None]).reshape(-1, offsets.shape[1]) for i in (0, 1))
    colours = cv2.remap(pixels[top:bottom, left:right], x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY).reshape(len(lanes), *offsets.shape).mean(0, dtype=np.float32)

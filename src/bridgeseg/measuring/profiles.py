"""Grey levels read from the photo along lines across a crack."""

import cv2
import numpy as np

from bridgeseg.media.pixels import Pixels
from bridgeseg.records import Floats

WINDOW_PX = 4096  # Stations are read window by window, so an orthomosaic is never held whole.
ROWS_AT_ONCE = 8000  # OpenCV's limit is 32,767.
MARGIN_PX = 3


def read_profiles(pixels: Pixels, points: Floats, normals: Floats, offsets: Floats, lanes: tuple[float, ...]) -> Floats:
    """Return (N, K) grey levels at `offsets` (K,) or (N, K) along each normal, evenly to both sides.

    Each is the mean over `lanes`, which are distances along the crack. Beyond the photo its edge repeats.
    """
    offsets = np.broadcast_to(offsets.astype(np.float32), (len(points), offsets.shape[-1]))
    profiles = np.empty(offsets.shape, np.float32)
    column, row = points.T.astype(np.int64) // WINDOW_PX
    windows = row * (pixels.shape[1] // WINDOW_PX + 2) + column
    for window in np.unique(windows):
        rows = np.flatnonzero(windows == window)
        for part in np.split(rows, range(ROWS_AT_ONCE, len(rows), ROWS_AT_ONCE)):
            profiles[part] = _read(pixels, points[part], normals[part], offsets[part], np.array(lanes))
    return profiles


def _read(pixels: Pixels, points: Floats, normals: Floats, offsets: Floats, lanes: Floats) -> Floats:
    margin = np.abs(offsets[:, -1]).max() + np.abs(lanes).max() + MARGIN_PX
    size = np.array(pixels.shape[1::-1])
    (x, y), (normal_x, normal_y) = points.T, normals.T.astype(np.float32)
    left, top = corner = np.clip((x.min() - margin, y.min() - margin), 0, size - 1).astype(int)
    right, bottom = np.clip((x.max() + margin, y.max() + margin), corner + 1, size).astype(int)
    # OpenCV puts a pixel's centre at whole numbers.
    lane_x = (x - left - 0.5 - lanes[:, None] * normal_y).astype(np.float32)
    lane_y = (y - top - 0.5 + lanes[:, None] * normal_x).astype(np.float32)
    map_x = (lane_x[..., None] + offsets * normal_x[:, None]).reshape(-1, offsets.shape[1])
    map_y = (lane_y[..., None] + offsets * normal_y[:, None]).reshape(-1, offsets.shape[1])
    window = pixels[top:bottom, left:right]
    colours = cv2.remap(window, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    greys = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY).reshape(len(lanes), *offsets.shape)
    return greys.sum(0, dtype=np.uint16) / np.float32(len(lanes))

"""Scale and tilt from a printed ArUco marker that lies on the surface."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.geometry import distorted, transformed, undistorted
from bridgeseg.media.pixels import Pixels, shrink, shrink_factor
from bridgeseg.records import Floats, Lens, Scale
from bridgeseg.scales.options import NoScale

# Ours comes first. The others are those that people print from marker generators.
DICTIONARIES = ("DICT_4X4_50", "DICT_5X5_250", "DICT_6X6_250", "DICT_4X4_250", "DICT_APRILTAG_36h11")
SEARCH_PX = 3100  # A larger photo is shrunk for the search; edges are then found at full size.
MIN_SIDE_PX = 40
EDGE_POINTS = 16  # Along each side of a cell.
PRINT_ERROR = 0.01


def marker_cells(number: int = 0, dictionary: str = DICTIONARIES[0]) -> NDArray[np.bool_]:
    """Return a marker's square of cells, its black border included; True is white."""
    family = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, dictionary))
    return family.generateImageMarker(number, family.markerSize + 2) > 0


def marker_scale(pixels: Pixels, side_mm: float, lens: Lens | None = None) -> Scale:
    """Return the scale in the plane of the photo's largest marker. Raises NoScale if there is none."""
    corners, cells = _detect(pixels)
    left, top = np.maximum(corners.min(0) - 0.3 * np.ptp(corners, axis=0), 0).astype(int)
    right, bottom = (corners.max(0) + 0.3 * np.ptp(corners, axis=0)).astype(int)
    grey = cv2.cvtColor(pixels[top:bottom, left:right], cv2.COLOR_RGB2GRAY).astype(np.float32)
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float) * len(cells)
    # The homography leads to the undistorted photo, here counted from the corner of the part that was cut out.
    near = lens and replace(lens, centre=(lens.centre[0] - left, lens.centre[1] - top))
    to_photo = _homography(square, undistorted(near, corners - (left, top)))
    # The detector's corners are good to a pixel, which would misjudge the tilt by several degrees.
    for _ in range(3):
        to_photo, scatter = _refined(to_photo, grey, cells, near)
    corners = transformed(to_photo, square) + (left, top)  # noqa: RUF005
    to_mm = np.linalg.inv(_homography(square * side_mm / len(cells), corners))
    to_mm /= to_mm[2] @ (*corners.mean(0), 1)  # Positive on our side of the horizon, and 1 at the marker.
    side_px = math.sqrt(cv2.contourArea(corners.astype(np.float32)))
    # An error of tilt grows with the distance from the marker; this is its share half a photo away.
    tilt_error = max(scatter, 0.1) / side_px * math.hypot(*pixels.shape[:2]) / 2 / side_px
    return Scale(
        math.sqrt(abs(np.linalg.det(to_mm))),
        "marker",
        round(math.hypot(PRINT_ERROR, tilt_error), 4),
        tuple(to_mm.ravel().tolist()),
        marker=tuple(map(tuple, distorted(lens, corners).round(2).tolist())),
        lens=lens,
    )


def _detect(pixels: Pixels) -> tuple[Floats, NDArray[np.bool_]]:
    """Return the largest marker's (4, 2) corners and its cells."""
    height, width = pixels.shape[:2]
    factor = shrink_factor(max(height, width), SEARCH_PX)
    grey = cv2.cvtColor(shrink(pixels, (0, 0, width, height), factor), cv2.COLOR_RGB2GRAY)
    settings = cv2.aruco.DetectorParameters()
    settings.errorCorrectionRate = 0  # A marker seen in a stain would put a wrong size on every defect.
    for name in DICTIONARIES:
        family = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, name))
        quads, numbers, _ = cv2.aruco.ArucoDetector(family, settings).detectMarkers(grey)
        if len(quads):
            areas = [cv2.contourArea(quad.reshape(4, 2)) * factor**2 for quad in quads]
            best = int(np.argmax(areas))
            if areas[best] >= MIN_SIDE_PX**2:
                corners = (quads[best].reshape(4, 2).astype(float) + 0.5) * factor
                return corners, marker_cells(int(numbers.ravel()[best]), name)
    least = max(MIN_SIDE_PX, 30 * factor)
    raise NoScale(f"no marker was found; it must be whole, with white round it, and {least} px wide or more")


def _refined(to_photo: Floats, grey: Floats, cells: NDArray[np.bool_], lens: Lens | None) -> tuple[Floats, float]:
    """Fit the homography to every edge between black and white; also return the edges' scatter in px."""
    points, towards_white = _edges(cells)
    cell_px = math.sqrt(abs(np.linalg.det(to_photo / (to_photo[2] @ (len(cells) / 2, len(cells) / 2, 1)))))
    steps = np.linspace(-1, 1, 25) * min(0.45, max(8 / cell_px, 0.08))
    places = distorted(lens, transformed(to_photo, points[:, None] + steps[:, None] * towards_white[:, None])) - 0.5
    levels = cv2.remap(grey, places.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    black, white = levels[:, :3].mean(1), levels[:, -3:].mean(1)
    whiteness = (levels.mean(1) - black) / np.maximum(white - black, 1)
    shifts = (0.5 - whiteness) * len(steps) * (steps[1] - steps[0])

    # How far each edge moves with each of the homography's 8 terms, and with the spread of white into black.
    (x, y), (nx, ny) = points.T, towards_white.T
    outward = nx * x + ny * y
    terms = np.column_stack([nx * x, nx * y, nx, ny * x, ny * y, ny, -outward * x, -outward * y, np.ones(len(x))])
    good = white - black > np.median(white - black) / 3
    for _ in range(3):  # Dirt, tape or a finger spoils some edges.
        change = np.linalg.lstsq(terms[good], shifts[good])[0]
        misses = np.abs(shifts - terms @ change)
        good &= misses <= 5 * np.median(misses[good])
    return to_photo @ (np.eye(3) + np.append(change[:8], 0).reshape(3, 3)), float(misses[good].mean() * cell_px)


def _edges(cells: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """Return (N, 2) points on the edges between black and white, in cells, and the (N, 2) direction to the white."""
    padded = np.pad(cells, 1, constant_values=True).astype(int)
    points, directions = [], []
    for image, order in (padded, [0, 1]), (padded.T, [1, 0]):
        rises = np.diff(image[1:-1], axis=1)
        for row, column in np.argwhere(rises):
            along = row + np.linspace(0.25, 0.75, EDGE_POINTS)
            points.append(np.column_stack([np.full(EDGE_POINTS, column), along])[:, order])
            directions.append(np.tile((rises[row, column], 0), (EDGE_POINTS, 1))[:, order])
    return np.concatenate(points), np.concatenate(directions)


def _homography(source: Floats, target: Floats) -> Floats:
    return cv2.getPerspectiveTransform(source.astype(np.float32), target.astype(np.float32))

"""Pattern (map) cracking: cracks that divide the surface into cells."""

from collections.abc import Sequence

import cv2
import numpy as np

from bridgeseg.measuring.shapes import array_of
from bridgeseg.records import Floats, Line

CHART_PX = 384  # The longer side of the chart on which cells are looked for.
BRIDGED_GAPS_PX = (1.5, 4.0, 10.0)  # On the chart. Cracks are found with breaks, so each is thickened by these in turn.
MIN_BRANCHES = 4
MIN_CELLS = 3
MIN_CELL_RADIUS = 2.5  # In bridged gaps: a cell is much wider than any break in its rim.
MAX_CELL_ELONGATION = 4.0  # Its area over its width squared. The loops of a braided crack are slivers.
MIN_CELL_COVER = 0.5  # Of the hull round the cells. Loops strung along one crack cover little of it.


def cell_sizes(centrelines: Sequence[tuple[Line, ...]]) -> list[float | None]:
    """Return, for each crack, the median width in px of the cells of its pattern, or None where it is in none."""
    sizes: list[float | None] = [None] * len(centrelines)
    if sum(map(len, centrelines)) < MIN_BRANCHES:
        return sizes
    cracks = [[array_of(line) for line in centreline] for centreline in centrelines]
    points = np.concatenate([line for crack in cracks for line in crack])
    corner, extent = points.min(0), np.ptp(points, axis=0)
    px_per_cell, margin = max(float(extent.max()) / CHART_PX, 1.0), int(max(BRIDGED_GAPS_PX)) + 2
    charted = [[((line - corner) / px_per_cell + margin).astype(np.int32) for line in crack] for crack in cracks]
    chart = np.ones((extent[::-1] / px_per_cell).astype(int) + 2 * margin + 1, np.uint8)
    cv2.polylines(chart, [line for crack in charted for line in crack], False, 0)
    clearance = cv2.distanceTransform(chart, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)

    for gap in BRIDGED_GAPS_PX:
        for pattern, cell_width in _patterns(clearance, gap):
            for number, crack in enumerate(charted):
                x, y = np.concatenate(crack).T
                if sizes[number] is None and pattern[y, x].mean() >= 0.5:
                    sizes[number] = round(cell_width * px_per_cell, 1)
    return sizes


def _patterns(clearance: Floats, gap: float) -> list[tuple[np.ndarray, float]]:
    """Return the ground of each network of cracks that encloses enough cells, and the cells' median width."""
    rims, hierarchy = cv2.findContours((clearance <= gap).view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    cells: dict[int, list[tuple[np.ndarray, float]]] = {}
    for rim, network in zip(rims, hierarchy[0, :, 3].tolist(), strict=True):
        if network >= 0 and (width := _cell_width(rim, clearance, gap)):
            cells.setdefault(network, []).append((rim, width))
    patterns = []
    for own in cells.values():
        hull = cv2.convexHull(np.concatenate([rim for rim, _ in own]))
        covered = sum(_area_to_cracks(rim, gap) for rim, _ in own)
        if len(own) >= MIN_CELLS and covered >= MIN_CELL_COVER * cv2.contourArea(hull):
            width = float(np.median([width for _, width in own]))
            ground = cv2.fillConvexPoly(np.zeros(clearance.shape, np.uint8), hull, 1)
            cv2.polylines(ground, [hull], True, 1, thickness=int(2 * width))  # The open cells at its edge.
            patterns.append((ground, width))
    return patterns


def _cell_width(rim: np.ndarray, clearance: Floats, gap: float) -> float | None:
    """Return the diameter of the largest circle in an enclosed piece of surface, or None if that is no cell."""
    left, top, width, height = cv2.boundingRect(rim)
    inside = cv2.fillPoly(np.zeros((height, width), np.uint8), [rim], 1, offset=(-left, -top))
    radius = float((clearance[top : top + height, left : left + width] * inside).max())
    is_cell = radius >= MIN_CELL_RADIUS * gap and _area_to_cracks(rim, gap) <= MAX_CELL_ELONGATION * (2 * radius) ** 2
    return 2 * radius if is_cell else None


def _area_to_cracks(rim: np.ndarray, gap: float) -> float:
    """Return a cell's area up to the cracks themselves, which lie `gap` outside its rim."""
    return cv2.contourArea(rim) + gap * cv2.arcLength(rim, True)

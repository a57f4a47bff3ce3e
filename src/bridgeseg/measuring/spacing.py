"""How far a crack lies from the next one that runs beside it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import cv2
import numpy as np

from bridgeseg.measuring.groups import Groups, Polylines
from bridgeseg.measuring.patterns import cell_sizes
from bridgeseg.measuring.shapes import array_of, normals_of
from bridgeseg.records import UNLISTED, Defect, Floats, Ints, Line

CELLS = 768  # Along the longer side of the map on which rays are followed.
MAX_ANGLE_DEG = 30
HEADING_PX = 60  # A crack zigzags, so its direction is taken over this much to either side.
SAMPLE_STEP_PX, MIN_SAMPLES, MAX_SAMPLES = 16, 3, 100  # Along each branch.
RAYS = 9  # From each defect's longest branch.
RAYS_AT_ONCE = 2048
STEPS_AT_ONCE = 64
RAY_STEP_CELLS = 0.7  # Under half a diagonal, so that a ray steps over no line.
FIRST_STEP = 2  # Clear of the ray's own branch.
MARGIN_CELLS = 1.5


def respaced(defects: Sequence[Defect]) -> list[Defect]:
    """Return one photo's defects with `spacing_px` and `in_pattern`. Rejected and doubtful ones are no neighbours.

    The spacing is the median distance to the nearest parallel branch of the same class, if most of the defect's
    longest branch has one. In pattern cracking it is the size of the cells. `with_scale` then gives it in mm.
    """
    result = list(defects)
    lines = [i for i, defect in enumerate(defects) if defect.centreline and defect.status not in UNLISTED]
    for label in {defects[index].label for index in lines}:
        chosen = [index for index in lines if defects[index].label == label]
        centrelines = [defects[index].centreline for index in chosen]
        for index, gap, cell in zip(chosen, _spacings(centrelines), cell_sizes(centrelines), strict=True):
            spacing, in_pattern = cell or gap, cell is not None
            if (spacing, in_pattern) != (defects[index].spacing_px, defects[index].in_pattern):
                result[index] = replace(defects[index], spacing_px=spacing, spacing_mm=None, in_pattern=in_pattern)
    return result


def _spacings(centrelines: list[tuple[Line, ...]]) -> list[float | None]:
    branches = [line for centreline in centrelines for line in centreline]
    if len(branches) < 2:
        return [None] * len(centrelines)
    lines = Polylines(array_of(tuple(chain.from_iterable(branches))), Groups([len(line) for line in branches]))
    samples = Groups(np.minimum(lines.lengths / SAMPLE_STEP_PX, MAX_SAMPLES) + MIN_SAMPLES)
    branch, counts = samples.number, samples.counts
    along = samples.place * samples.spread(lines.lengths / (counts - 1))
    points, ahead, behind = lines.at(branch, np.stack([along, along + HEADING_PX, along - HEADING_PX]))
    normals = normals_of(ahead - behind)
    longest = np.cumsum([0, *map(len, centrelines[:-1])])
    shares = (np.arange(RAYS) + 0.5) / RAYS
    sources = (samples.starts[longest, None] + counts[longest, None] * shares).astype(int).ravel()

    places = (points - points.min(0)) / max(float(np.ptp(points, axis=0).max()) / CELLS, 1.0) + MARGIN_CELLS
    chart = _chart(places, branch)
    unique, back = np.unique(sources, return_inverse=True)
    batches = np.split(unique, range(RAYS_AT_ONCE, len(unique), RAYS_AT_ONCE))
    hits = np.concatenate([_first_hits(chart, places, normals, branch, batch) for batch in batches])[back]
    across = np.abs(((points[hits] - points[sources]) * normals[sources]).sum(1))
    gaps = np.sort(np.where(hits >= 0, across, np.inf).reshape(-1, RAYS))
    seen = np.isfinite(gaps).sum(1).tolist()
    return [round(row[n // 2], 1) if 2 * n > RAYS else None for row, n in zip(gaps.tolist(), seen, strict=True)]


def _chart(places: Floats, branch: Ints) -> Ints:
    """Return a map that holds a sample's number along each branch, and -1 elsewhere."""
    cells = places.astype(np.int32)
    chart = np.full(cells.max(0)[::-1] + 2, -1, np.int32)
    points = cells.tolist()
    for index in np.flatnonzero(branch[1:] == branch[:-1]).tolist():
        cv2.line(chart, points[index], points[index + 1], index, 1, cv2.LINE_4)  # No ray slips through a corner.
    return chart


def _first_hits(chart: Ints, places: Floats, normals: Floats, branch: Ints, sources: Ints) -> Ints:
    """Look both ways from each source; return the first sample met on another, parallel branch, or -1."""
    hits, waiting = np.full(len(sources), -1), np.arange(len(sources))
    starts, headings = (places - 0.5).astype(np.float32), normals.astype(np.float32)
    for first in range(FIRST_STEP, int(math.hypot(*chart.shape) / RAY_STEP_CELLS), STEPS_AT_ONCE):
        rows = sources[waiting]
        steps = np.outer(np.arange(first, first + STEPS_AT_ONCE) * RAY_STEP_CELLS, (1, -1)).ravel().astype(np.float32)
        x, y = (starts[rows, i, None] + steps * headings[rows, i, None] for i in (0, 1))
        met = cv2.remap(chart, x, y, cv2.INTER_NEAREST, borderValue=-1)
        ray, step = np.divmod(np.flatnonzero(met >= 0), len(steps))
        source, other = rows[ray], met[ray, step]
        parallel = np.abs((normals[source] * normals[other]).sum(1)) > math.cos(math.radians(MAX_ANGLE_DEG))
        good = parallel & (branch[source] != branch[other])
        found, nearest = np.unique(ray[good], return_index=True)
        hits[waiting[found]] = other[good][nearest]
        waiting = waiting[hits[waiting] < 0]
        if not len(waiting):
            break
    return hits

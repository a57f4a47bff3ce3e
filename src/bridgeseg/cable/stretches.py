"""Storing the unrolled sheath as an inspection: one photo for each metre, with each defect whole on one of them."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from bridgeseg.cable.coverage import describe_coverage
from bridgeseg.cable.joining import Piece, group_pieces, is_defect, whole_region
from bridgeseg.cable.rays import Floats
from bridgeseg.cable.ribs import is_rib
from bridgeseg.cable.rig import Rig
from bridgeseg.cable.rims import snapped
from bridgeseg.cable.route import Route
from bridgeseg.cable.sweep import Sweep
from bridgeseg.cable.unrolling import UNSEEN_GREY
from bridgeseg.files import write_atomic
from bridgeseg.measuring import measure_regions
from bridgeseg.media.photo import read_photo
from bridgeseg.records import Defect, Photo, Region, Rgb, Scale
from bridgeseg.report.sheath import Sheath, Stretch
from bridgeseg.store import Inspection, save_photo
from bridgeseg.store.pictures import encode_jpeg

PATCHES = ("spalling", "attachment")
MARGIN_PX = 48  # Round a defect that reaches beyond its stretch.
STUB_M = 0.25  # A shorter stretch at either end goes with its neighbour.
SCALE_ERROR = 0.03  # A few mm in `distance_mm`, or a robot that rides off centre.


def save_stretches(
    inspection: Inspection, rig: Rig, route: Route, swept: Sweep, progress: Callable[[float], None]
) -> Sheath:
    """Save the photos, and return where they lie and what was seen."""
    grid = swept.grid
    first_x, seen = _seen_columns(swept)
    start_m, end_m = first_x / grid.px_per_m, (first_x + len(seen)) / grid.px_per_m
    marks = range(math.ceil(start_m + STUB_M), math.floor(end_m - STUB_M) + 1)
    edges = [first_x, *(metre * grid.px_per_m for metre in marks), first_x + len(seen)]
    groups = defaultdict(list)
    for group in group_pieces(swept.pieces, grid):
        groups[bisect_right(edges[1:-1], group[0].x)].append(group)
    stretches = []
    for index, (left, right) in enumerate(pairwise(edges)):
        regions = _regions(groups.pop(index, []), rig, swept)
        stretches.append(_save(inspection, rig, route, swept, regions, left, right))
        progress((index + 1) / (len(edges) - 1))
    if not route.placed:
        return Sheath(rig.diameter_mm)
    return describe_coverage(rig, route, tuple(stretches), first_x, seen, grid.px_per_m)


def _seen_columns(swept: Sweep) -> tuple[int, Floats]:
    """Return the first column that any frame saw, and the seen share of each from there to the last."""
    blank = np.zeros(swept.grid.tile_px, np.float32)
    seen = np.concatenate([swept.seen.get(number, blank) for number in range(min(swept.seen), max(swept.seen) + 1)])
    first, last = int((seen > 0).argmax()), len(seen) - int((seen[::-1] > 0).argmax())
    return min(swept.seen) * swept.grid.tile_px + first, seen[first:last]


def _regions(groups: Sequence[Sequence[Piece]], rig: Rig, swept: Sweep) -> list[Region]:
    regions = (whole_region(group, swept.grid) for group in groups)
    return [region for region in regions if is_defect(region, swept.thresholds, rig.min_size_mm / swept.grid.mm)]


def _save(
    inspection: Inspection, rig: Rig, route: Route, swept: Sweep, regions: list[Region], left: int, right: int
) -> Stretch:
    grid = swept.grid
    end = max([right, *(region.box[2] + MARGIN_PX for region in regions if region.box[2] > right)])
    rows = max([grid.rows, *(region.box[3] + MARGIN_PX for region in regions if region.box[3] > grid.rows)])
    picture = _picture(swept, left, end, rows)
    metre = (left + right) // 2 // grid.px_per_m
    name = f"{'metre' if route.placed else 'views'}-{'minus-' * (metre < 0)}{abs(metre):03}.jpg"
    write_atomic(inspection.folder / "sheath" / name, encode_jpeg(picture, 90))
    scale = Scale(grid.mm, "rig", SCALE_ERROR)
    local = [replace(region, x=region.x - left) for region in regions]
    local = [region for region in local if not is_rib(picture, region, grid)]
    regions = [replace(region, x=region.x + left) for region in local]
    local = [snapped(picture, region) if region.label in PATCHES else region for region in local]
    defects = tuple(
        _placed(defect, region, inspection, route, swept)
        for defect, region in zip(measure_regions(picture, local, scale), regions, strict=True)
    )
    photo = Photo(name, f"sheath/{name}", end - left, rows, defects, scale, rig.name, "sheath")
    save_photo(inspection, photo, picture, local)
    return Stretch(name, left / grid.px_per_m, right / grid.px_per_m, (0, 0, right - left, grid.rows))


def _picture(swept: Sweep, left: int, right: int, rows: int) -> Rgb:
    """Put tiles together; rows beyond the circumference start again at 12 o'clock."""
    grid = swept.grid
    picture = np.full((rows, right - left, 3), UNSEEN_GREY, np.uint8)
    for number in range(left // grid.tile_px, (right - 1) // grid.tile_px + 1):
        if number in swept.seen:
            x = number * grid.tile_px
            start, end = max(x, left), min(x + grid.tile_px, right)
            picture[: grid.rows, start - left : end - left] = read_photo(swept.tile_path(number))[
                :, start - x : end - x
            ]
    picture[grid.rows :] = picture[np.arange(grid.rows, rows) % grid.rows]
    return picture


def _placed(defect: Defect, region: Region, inspection: Inspection, route: Route, swept: Sweep) -> Defect:
    """Add a defect's place on the cable, and keep the frame that shows it best."""
    y, x = np.nonzero(region.mask)
    y, x = y + region.y, x + region.x
    along_m = (float(x.mean()) + 0.5) / swept.grid.px_per_m
    clock = round((float(y.mean()) + 0.5) / swept.grid.rows * 12, 2) % 12 or 12
    best_frame = _best_frame(swept, x[:: len(x) // 200 + 1], y[:: len(x) // 200 + 1])
    if best_frame:
        write_atomic(inspection.folder / "frames" / best_frame, (swept.scratch / best_frame).read_bytes())
    doubt_mm = route.doubt_mm[np.abs(route.along_mm - along_m * 1000).argmin()]
    note = f"Position uncertain: {doubt_mm / 1000:.2f} m of the way here is estimated." if doubt_mm else ""
    return replace(
        defect,
        along_m=round(along_m, 3) if route.placed else None,
        clock=round(clock, 2),
        best_frame=best_frame and f"frames/{best_frame}",
        note=note if route.placed else "Position uncertain: no motion could be measured.",
    )


def _best_frame(swept: Sweep, x: np.ndarray, y: np.ndarray) -> str | None:
    """Name the kept frame that sees some points of the unrolled sheath best."""
    scores, low, high = {}, int(x.min()), int(x.max())
    for station in swept.stations:
        weight = swept.footprints[station.camera].weight
        if low - weight.shape[1] < station.x <= high and (swept.scratch / station.name).exists():
            rows, columns = (y - station.y) % swept.grid.rows, x - station.x
            inside = (rows < len(weight)) & (columns >= 0) & (columns < weight.shape[1])
            scores[station.name] = np.cbrt(weight[rows[inside], columns[inside]]).sum()
    return max(scores, key=scores.__getitem__, default=None)

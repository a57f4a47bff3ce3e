"""Storing the unrolled sheath as an inspection: one photo for each metre, with each defect whole on one of them."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from bridgeseg.cable.footage import ahead
from bridgeseg.cable.joining import group_pieces
from bridgeseg.cable.reruns import (
    claims_of,
    homes_of,
    identity_of_same,
    place_leftovers,
    refit_review,
    review_of,
    stored_identities,
)
from bridgeseg.cable.rig import Rig
from bridgeseg.cable.rims import snapped
from bridgeseg.cable.route import Route
from bridgeseg.cable.sweep import Sweep
from bridgeseg.cable.verdicts import is_large, judged
from bridgeseg.classes import class_of
from bridgeseg.files import write_atomic
from bridgeseg.measuring import measure_regions
from bridgeseg.records import Defect, Photo, Region, Scale
from bridgeseg.store import Inspection, save_photo
from bridgeseg.store.edits import Edits
from bridgeseg.store.pictures import encode_jpeg
from bridgeseg.store.sheath import CableStretch, Sheath
from bridgeseg.store.staleness import digest
from bridgeseg.surfaces import Axes

MARGIN_PX = 48  # Round a defect that reaches beyond its stretch.
STUB_M = 0.25  # A shorter stretch at either end goes with its neighbour.
SCALE_ERROR = 0.03  # A few mm in `distance_mm`, or a robot that rides off centre.


@dataclass(frozen=True)
class PlannedPicture:
    """One picture that is to be made: its columns of the unrolled sheath, and what it is known by."""

    stretch: CableStretch
    left: int
    right: int
    contents: str  # A digest of the ground that it shows.
    identity: str  # That digest, or the identity that an earlier run gave the same ground.


def cut_up(inspection: Inspection, route: Route, swept: Sweep, earlier: Sheath | None) -> list[PlannedPicture]:
    """Cut the sheath at each whole metre, and recognise the pictures that the folder holds already."""
    grid, (first_x, end_x) = swept.grid, swept.extent
    marks = range(math.ceil(first_x / grid.px_per_m + STUB_M), math.floor(end_x / grid.px_per_m - STUB_M) + 1)
    stored = {one.photo: one for one in earlier.stretches} if earlier else {}
    identities = stored_identities(inspection)
    cuts = []
    for left, right in pairwise([first_x, *(metre * grid.px_per_m for metre in marks), end_x]):
        metre = (left + right) // 2 // grid.px_per_m
        name = f"{'metre' if route.placed else 'views'}-{'minus-' * (metre < 0)}{abs(metre):03}.jpg"
        stretch = CableStretch(name, left / grid.px_per_m, right / grid.px_per_m, (0, 0, right - left, grid.rows))
        contents = digest(stretch, swept.checksum(left, right))
        identity = earlier.identities.get(contents) if earlier else None
        if identity is None and identities.get(name, contents) != contents:
            picture = swept.picture(left, right, grid.rows)
            identity = identity_of_same(inspection, stored.get(name, stretch), stretch, picture, grid)
        cuts.append(PlannedPicture(stretch, left, right, contents, identity or contents))
    return cuts


def save_stretches(
    inspection: Inspection,
    rig: Rig,
    route: Route,
    swept: Sweep,
    cuts: Sequence[PlannedPicture],
    run: str,
    pool: Executor,
    progress: Callable[[float], None],
) -> None:
    """Save a photo for each cut, with the review that it had."""
    grid, reviews = swept.grid, [review_of(inspection, cut.stretch.photo, cut.identity) for cut in cuts]
    every = zip(cuts, reviews, ahead(_regions_by_cut(cuts, reviews, rig, swept), pool), strict=True)
    for done, (cut, review, regions) in enumerate(every, 1):
        name, (width, height) = cut.stretch.photo, _size(cut, regions, review, grid.rows)
        picture, scale = swept.picture(cut.left, cut.left + width, height), Scale(grid.mm, "rig", SCALE_ERROR)
        write_atomic(inspection.folder / "sheath" / name, encode_jpeg(picture, 90))
        found = [replace(region, x=region.x - cut.left) for region in regions]
        local = [snapped(picture, region) if class_of(region.label).shape == "area" else region for region in found]
        defects = tuple(
            _placed(defect, replace(region, x=region.x + cut.left), inspection, route, swept)
            for defect, region in zip(measure_regions(picture, local, scale), found, strict=True)
        )
        photo = Photo(name, f"sheath/{name}", width, height, defects, scale, rig.name, "sheath")
        photo = replace(photo, identity=cut.identity, run=run)
        if review:
            refit_review(inspection, photo)
        save_photo(inspection, photo, picture, local)
        if review:
            axes = Axes(cut.stretch.start_m if route.placed else None, grid.px_per_m, grid.rows)
            place_leftovers(inspection, photo, axes)
        progress(done / len(cuts))


def _regions_by_cut(
    cuts: Sequence[PlannedPicture], reviews: Sequence[Edits | None], rig: Rig, swept: Sweep
) -> Iterator[list[Region]]:
    """Yield each picture's defects, in the pixels of the whole sheath. Only a few pictures' are in memory at once."""
    grid, starts, min_size_px = swept.grid, [cut.left for cut in cuts[1:]], rig.min_size_mm / swept.grid.mm
    groups, homed = defaultdict(list), defaultdict[int, list[Region]](list)
    for group in group_pieces(swept.pieces, grid):
        groups[bisect_right(starts, group[0].x)].append(group)
    for index in range(len(cuts)):
        near = range(max(index - 1, 0), min(index + 2, len(cuts)))
        claims = [claim for other in near for claim in claims_of(reviews[other], other, cuts[other].left)]
        for region in judged(groups.pop(index, []), swept, min_size_px):
            for home, part in homes_of(region, index, claims, grid.rows):
                homed[home] += [part] if is_large(part, min_size_px) else []
        if index:
            yield homed.pop(index - 1, [])
    yield homed.pop(len(cuts) - 1, [])


def _size(cut: PlannedPicture, regions: Sequence[Region], review: Edits | None, rows: int) -> tuple[int, int]:
    """Return the size of a picture that holds its defects whole, and all that the reviewer saw of it."""
    end = max([cut.right, *(region.box[2] + MARGIN_PX for region in regions if region.box[2] > cut.right)])
    bottom = max([rows, *(region.box[3] + MARGIN_PX for region in regions if region.box[3] > rows)])
    return (max(end - cut.left, review.width), max(bottom, review.height)) if review else (end - cut.left, bottom)


def _placed(defect: Defect, region: Region, inspection: Inspection, route: Route, swept: Sweep) -> Defect:
    """Add a defect's place on the cable, and keep the frame that shows it best."""
    y, x = np.nonzero(region.mask)
    y, x = y + region.y, x + region.x
    along_m = (float(x.mean()) + 0.5) / swept.grid.px_per_m
    best_frame = _best_frame(swept, x[:: len(x) // 200 + 1], y[:: len(x) // 200 + 1])
    if best_frame:
        write_atomic(inspection.folder / "frames" / best_frame, (swept.scratch / best_frame).read_bytes())
    doubt_mm = route.doubt_mm[np.abs(route.along_mm - along_m * 1000).argmin()]
    note = f"Position uncertain: {doubt_mm / 1000:.2f} m of the way here is estimated." if doubt_mm else ""
    return replace(
        defect,
        along_m=round(along_m, 3) if route.placed else None,
        clock=Axes(0, swept.grid.px_per_m, swept.grid.rows).clock(float(y.mean()) + 0.5),
        best_frame=best_frame and f"frames/{best_frame}",
        note=note if route.placed else "Position along the cable uncertain: no motion could be measured.",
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

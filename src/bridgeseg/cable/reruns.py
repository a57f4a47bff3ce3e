"""A second run into a cable's folder: a review stays with the footage that it was made on, whatever the model.

A picture is known by the ground that it shows, and not by its size, which follows the defects found on it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np

from bridgeseg.cable.pieces import family_of
from bridgeseg.cable.unrolling import SheathGrid
from bridgeseg.errors import InputError
from bridgeseg.geometry import merge, regions_of
from bridgeseg.linking.projection import centre_of
from bridgeseg.media.photo import read_photo
from bridgeseg.records import Box, Photo, Region, Rgb
from bridgeseg.store import Inspection
from bridgeseg.store.carry_over import MIN_SHARED
from bridgeseg.store.edits import Decision, Edits, edits_lock, has_edits, read_edits, settle_edits, write_edits
from bridgeseg.store.sheath import CableStretch, read_sheath
from bridgeseg.store.versions import DamagedError
from bridgeseg.surfaces import Axes

SHIFT_PX = 2  # Two releases may round a picture's edges differently.
CELL_PX, SHADING_CELLS = 4, 4.0  # Pictures are compared in cells of this size, without the shading of a wider blur.
SAME_CORRELATION = 0.8
SAME_GREY_LEVELS = 30  # No mark may be in one of them alone.


@dataclass(frozen=True)
class Claim:
    """Where a reviewer judged something, in the pixels of the whole sheath."""

    picture: int
    left: int  # Of that picture.
    family: str
    box: Box


def stored_identities(inspection: Inspection) -> dict[str, str]:
    """Map the name of each stored picture to its identity; that of a damaged record is empty."""
    identities = dict.fromkeys(inspection.names(removed=True), "")
    for name in identities:
        with suppress(DamagedError):
            identities[name] = inspection.head(name).identity
    return identities


def needs_plain_tracking(inspection: Inspection) -> bool:
    """Tell whether a review lies on plainly tracked pictures. Any other tracking would move them away under it."""
    earlier = read_sheath(inspection.folder)
    return bool(earlier and earlier.plain_tracking and has_edits(inspection.folder))


def identity_of_same(
    inspection: Inspection, earlier: CableStretch, now: CableStretch, picture: Rgb, grid: SheathGrid
) -> str | None:
    """Return the identity of the stored picture of a stretch, if it was unrolled from the same footage as `picture`."""
    if max(abs(earlier.start_m - now.start_m), abs(earlier.end_m - now.end_m)) * grid.px_per_m > SHIFT_PX:
        return None
    with suppress(InputError, FileNotFoundError):
        photo = inspection.photo(now.photo, shapes=False, edits=False)
        settle_edits(inspection.folder, photo.name, photo.identity)
        edits = read_edits(inspection.folder, photo.name)
        # Version 1 left another cable's review under this name.
        if (not edits or edits.fits(photo)) and _alike(read_photo(inspection.source_path(photo)), picture):
            return photo.identity
    return None


def _alike(stored: Rgb, picture: Rgb) -> bool:
    height, width = np.minimum(stored.shape[:2], picture.shape[:2]).tolist()
    details = []
    for rgb in stored, picture:
        grey = cv2.cvtColor(rgb[:height, :width], cv2.COLOR_RGB2GRAY).astype(np.float32)
        cells = cv2.resize(grey, (width // CELL_PX + 1, height // CELL_PX + 1), interpolation=cv2.INTER_AREA)
        details.append(cells - cv2.GaussianBlur(cells, (0, 0), SHADING_CELLS))
    one, other = details
    agree = (one * other).sum() >= SAME_CORRELATION * np.linalg.norm(one) * np.linalg.norm(other)
    # An edge that both have may lie a pixel off, as another version of a library rounds it.
    edges = np.min([cv2.morphologyEx(each, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) for each in details], 0)
    return bool(agree and (np.abs(one - other) - edges * SHIFT_PX / CELL_PX).max() < SAME_GREY_LEVELS)


def review_of(inspection: Inspection, name: str, identity: str) -> Edits | None:
    """Return a picture's review. That of another picture with its name is put aside, until that one returns."""
    settle_edits(inspection.folder, name, identity)
    return read_edits(inspection.folder, name)


def claims_of(edits: Edits | None, picture: int, left: int) -> list[Claim]:
    defects = (decision.defect for decision in edits.decisions) if edits else ()
    return [
        Claim(picture, left, family_of(one.label), (one.box[0] + left, one.box[1], one.box[2] + left, one.box[3]))
        for one in defects
    ]


def homes_of(region: Region, picture: int, claims: Sequence[Claim], rows: int) -> Iterator[tuple[int, Region]]:
    """Yield a region with the picture that is to hold it: its own, unless it was judged in another place.

    Another model may begin a defect on the other side of a metre mark or of 12 o'clock. It then goes to where the
    decision is, and any part that lies before that picture stays behind.
    """
    for claim, turn in sorted(product(claims, (0, 1, -1)), key=lambda pair: (pair[0].picture != picture, abs(pair[1]))):
        turned = replace(region, y=region.y + turn * rows)
        if claim.family == family_of(region.label) and _shared(claim.box, turned.box) >= MIN_SHARED:
            inside = np.zeros_like(region.mask)
            inside[max(-turned.y, 0) :, max(claim.left - region.x, 0) :] = True
            if (region.mask & inside).any():
                yield claim.picture, _trimmed(replace(turned, mask=region.mask & inside))
                if (region.mask & ~inside).any():
                    yield picture, _trimmed(replace(region, mask=region.mask & ~inside))
                return
    yield picture, region


def _shared(one: Box, other: Box) -> float:
    """Return the share of the smaller box that lies in the larger."""
    boxes = np.array([one, other])
    both = (boxes[:, 2:].min(0) - boxes[:, :2].max(0)).clip(0).prod()
    return float(both / max((boxes[:, 2:] - boxes[:, :2]).prod(1).min(), 1))


def _trimmed(region: Region) -> Region:
    tight = merge(list(regions_of(region.label, region.mask, region.x, region.y)))
    return replace(region, x=tight.x, y=tight.y, mask=tight.mask)


def refit_review(inspection: Inspection, photo: Photo) -> None:
    """Tell a picture's review its new size. Its top left corner never moves, so every outline holds."""
    with edits_lock(inspection.folder):
        if (edits := read_edits(inspection.folder, photo.name)) and not edits.fits(photo):
            write_edits(inspection.folder, photo.name, replace(edits, width=photo.width, height=photo.height))


def place_leftovers(inspection: Inspection, photo: Photo, axes: Axes) -> None:
    """Give a place and a frame to the parts of new findings that reach beyond what the reviewer judged."""

    def placed(decision: Decision) -> Decision:
        defect = decision.defect
        if defect.clock is not None:
            return decision
        x, y = centre_of(defect.box)
        along_m = axes.along_m(x)
        whole = max(photo.defects, key=lambda one: _shared(one.box, defect.box), default=defect)
        defect = replace(defect, along_m=along_m and round(along_m, 3), clock=axes.clock(y))
        return replace(decision, defect=replace(defect, best_frame=whole.best_frame))

    with edits_lock(inspection.folder):
        edits = read_edits(inspection.folder, photo.name)
        if edits and (decisions := tuple(map(placed, edits.decisions))) != edits.decisions:
            write_edits(inspection.folder, photo.name, replace(edits, decisions=decisions))

"""Carrying a review over to the findings of another model, by where things are and not by their ids."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import count

import cv2
import numpy as np

from bridgeseg.geometry import fill, paint_onto, regions_of
from bridgeseg.measuring import measure_regions
from bridgeseg.media.pixels import Pixels
from bridgeseg.records import Box, Mask, Photo, Region
from bridgeseg.store.edits import Decision, Edits, checksum

SMALLEST_LEFTOVER_PX = 32


def carry_over(edits: Edits, photo: Photo, pixels: Callable[[], Pixels]) -> Edits:
    """Return `edits` with ids that refer to the findings in `photo`.

    A finding that overlaps a decision of its class gives way to it. Where it reaches clearly further, nobody has
    judged that part, so it is measured alone and stays unreviewed.
    """
    shape = photo.height, photo.width
    judged = [one for one in edits.decisions if one.defect.status != "unreviewed" or one.defect.note]
    claims = [
        (place, fill(said.outline, shape, said.label))
        for place, decision in enumerate(judged)
        for said in (decision.defect, decision.original)
        if said is not None
    ]
    ids: dict[int, int] = {}  # From a place in `judged` to the id of the finding that it stands in for.
    superseded, leftovers = [], []
    for found in photo.defects:
        near = [(place, claim) for place, claim in claims if claim.label == found.label and _meet(claim.box, found.box)]
        if not near:
            continue
        region = replace(fill(found.outline, shape, found.label), confidence=found.confidence)
        if over := [(place, claim) for place, claim in near if (_within(claim, region) & region.mask).any()]:
            superseded.append(found.id)
            leftovers += _beyond(region, [claim for _, claim in over])
            if heirs := [place for place, _ in over if place not in ids]:
                ids[heirs[0]] = found.id
    fresh = count(max((found.id for found in photo.defects), default=0) + 1)
    decisions = [
        replace(one, defect=replace(one.defect, id=ids.get(place) or next(fresh))) for place, one in enumerate(judged)
    ]
    if leftovers:
        decisions += [Decision(replace(rest, id=next(fresh))) for rest in measure_regions(pixels(), leftovers)]
    return replace(edits, findings=checksum(photo.defects), decisions=tuple(decisions), superseded=tuple(superseded))


def _meet(one: Box, other: Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


def _within(region: Region, frame: Region) -> Mask:
    """Return `region` as a mask of the box of `frame`."""
    mask = np.zeros_like(frame.mask)
    paint_onto(mask, region, True, frame.x, frame.y)
    return mask


def _beyond(region: Region, claims: list[Region]) -> list[Region]:
    """Return the parts of `region` that lie further from every claim than two outlines of one defect differ by."""
    rest = region.mask.copy()
    for claim in claims:
        slack = max(4, round(0.15 * math.sqrt(claim.mask.sum())))
        paint_onto(rest, grown(claim, slack), False, region.x, region.y)
    parts = regions_of(region.label, rest, region.x, region.y)
    return [replace(part, confidence=region.confidence) for part in parts if part.mask.sum() >= SMALLEST_LEFTOVER_PX]


def grown(region: Region, by_px: int) -> Region:
    """Return `region` with every pixel within `by_px` of it; it may reach beyond the photo."""
    distance = cv2.distanceTransform((~np.pad(region.mask, by_px)).view(np.uint8), cv2.DIST_L2, 3)
    return replace(region, x=region.x - by_px, y=region.y - by_px, mask=distance <= by_px)

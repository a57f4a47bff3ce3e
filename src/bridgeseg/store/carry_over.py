"""Carrying a review over to the findings of another model, by where things are and not by their ids."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import count

import cv2
import numpy as np

from bridgeseg.geometry import fill, regions_of
from bridgeseg.measuring import measure_regions
from bridgeseg.records import Box, Defect, Mask, Photo, Polygon, Region, Rgb
from bridgeseg.store.edits import Decision, Edits, checksum

SMALLEST_LEFTOVER_PX = 32


def carry_over(edits: Edits, photo: Photo, pixels: Callable[[], Rgb]) -> Edits:
    """Return `edits` with ids that refer to the findings in `photo`.

    A finding that overlaps a decision of its class gives way to it. Where it reaches clearly further, nobody has
    judged that part, so it is measured alone and stays unreviewed.
    """
    judged = [one for one in edits.decisions if one.defect.status != "unreviewed" or one.defect.note]
    ids: dict[int, int] = {}  # From a place in `judged` to the id of the finding that it stands in for.
    superseded: list[int] = []
    leftovers: list[Region] = []
    claims = [(place, *claim) for place, one in enumerate(judged) for claim in _claims(one)]
    for found in photo.defects:
        near = [
            (place, outline, slack)
            for place, label, outline, box, slack in claims
            if label == found.label and _meet(box, found.box)
        ]
        if not near:
            continue
        covering, rest = _subtract(found, near)
        if covering:
            superseded.append(found.id)
            leftovers += rest
            heir = next((place for place in covering if place not in ids), None)
            if heir is not None:
                ids[heir] = found.id
    fresh = count(max((found.id for found in photo.defects), default=0) + 1)
    decisions = [
        replace(one, defect=replace(one.defect, id=ids.get(place) or next(fresh))) for place, one in enumerate(judged)
    ]
    if leftovers:
        decisions += [Decision(replace(rest, id=next(fresh))) for rest in measure_regions(pixels(), leftovers)]
    return replace(edits, findings=checksum(photo.defects), decisions=tuple(decisions), superseded=tuple(superseded))


def _claims(decision: Decision) -> list[tuple[str, tuple[Polygon, ...], Box, int]]:
    """List what a decision settles, as (class, outline, box, how many pixels two models may differ by)."""
    slack = max(4, round(0.15 * math.sqrt(decision.defect.area_px)))
    claims = []
    for shape in filter(None, (decision.defect, decision.original)):
        points = np.concatenate([polygon[0] for polygon in shape.outline])
        (left, top), (right, bottom) = np.floor(points.min(axis=0)), np.ceil(points.max(axis=0))
        claims.append((shape.label, shape.outline, (int(left), int(top), int(right), int(bottom)), slack))
    return claims


def _meet(one: Box, other: Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


def _subtract(found: Defect, near: list[tuple[int, tuple[Polygon, ...], int]]) -> tuple[list[int], list[Region]]:
    """Return the decisions that overlap `found`, and the parts of it that lie beyond their slack."""
    pad = max(slack for _, _, slack in near)
    window = (found.box[0] - pad, found.box[1] - pad, found.box[2] + pad, found.box[3] + pad)
    mask = fill(found.outline, window)
    rest, covering = mask.copy(), []
    for place, outline, slack in near:
        claimed = fill(outline, window)
        if (claimed & mask).any():
            covering.append(place)
            rest &= _distance_to(claimed) > slack
    return covering, [
        Region(found.label, part.x + window[0], part.y + window[1], part.mask, found.confidence)
        for part in regions_of(found.label, rest)
        if part.mask.sum() >= SMALLEST_LEFTOVER_PX
    ]


def _distance_to(mask: Mask) -> np.ndarray:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)

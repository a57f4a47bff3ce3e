"""Each candidate's confidence, from the network's probability and the second look, and whether it is listed."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from bridgeseg.cable.joining import novelty_of, whole_region
from bridgeseg.cable.pieces import OUTLINE_PROBABILITY, Piece, family_of, threshold_of
from bridgeseg.cable.reference import grown
from bridgeseg.cable.running_on import LineFollower
from bridgeseg.cable.sweep import Sweep
from bridgeseg.cable.unrolling import SheathGrid
from bridgeseg.classes import class_of
from bridgeseg.geometry import paint_onto, regions_of
from bridgeseg.records import Mask, Region
from bridgeseg.segment.judging import MOST_DOUBTFUL, demoted, pixels_of
from bridgeseg.segment.segmenter import COVERED_FACTOR

LISTED_FROM = 0.5
# The confidence is a logistic function of three things. Each has a value at which it says nothing, and a weight.
PROBABILITY_WEIGHT = 9.0  # From the model's own threshold.
NOVELTY_WEIGHT = 12.0
# Wet patches and dirt are stout, and never quite alike, so a stout mark needs more novelty than a slender one.
SLENDERNESSES, NEUTRAL_NOVELTIES = (6, 13), (0.73, 0.43)
NEUTRAL_SIZE_MM, SIZE_WEIGHT = {"line": 14, "bar": 14, "area": 8}, 2.5  # On the logarithm of the size.
MOST_FOR_SIZE = 1.0  # A rib is long too.
# The share of its novelty that a line loses for running on. Not all: a scratch too can be metres long.
RUNNING_ON_DISCOUNT = 0.72
UNCLEAR_LOG_ODDS = (-3, 4)
CLUTTER_COUNTS, MOST_FOR_CLUTTER = (3, 11), 3.5  # From and until how many unclear candidates all lose, and how much.
RIM_MM, MOST_COVERED = 2, 0.6  # A candidate with more than this share on a larger defect or its rim is part of that.


def is_large(region: Region, min_size_px: float) -> bool:
    """Tell whether a region passes the rig file's `min_size_mm`."""
    return bool(max(region.mask.shape) >= min_size_px and np.count_nonzero(region.mask) >= min_size_px**2 / 5)


def slenderness_of(region: Region) -> float:
    """Return the length over the width of a region's most slender piece: a row of blots is no line."""
    return max(_slenderness(piece.mask) for piece in regions_of(region.label, region.mask))


def _slenderness(mask: Mask) -> float:
    """Across a line, the mean distance to its edge is a quarter of its width."""
    padded = np.pad(mask, 1).view(np.uint8)
    width_px = 4 * cv2.mean(cv2.distanceTransform(padded, cv2.DIST_L2, 3), padded)[0]
    return cv2.countNonZero(padded) / width_px**2


def log_odds_of(region: Region, novelty: float, threshold: float, grid: SheathGrid) -> float:
    size = math.hypot(*region.mask.shape) * grid.mm / NEUTRAL_SIZE_MM[class_of(region.label).shape]
    return float(
        PROBABILITY_WEIGHT * ((region.confidence or 0) - threshold)
        + NOVELTY_WEIGHT * (novelty - np.interp(slenderness_of(region), SLENDERNESSES, NEUTRAL_NOVELTIES))
        + min(SIZE_WEIGHT * math.log(size), MOST_FOR_SIZE)
    )


def confidences_of(log_odds: Sequence[float]) -> list[float]:
    """Return the confidences of like candidates of one stretch. Where many are unclear, the sheath looks like that."""
    unclear = sum(UNCLEAR_LOG_ODDS[0] < each < UNCLEAR_LOG_ODDS[1] for each in log_odds)
    clutter = np.interp(unclear, CLUTTER_COUNTS, (0, MOST_FOR_CLUTTER))
    return [round(1 / (1 + math.exp(clutter - each)), 3) for each in log_odds]


def rule_lines() -> list[str]:
    """Say in words what decides a finding of `bridgeseg cable`."""
    sizes = NEUTRAL_SIZE_MM
    return [
        f"outlined at a probability of {OUTLINE_PROBABILITY:g}, or at the threshold if that is lower",
        f"log odds: {PROBABILITY_WEIGHT:g} x (mean probability - threshold) + {NOVELTY_WEIGHT:g} x (novelty - "
        f"neutral) + {SIZE_WEIGHT:g} x ln(size / {sizes['line']} mm, or {sizes['area']} mm for an area); "
        f"the last term is at most {MOST_FOR_SIZE:g}",
        f"the neutral novelty falls from {NEUTRAL_NOVELTIES[0]:g} to {NEUTRAL_NOVELTIES[1]:g} "
        f"as length over width rises from {SLENDERNESSES[0]} to {SLENDERNESSES[1]}",
        f"a straight line that runs on beyond its ends loses {RUNNING_ON_DISCOUNT:.0%} of its novelty",
        f"where over {CLUTTER_COUNTS[0]} lines or patches of a metre have log odds from {UNCLEAR_LOG_ODDS[0]} to "
        f"{UNCLEAR_LOG_ODDS[1]}, all lose up to {MOST_FOR_CLUTTER:g}, which is reached at {CLUTTER_COUNTS[1]}",
        f"listed from a confidence of {LISTED_FROM:g}, unless it lies on a larger defect",
        f"otherwise doubtful, the likeliest {MOST_DOUBTFUL} in a metre",
    ]


def judged(groups: Iterable[Sequence[Piece]], swept: Sweep, min_size_px: float) -> list[Region]:
    """Return one stretch's listed defects in order along the cable, and then its likeliest doubtful candidates."""
    grid, follower = swept.grid, LineFollower(swept)
    regions, log_odds = list[Region](), list[float]()
    for group in groups:
        if is_large(region := whole_region(group, grid), min_size_px):
            novelty, threshold = novelty_of(group), threshold_of(region.label, swept.thresholds)
            if novelty and class_of(region.label).shape == "line":
                region = follower.without_strays(region)
                novelty *= 1 - RUNNING_ON_DISCOUNT * max(follower.running_on(pixels_of(region)))
            regions.append(region)
            log_odds.append(log_odds_of(region, novelty, threshold, grid))
    for family in {family_of(region.label) for region in regions}:
        places = [place for place, region in enumerate(regions) if family_of(region.label) == family]
        for place, confidence in zip(places, confidences_of([log_odds[place] for place in places]), strict=True):
            regions[place] = replace(regions[place], confidence=confidence, doubtful=confidence < LISTED_FROM)
    listed = [region for region in regions if not region.doubtful]
    regions = [demoted(one, COVERED_FACTOR) if _lies_on_another(one, listed, grid) else one for one in regions]
    doubtful = sorted((region for region in regions if region.doubtful), key=lambda region: -(region.confidence or 0))
    return [region for region in regions if not region.doubtful] + doubtful[:MOST_DOUBTFUL]


def _lies_on_another(region: Region, listed: Sequence[Region], grid: SheathGrid) -> bool:
    """Tell whether a candidate is only part of a larger defect: the edge of a spall, or the thick end of a crack."""
    rim, area = round(RIM_MM / grid.mm), np.count_nonzero(region.mask)
    covered = np.zeros(np.add(region.mask.shape, 2 * rim), bool)
    for other in listed:
        if other.x <= region.box[2] + rim and region.x - rim <= other.box[2] and np.count_nonzero(other.mask) > area:
            for turn in -1, 0, 1:
                paint_onto(covered, other, True, region.x - rim, region.y - rim + turn * grid.rows)
    return bool(covered.any() and grown(covered, rim)[rim:, rim:][np.nonzero(region.mask)].mean() > MOST_COVERED)

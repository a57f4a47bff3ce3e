"""From one class's probabilities to candidates, each listed, kept as doubtful or dropped as a whole."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.geometry import merge, regions_of
from bridgeseg.records import Mask, Region
from bridgeseg.segment.card import DetectionRule
from bridgeseg.segment.scaling import ProbabilityMap

SURE = 247  # A probability of 0.97.
CRUMB_PX = 6  # A piece that fits in a square of this side is dropped before pieces are linked.
CELL_PX = 4  # Pieces are linked on a grid this coarse.
CONTEXT_SAMPLES = 20_000
MOST_DOUBTFUL = 10  # Of one class in one photo: more would bury the reviewer.
# A long crack's box is most of the photo, and searching it again for each question would take longer than the answers.
KNOWN_PIXELS = WeakKeyDictionary[Region, NDArray[np.int32]]()


def growth_of(rule: DetectionRule, shape: tuple[int, ...]) -> float:
    """Return the factor on a rule's sizes for a photo of this shape."""
    return max(1.0, math.sqrt(shape[0] * shape[1]) / (rule.reference_px or math.inf))


def pixels_of(region: Region) -> NDArray[np.int32]:
    """Return (N, 2) as (x, y) in the photo, not to be changed. The region must not be empty."""
    if region not in KNOWN_PIXELS:
        in_box = cv2.findNonZero(region.mask.view(np.uint8)).reshape(-1, 2)
        KNOWN_PIXELS[region] = in_box + np.array(region.box[:2], np.int32)
    return KNOWN_PIXELS[region]


def region_of(label: str, pixels: NDArray[np.int32]) -> Region:
    """Undo `pixels_of`."""
    left, top, width, height = cv2.boundingRect(pixels)
    mask = np.zeros((height, width), bool)
    mask[pixels[:, 1] - top, pixels[:, 0] - left] = True
    return Region(label, left, top, mask)


def families(regions: Sequence[Region], link_px: float) -> list[list[Region]]:
    """Group the regions that lie within about `link_px` of each other."""
    if len(regions) < 2:
        return [[region] for region in regions]
    places = [(pixels_of(region) // CELL_PX).T for region in regions]
    right, bottom = np.max([region.box[2:] for region in regions], 0) // CELL_PX + 1
    cells = np.zeros((bottom, right), np.uint8)
    for x, y in places:
        cells[y, x] = 1
    family = cv2.connectedComponents(cv2.dilate(cells, np.ones((round(link_px / CELL_PX) | 1,) * 2, np.uint8)))[1]
    groups = dict[int, list[Region]]()
    for region, (x, y) in zip(regions, places, strict=True):
        groups.setdefault(family[y[0], x[0]], []).append(region)
    return list(groups.values())


def merged(group: Sequence[Region]) -> Region:
    """Return regions of one class as one, with the best of their confidences."""
    rated = [region.confidence for region in group if region.confidence is not None]
    return group[0] if len(group) == 1 else replace(merge(group, group[0].label), confidence=max(rated, default=None))


def linked(regions: Iterable[Region], link_px: float) -> list[Region]:
    """Take regions apart and merge the pieces that lie close: a faint crack is seen in dashes."""
    pieces = [piece for region in regions for piece in regions_of(region.label, region.mask, region.x, region.y)]
    if not link_px:
        return pieces
    return [merged(group) for group in families([each for each in pieces if max(each.mask.shape) > CRUMB_PX], link_px)]


def length_px(mask: Mask) -> float:
    """Return the length of the lines in a mask: half their perimeter."""
    rings = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return sum(cv2.arcLength(ring, True) for ring in rings) / 2


def box_of(region: Region, plane: ProbabilityMap) -> ProbabilityMap:
    left, top, right, bottom = region.box
    return plane[top:bottom, left:right]


def sure_length_px(region: Region, plane: ProbabilityMap) -> float:
    """Return the length of the stretches that the network is sure of."""
    return length_px((box_of(region, plane) > SURE) & region.mask)


def mean_under(region: Region, shape: tuple[int, ...], context: ProbabilityMap) -> float:
    """Return the mean of a plane of any size under a region of a photo of `shape`."""
    step = max(1, math.isqrt(np.count_nonzero(region.mask) // CONTEXT_SAMPLES)) | 1
    points = cv2.findNonZero(region.mask[::step, ::step].view(np.uint8))
    x, y = (points.reshape(-1, 2).astype(np.int64) * step + region.box[:2]).T
    return float(context[y * context.shape[0] // shape[0], x * context.shape[1] // shape[1]].mean()) / 255


def proposed(label: str, found: Mask, plane: ProbabilityMap, rule: DetectionRule) -> Iterator[Region]:
    """Yield the patches of `found` that are large and sure enough, with their mean probability as confidence."""
    growth = growth_of(rule, plane.shape)
    for region in linked([Region(label, 0, 0, found)], rule.link_px * growth):
        if math.hypot(*region.mask.shape) < rule.min_size_px * growth:
            continue
        if not rule.min_sure_px or sure_length_px(region, plane) >= rule.min_sure_px * growth:
            mean = cv2.mean(box_of(region, plane), region.mask.view(np.uint8))[0]
            yield replace(region, confidence=round(mean / 255, 3))


def demoted(region: Region, factor: float) -> Region:
    return replace(region, confidence=round((region.confidence or 0) * factor, 3), doubtful=True)


def decided(
    regions: Iterable[Region], rule: DetectionRule, shape: tuple[int, ...], context: ProbabilityMap | None
) -> list[Region]:
    """Return the listed regions and then the likeliest doubtful ones. `context` may have any size."""
    listed, doubtful = [], []
    for region in regions:
        if (confidence := region.confidence or 0) < rule.least_confidence:
            continue
        if context is not None and (on_surface := mean_under(region, shape, context)) < rule.min_context:
            doubtful.append(demoted(region, on_surface))
        elif region.doubtful or confidence < rule.min_confidence:
            doubtful.append(replace(region, doubtful=True))
        else:
            listed.append(region)
    return listed + sorted(doubtful, key=lambda region: -(region.confidence or 0))[:MOST_DOUBTFUL]


def judge(label: str, plane: ProbabilityMap, rule: DetectionRule, context: ProbabilityMap | None) -> list[Region]:
    """Return the candidates in a full-size plane, by the plane alone: with no second look."""
    return decided(proposed(label, plane > round(rule.threshold * 255), plane, rule), rule, plane.shape, context)

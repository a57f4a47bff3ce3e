"""From a photo and its regions to one record per defect."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from bridgeseg.classes import class_of, is_line, top_first
from bridgeseg.errors import InputError
from bridgeseg.geometry import regions_of
from bridgeseg.geometry.outlines import Rings, rings_of
from bridgeseg.geometry.thinning import PackedMasks
from bridgeseg.measuring.centrelines import centrelines
from bridgeseg.measuring.groups import Groups, Polylines
from bridgeseg.measuring.millimetres import with_scale
from bridgeseg.measuring.shapes import diameter, direction_deg, ring_area, simplified
from bridgeseg.measuring.spacing import respaced
from bridgeseg.measuring.stations import stations_on
from bridgeseg.measuring.strands import single_lines
from bridgeseg.measuring.width_summary import width_sizes
from bridgeseg.measuring.widths import read_widths
from bridgeseg.media.pixels import Pixels
from bridgeseg.records import Defect, Ints, Region, Rgb, Scale

PINHOLE_HALF_WIDTHS, LEAST_PINHOLE_PX = 3, 3  # The side of a square as large as the largest pinhole.


def measure(
    rgb: Rgb, masks: Mapping[str, ArrayLike], scale: Scale | None = None, *, mm_per_px: float | None = None
) -> list[Defect]:
    """Measure each connected patch of each class's (H, W) mask on an RGB `uint8` (H, W, 3) photo.

    Sizes in mm need a `scale` or `mm_per_px`. Raises InputError if the arrays do not fit together.
    """
    rgb = np.asarray(rgb)
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3:
        raise InputError(f"The photo must be RGB uint8 of shape (H, W, 3), got {rgb.dtype} of shape {rgb.shape}.")
    if not isinstance(masks, Mapping):
        raise InputError('Masks must be given by class, such as {"crack": mask}.')
    regions = []
    for label in top_first(list(masks)):
        mask = np.asarray(masks[label])
        if mask.shape != rgb.shape[:2]:
            raise InputError(f"The {label} mask has shape {mask.shape}, but the photo has {rgb.shape[:2]}.")
        if mask.dtype != bool:  # 0 and 1, 0 and 255 with soft edges, or probabilities.
            mask = mask > (0.5 if mask.dtype.kind == "f" and mask.max(initial=0) <= 1 else mask.max(initial=0) / 2)
        regions += regions_of(label, mask)
    return measure_regions(rgb, regions, scale if mm_per_px is None else Scale(mm_per_px, "given"))


def measure_regions(pixels: Pixels, regions: Sequence[Region], scale: Scale | None = None) -> list[Defect]:
    """Return one defect for each region, in order, numbered from 1. Only windows of `pixels` are read."""
    rings = [rings_of(region) for region in regions]
    defects = [_outlined(number, *pair) for number, pair in enumerate(zip(regions, rings, strict=True), 1)]
    on_sheath = scale is not None and scale.source == "rig"  # On black plastic a crack can be the paler.
    for label in {region.label for region in regions if class_of(region.label).shape != "area"}:
        chosen = [index for index, defect in enumerate(defects) if defect.label == label and defect.area_px]
        if chosen:
            solid = [_without_pinholes(regions[index], rings[index], defects[index].area_px) for index in chosen]
            for index, sizes in zip(chosen, _line_sizes(pixels, solid, label, on_sheath), strict=True):
                defects[index] = replace(defects[index], **sizes)
    return [with_scale(defect, scale) if scale else defect for defect in respaced(defects)]


def _outlined(number: int, region: Region, rings: Rings) -> Defect:
    across = round(diameter(rings.corners), 2) if rings.polygons else 0.0
    area = float(np.count_nonzero(region.mask))
    defect = Defect(number, region.label, region.box, rings.outline(), area, region.confidence, diameter_px=across)
    return replace(defect, status="doubtful") if region.doubtful else defect


def _without_pinholes(region: Region, rings: Rings, area_px: float) -> Region:
    """Close holes no larger than the line is thick, since a centreline would pass on both sides of each."""
    holes = [rings.corners[hole] for _, *own in rings.polygons for hole in own]
    if not holes:
        return region
    largest_px = max(PINHOLE_HALF_WIDTHS * area_px / rings.perimeter, LEAST_PINHOLE_PX) ** 2
    pinholes = [np.rint(hole - region.box[:2]).astype(np.int32) for hole in holes if ring_area(hole) <= largest_px]
    if not pinholes:
        return region
    mask = region.mask.copy()
    for hole in pinholes:
        left, top, width, height = cv2.boundingRect(hole)
        window = mask[top : top + height, left : left + width].view(np.uint8)
        cv2.floodFill(window, None, (hole[0] - (left, top)).tolist(), 1)
    return replace(region, mask=mask)


def _line_sizes(pixels: Pixels, regions: Sequence[Region], label: str, on_sheath: bool) -> list[dict[str, Any]]:
    """Return the fields of `Defect` that come from the centreline, for regions of one class."""
    masks = PackedMasks(regions)
    branches = centrelines(regions, masks.thin())
    if not is_line(label):  # Bars have no width, and those that lie side by side are separate bars.
        return _length_sizes(branches.lines(), branches.region)
    stations = stations_on(branches, masks)
    widths = width_sizes(stations, read_widths(pixels, stations, on_sheath or class_of(label).may_be_pale))
    return [one | other for one, other in zip(_length_sizes(*single_lines(branches, stations)), widths, strict=True)]


def _length_sizes(lines: Polylines, region: Ints) -> list[dict[str, Any]]:
    """Return each region's centreline, the longest line first, with its length and its direction."""
    longest_first, slices = np.lexsort((-lines.lengths, region)), lines.groups.slices()
    sizes = []
    for own in Groups.of_equal(region).slices():
        points = [lines.points[slices[line]] for line in longest_first[own].tolist()]
        sizes.append(
            {
                "centreline": tuple(map(simplified, points)),
                "length_px": round(max(float(lines.lengths[own].sum()), 1.0), 2),
                "direction_deg": direction_deg(points[0]),
            }
        )
    return sizes

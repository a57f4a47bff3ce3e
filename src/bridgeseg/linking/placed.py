"""A sighting as geometry on its surface, with how exactly it is known to lie there."""

import math
from dataclasses import dataclass
from functools import cached_property

import shapely
from shapely import Geometry

from bridgeseg.classes import is_line
from bridgeseg.geometry.lines import multi_line
from bridgeseg.linking.projection import centre_of, pixel_size
from bridgeseg.measuring.shapes import array_of
from bridgeseg.records import Defect, Photo
from bridgeseg.surfaces import Placement

# Two photos put one point this far apart: a centreline's own error, and what relief and an uncorrected lens leave.
TRACING_ERROR_PX = 4.0
RELIEF_SHARE = 0.003  # Of the photo's side.
PLACEMENT_ERRORS = 2.0
PIXEL_STEP_PX = 0.75


def ground_shown(placement: Placement) -> Geometry:
    """Return what a photo shows of its surface."""
    return shapely.Polygon(placement.ground).buffer(0)


@dataclass(eq=False)
class PlacedSighting:
    """One sighting. Everything in `photo` and `defect` is in the photo's pixels, and the rest in the surface's."""

    photo: Photo
    defect: Defect
    placement: Placement
    shift_px: float = 0.0  # How far it had to be moved to meet another photo's sighting.

    @cached_property
    def is_line(self) -> bool:
        return is_line(self.defect.label) and bool(self.defect.centreline)

    @cached_property
    def pixel_size(self) -> float:
        return pixel_size(self.placement, centre_of(self.defect.box))

    @cached_property
    def tolerance_px(self) -> float:
        """How far from it another photo's sighting of the same thing may lie."""
        side_px = math.sqrt(self.photo.width * self.photo.height)
        in_photo = TRACING_ERROR_PX + RELIEF_SHARE * side_px + (self.defect.width_px or 0) / 2
        return in_photo * self.pixel_size + PLACEMENT_ERRORS * self.placement.error_px

    @cached_property
    def ground(self) -> Geometry:
        """What its photo shows."""
        return ground_shown(self.placement)

    @cached_property
    def lines(self) -> Geometry:
        return shapely.transform(multi_line(self.defect.centreline), self.placement.to_surface)

    @cached_property
    def patch(self) -> Geometry:
        """Its outline, without the steps of single pixels."""
        polygons = [
            shapely.Polygon(array_of(outer), list(map(array_of, holes))) for outer, *holes in self.defect.outline
        ]
        smooth = shapely.simplify(shapely.MultiPolygon(polygons), PIXEL_STEP_PX)
        return shapely.transform(smooth, self.placement.to_surface).buffer(0)

    @cached_property
    def shape(self) -> Geometry:
        """What is compared with other sightings: a line's rough course, or an area's outline."""
        return self.lines.simplify(self.tolerance_px / 4, preserve_topology=False) if self.is_line else self.patch

"""Between masks, regions and outlines. A pixel belongs to a shape when its centre does."""

from bridgeseg.geometry.outlines import trace
from bridgeseg.geometry.perspective import MAX_RECESSION, distorted, transformed, undistorted
from bridgeseg.geometry.raster import circle, fill, stroke
from bridgeseg.geometry.regions import merge, paint, paint_onto, regions_of
from bridgeseg.geometry.thinning import skeleton_of

__all__ = [
    "MAX_RECESSION",
    "circle",
    "distorted",
    "fill",
    "merge",
    "paint",
    "paint_onto",
    "regions_of",
    "skeleton_of",
    "stroke",
    "trace",
    "transformed",
    "undistorted",
]

"""One stitched picture of a surface, and what its legend shows."""

from bridgeseg.mapping.exposure import Gains, PictureOf, exposures
from bridgeseg.mapping.legend import UNKNOWN_WIDTH, WIDTH_BANDS, ScaleBar, WidthBand, band_of, scale_bar
from bridgeseg.mapping.stitching import UNSEEN, needed_zoom, stitch

__all__ = [
    "UNKNOWN_WIDTH",
    "UNSEEN",
    "WIDTH_BANDS",
    "Gains",
    "PictureOf",
    "ScaleBar",
    "WidthBand",
    "band_of",
    "exposures",
    "needed_zoom",
    "scale_bar",
    "stitch",
]

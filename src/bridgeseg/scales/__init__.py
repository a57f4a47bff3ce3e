"""How many millimetres a pixel covers, and how we know. Without a source there is no scale, never a guess."""

from bridgeseg.scales.camera import lens_of
from bridgeseg.scales.find import Found, find_scale, off_marker, two_points
from bridgeseg.scales.options import ScaleOptions
from bridgeseg.scales.table import ScaleRow, ScaleTable, read_table

__all__ = [
    "Found",
    "ScaleOptions",
    "ScaleRow",
    "ScaleTable",
    "find_scale",
    "lens_of",
    "off_marker",
    "read_table",
    "two_points",
]

"""Finding the photos that show one surface, placing them on it, and carrying a scale from one to the next."""

from bridgeseg.placing.arranging import arrange
from bridgeseg.placing.overlaps import Overlap, overlap_from_points, overlap_groups
from bridgeseg.placing.search import find_overlaps
from bridgeseg.placing.verifying import overlap_of
from bridgeseg.placing.views import View, describe

__all__ = [
    "Overlap",
    "View",
    "arrange",
    "describe",
    "find_overlaps",
    "overlap_from_points",
    "overlap_groups",
    "overlap_of",
]

"""The width of a crack from the light that it takes away.

Blur spreads a thin crack but keeps its summed darkness, so width = summed darkness / the darkness of the crack's floor.
The floor shows only in a crack that is wider than the blur; in a thinner one it is taken to be `FLOOR_DARKNESS`.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bridgeseg.measuring.centrelines import STATION_STEP_PX, Stations
from bridgeseg.measuring.profiles import read_profiles
from bridgeseg.measuring.valleys import MASK_SLACK, Valleys, find_valleys
from bridgeseg.media.pixels import Pixels
from bridgeseg.records import Floats, Ints

# The two fitted constants; benchmarks/widths.py fits and cross-validates them.
FLOOR_DARKNESS = 0.88
SPREAD = 0.37  # Half the 90% interval of a crack 1 px wide, in px. It grows with the root of the width.

LEAST_SPREAD = 0.08  # As a share of the width: the lips of a wide crack are not sharp.
THINNEST_PX = 0.3  # A weaker line cannot be told from the grain of concrete.
WIDE_PX = 7.0  # A wider crack ends at half depth; darkness beyond that belongs to its banks.
MAX_RADIUS_PX = 256
LANES = (-STATION_STEP_PX / 3, 0.0, STATION_STEP_PX / 3)  # Each profile is the mean of three, side by side.
BANK_PX = 9  # Of surface, read beyond the crack on each side.
REACH_STEP = 1.5  # Profile lengths are powers of this, so that a few whole arrays hold them all.

# A first, sparse look to either side, in radii of the mask: two samples inside it, and the rest outside.
SURVEY_RADII = np.array([0.0, 0.5, 1, 1.4, 2, 2.8, 4, 5.6, 7])
INSIDE, OUTSIDE, NEAR_BANK = slice(0, 2), slice(2, None), slice(3, 5)
DEEP_FLOOR_BRIGHTNESS = 0.55  # As a share of the surface's: a floor this dark may run on beyond the mask.
FLOOR_END_RISE = 0.2  # It ends where it has risen by this share of its depth.
STAIN_SHARE = 0.75  # A floor with less than this share of its branch's darkness is a stain or a chipped lip.
UNLIT_DARKNESS = (0.7, 0.85)  # From where a crack may be lit or filled, to where it surely is not.


class ResolvedFloor(NamedTuple):
    """When a valley shows its floor: three ranges, over each of which trust in the floor goes from none to full."""

    fwhm_px: tuple[float, float]
    squareness: tuple[float, float]  # FWHM over edge spread: about 1 for a blurred line, and more for a groove.
    darkness: tuple[float, float]


DEEP_FLOOR = ResolvedFloor(fwhm_px=(2.6, 3.5), squareness=(1.2, 1.6), darkness=(0.45, 0.6))
SHALLOW_FLOOR = ResolvedFloor(fwhm_px=(5, 8), squareness=(2, 3), darkness=(0.15, 0.3))


class StationWidths(NamedTuple):
    """In px, at each station; NaN where the photo is blank."""

    width: Floats
    if_lit: Floats  # The width by its lips, where light or dirt inside it may have made it read too thin.


def read_widths(pixels: Pixels, stations: Stations, may_be_pale: bool) -> StationWidths:
    """Measure across each station. If `may_be_pale`, a branch brighter than its banks is measured as a pale line."""
    radius, pale = _survey(pixels, stations, may_be_pale)
    table = np.empty((len(Valleys._fields), len(radius)))
    lip_to_lip, blank = np.empty(len(radius)), np.empty(len(radius), bool)
    reaches = np.ceil(REACH_STEP ** np.ceil(np.log(MASK_SLACK * radius + BANK_PX) / np.log(REACH_STEP)))
    for reach in set(reaches.tolist()):
        rows = np.flatnonzero(reaches == reach)
        across = np.arange(-reach, reach + 1)
        profiles = read_profiles(pixels, stations.points[rows], stations.normals[rows], across, LANES)
        profiles[pale[rows]] = 255 - profiles[pale[rows]]
        table[:, rows], lip_to_lip[rows] = find_valleys(profiles, radius[rows])
        blank[rows] = np.ptp(profiles, axis=1) <= 1
    valleys = Valleys(*table)
    # How white a pale line is cannot be assumed, so its width is that at half height: blur included.
    width = np.where(blank, np.nan, np.where(pale, valleys.fwhm, _dark_widths(valleys, stations.branch)))
    may_be_lit = np.where(pale, 0, 1 - _ramp(valleys.peak_darkness, UNLIT_DARKNESS))
    return StationWidths(width, width + may_be_lit * np.maximum(lip_to_lip - width, 0))


def width_interval(width: float) -> tuple[float, float]:
    """Return the range, in px, that holds a gauge's reading of one profile nine times in ten."""
    half = max(SPREAD * math.sqrt(width), LEAST_SPREAD * width)
    return max(width - half, 0.0), width + half


def _survey(pixels: Pixels, stations: Stations, may_be_pale: bool) -> tuple[Floats, NDArray[np.bool_]]:
    """Return how far to either side of each station the line may reach, and whether it is a pale one."""
    radius, centre = np.minimum(stations.radius, MAX_RADIUS_PX), len(SURVEY_RADII) - 1
    offsets = (radius[:, None] + 1) * np.concatenate([-SURVEY_RADII[:0:-1], SURVEY_RADII])
    greys = read_profiles(pixels, stations.points, stations.normals, offsets, (0.0,))
    sides = np.stack([greys[:, centre::-1], greys[:, centre:]])  # (2, N, SURVEY_RADII), from the middle outwards.
    brighter = sides[..., INSIDE].mean((0, 2)) - sides[..., NEAR_BANK].mean((0, 2))
    pale = may_be_pale & (np.bincount(stations.branch, brighter) > 0)[stations.branch]

    floor, surface = sides[..., INSIDE].min((0, 2)), sides.max(2).min(0)
    risen = sides[..., OUTSIDE] > (floor + FLOOR_END_RISE * (surface - floor))[:, None]
    steps = risen.argmax(2).max(0)
    runs_on = (steps > 0) & (floor < DEEP_FLOOR_BRIGHTNESS * surface) & ~pale
    radius = np.where(runs_on, SURVEY_RADII[OUTSIDE][steps] * (radius + 1), radius)
    return np.minimum(radius, MAX_RADIUS_PX), pale


def _dark_widths(valleys: Valleys, branch: Ints) -> Floats:
    """Divide each valley's summed darkness by its floor's: the one that it shows, or else the usual one."""
    trust = np.maximum(
        _trust(DEEP_FLOOR, valleys, valleys.peak_darkness), _trust(SHALLOW_FLOOR, valleys, valleys.floor_darkness)
    )
    floor = FLOOR_DARKNESS + trust * (valleys.floor_darkness - FLOOR_DARKNESS)
    typical = _medians(floor, branch)[branch]
    floor = np.where(floor < STAIN_SHARE * typical, typical, floor)
    widths = valleys.area / np.maximum(floor, 0.02)
    return np.maximum(np.minimum(widths, np.maximum(valleys.fwhm, WIDE_PX)), THINNEST_PX)


def _trust(ranges: ResolvedFloor, valleys: Valleys, darkness: Floats) -> Floats:
    squareness = valleys.fwhm / valleys.edge_spread
    return _ramp(valleys.fwhm, ranges.fwhm_px) * _ramp(squareness, ranges.squareness) * _ramp(darkness, ranges.darkness)


def _medians(values: Floats, group: Ints) -> Floats:
    """Return the median of each group's values; groups are numbered from 0."""
    counts = np.bincount(group)
    in_order = values[np.lexsort((values, group))]
    return in_order[np.cumsum(counts) - (counts + 1) // 2]


def _ramp(values: Floats, ends: tuple[float, float]) -> Floats:
    """Return 0 below the first end, rising evenly to 1 at the second."""
    low, high = ends
    return np.clip((values - low) / (high - low), 0, 1)

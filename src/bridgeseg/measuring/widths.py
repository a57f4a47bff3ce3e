"""The width of a crack from the light that it takes away.

Blur spreads a thin crack but keeps its summed darkness, so width = summed darkness / the darkness of the crack's floor.
The floor shows only in a crack that is wider than the blur; in a thinner one it is taken to be `FLOOR_DARKNESS`.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bridgeseg.measuring.groups import Groups
from bridgeseg.measuring.profiles import read_profiles
from bridgeseg.measuring.shapes import ramp
from bridgeseg.measuring.stations import STATION_STEP_PX, Stations
from bridgeseg.measuring.valleys import MASK_SLACK, Valleys, find_valleys
from bridgeseg.media.pixels import Pixels
from bridgeseg.records import Floats

Flags = NDArray[np.bool_]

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
PROBE_RADII = np.array([0.0, 0.5, 1, 1.4, 2, 2.8, 4, 5.6, 7])
INSIDE, OUTSIDE, NEAR_BANK = slice(0, 2), slice(2, None), slice(3, 5)
DEEP_FLOOR_BRIGHTNESS = 0.55  # As a share of the surface's: a floor this dark may run on beyond the mask.
FLOOR_END_RISE = 0.2  # It ends where it has risen by this share of its depth.
STAIN_SHARE = 0.75  # A floor with less than this share of its branch's darkness is a stain or a chipped lip.
LEAST_FLOOR_DARKNESS = 0.02
UNLIT_DARKNESS = (0.7, 0.85)  # From where a crack may be lit or filled, to where it surely is not.
# A crack darkens as it opens, and only then broadens. A stretch that is broad but not dark may be a stain along it.
OPEN_DARKNESS = (0.5, 0.85)  # From a valley that may be all stain, to one that is surely open.
OPEN_BROADENING = 6.0  # How many times its crack's usual breadth the surely open one may have.
BLANK_GREY_RANGE = 1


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
    if_stained: Floats  # The width without the breadth that a stain beside it may have added.


def read_widths(pixels: Pixels, stations: Stations, may_be_pale: bool) -> StationWidths:
    """Measure across each station. If `may_be_pale`, a branch brighter than its banks is measured as a pale line."""
    radius, pale = _search_radii(pixels, stations, may_be_pale)
    valleys, lip_to_lip, blank = _read_valleys(pixels, stations, radius, pale)
    # How white a pale line is cannot be assumed, so its width is that at half height: blur included.
    width = np.where(pale, valleys.fwhm, _dark_widths(valleys, stations.by_branch))
    width[blank] = np.nan

    may_be_lit = np.where(pale, 0, 1 - ramp(valleys.peak_darkness, UNLIT_DARKNESS))
    if_lit = width + may_be_lit * np.maximum(lip_to_lip - width, 0)

    usual_fwhm = stations.by_region.spread(stations.by_region.medians(valleys.fwhm))
    sure_fwhm = usual_fwhm * OPEN_BROADENING ** ramp(valleys.peak_darkness, OPEN_DARKNESS)
    if_stained = np.where(pale, width, width * np.minimum(sure_fwhm / valleys.fwhm, 1))
    return StationWidths(width, if_lit, if_stained)


def width_interval(width: float) -> tuple[float, float]:
    """Return the range, in px, that holds a gauge's reading of one profile nine times in ten."""
    half = max(SPREAD * math.sqrt(width), LEAST_SPREAD * width)
    below = max(half, THINNEST_PX)  # That much of any reading may be grain.
    return max(width - below, 0.0), width + half


def _search_radii(pixels: Pixels, stations: Stations, may_be_pale: bool) -> tuple[Floats, Flags]:
    """Return how far to either side of each station the line may reach, and whether it is a pale one."""
    radius, centre = np.minimum(stations.radius, MAX_RADIUS_PX), len(PROBE_RADII) - 1
    offsets = (radius[:, None] + 1) * np.concatenate([-PROBE_RADII[:0:-1], PROBE_RADII])
    greys = read_profiles(pixels, stations.points, stations.normals, offsets, (0.0,)).T
    sides = np.stack([greys[centre::-1], greys[centre:]])  # (2, PROBE_RADII, N), from the middle outwards.
    brighter = sides[:, INSIDE].mean((0, 1)) - sides[:, NEAR_BANK].mean((0, 1))
    pale = stations.by_branch.spread(may_be_pale & (stations.by_branch.sums(brighter) > 0))

    # Under a mask that is too narrow, a dark floor runs on until it rises towards the surface.
    floor, surface = sides[:, INSIDE].min((0, 1)), sides.max(1).min(0)
    risen = sides[:, OUTSIDE] > floor + FLOOR_END_RISE * (surface - floor)
    probes_on_floor = risen.argmax(1).max(0)
    runs_on = (probes_on_floor > 0) & (floor < DEEP_FLOOR_BRIGHTNESS * surface) & ~pale
    radius = np.where(runs_on, PROBE_RADII[OUTSIDE][probes_on_floor] * (radius + 1), radius)
    return np.minimum(radius, MAX_RADIUS_PX), pale


def _read_valleys(pixels: Pixels, stations: Stations, radius: Floats, pale: Flags) -> tuple[Valleys, Floats, Flags]:
    """Return each station's valley, the distance between its lips, and whether the photo is blank there."""
    table = np.empty((len(Valleys._fields), len(radius)))
    lip_to_lip, blank = np.empty(len(radius)), np.empty(len(radius), bool)
    needed_px = MASK_SLACK * radius + BANK_PX
    reaches = np.ceil(REACH_STEP ** np.ceil(np.log(needed_px) / np.log(REACH_STEP)))
    for reach in set(reaches.tolist()):
        rows = np.flatnonzero(reaches == reach)
        across = np.arange(-reach, reach + 1)
        profiles = read_profiles(pixels, stations.points[rows], stations.normals[rows], across, LANES)
        profiles[pale[rows]] = 255 - profiles[pale[rows]]
        table[:, rows], lip_to_lip[rows] = find_valleys(profiles, radius[rows])
        blank[rows] = np.ptp(profiles.T.copy(), axis=0) <= BLANK_GREY_RANGE
    return Valleys(*table), lip_to_lip, blank


def _dark_widths(valleys: Valleys, by_branch: Groups) -> Floats:
    """Divide each valley's summed darkness by its floor's: the one that it shows, or else the usual one."""
    trust_if_deep = _trust(DEEP_FLOOR, valleys, valleys.peak_darkness)
    trust_if_shallow = _trust(SHALLOW_FLOOR, valleys, valleys.floor_darkness)
    floor = FLOOR_DARKNESS + np.maximum(trust_if_deep, trust_if_shallow) * (valleys.floor_darkness - FLOOR_DARKNESS)
    branch_floor = by_branch.spread(by_branch.medians(floor))
    floor = np.where(floor < STAIN_SHARE * branch_floor, branch_floor, floor)
    widths = valleys.area / np.maximum(floor, LEAST_FLOOR_DARKNESS)
    widest = np.maximum(valleys.fwhm, WIDE_PX)
    return np.maximum(np.minimum(widths, widest), THINNEST_PX)


def _trust(ranges: ResolvedFloor, valleys: Valleys, darkness: Floats) -> Floats:
    squareness = valleys.fwhm / valleys.edge_spread
    return ramp(valleys.fwhm, ranges.fwhm_px) * ramp(squareness, ranges.squareness) * ramp(darkness, ranges.darkness)

"""The width of a crack from the light that it takes away.

Blur spreads a thin crack but keeps its summed darkness, so width = summed darkness / the darkness of the crack's floor.
The floor shows only in a crack that is wider than the blur; in a thinner one it is taken to be `FLOOR_DARKNESS`.
"""

import math

import numpy as np

from bridgeseg.measuring.centrelines import STATION_STEP_PX, Stations
from bridgeseg.measuring.dips import Dips, find_dips
from bridgeseg.measuring.profiles import read_profiles
from bridgeseg.measuring.thinning import Floats, Ints
from bridgeseg.media.pixels import Pixels

# The two fitted constants; benchmarks/widths.py fits and cross-validates them.
FLOOR_DARKNESS = 0.88
SPREAD = 0.37  # Half the 90% interval of a crack 1 px wide, in px. It grows with the root of the width.

LEAST_SPREAD = 0.08  # As a share of the width: the lips of a wide crack are not sharp.
THINNEST_PX = 0.3  # A weaker line cannot be told from the grain of concrete.
MAX_RADIUS_PX = 256
LANES = (-STATION_STEP_PX / 3, 0.0, STATION_STEP_PX / 3)
LOOKOUT = np.array([0.0, 0.5, 1, 1.4, 2, 2.8, 4, 5.6, 7])  # In radii of the mask.


def read_widths(pixels: Pixels, stations: Stations, may_be_pale: bool) -> Floats:
    """Return the width in px at each station, or NaN where the photo is blank.

    If `may_be_pale`, a branch that is brighter than its surroundings is measured as a pale line.
    """
    radius = np.minimum(stations.radius, MAX_RADIUS_PX)
    offsets = (radius[:, None] + 1) * np.concatenate([-LOOKOUT[:0:-1], LOOKOUT])
    around = read_profiles(pixels, stations.points, stations.normals, offsets, (0.0,))
    sides = np.stack([around[:, len(LOOKOUT) - 1 :: -1], around[:, len(LOOKOUT) - 1 :]])
    brighter = sides[..., :2].mean((0, 2)) - sides[..., 3:5].mean((0, 2))
    pale = may_be_pale & (np.bincount(stations.branch, brighter) > 0)[stations.branch]
    radius = np.minimum(np.where(pale, radius, _dark_radius(sides, radius)), MAX_RADIUS_PX)

    table, blank = np.empty((len(Dips._fields), len(radius))), np.empty(len(radius), bool)
    reaches = np.ceil(1.5 ** np.ceil(np.log(1.2 * radius + 9) / np.log(1.5)))  # A few sizes, for whole arrays.
    for reach in set(reaches.tolist()):
        rows = np.flatnonzero(reaches == reach)
        across = np.arange(-reach, reach + 1)
        profiles = read_profiles(pixels, stations.points[rows], stations.normals[rows], across, LANES)
        profiles[pale[rows]] = 255 - profiles[pale[rows]]
        table[:, rows], blank[rows] = find_dips(profiles, radius[rows]), np.ptp(profiles, axis=1) <= 1
    dips = Dips(*table)
    # How white a pale line is cannot be assumed, so its width is that at half height: blur included.
    return np.where(blank, np.nan, np.where(pale, dips.span, _widths(dips, stations.branch)))


def _widths(dips: Dips, branch: Ints) -> Floats:
    """Divide each valley's summed darkness by its floor's: the one that it shows, or else the usual one."""
    squareness = dips.span / dips.slope  # About 1 for a blurred line, and without limit for a wide groove.
    deep = _ramp(dips.span, 2.6, 3.5) * _ramp(squareness, 1.2, 1.6) * _ramp(dips.darkest, 0.45, 0.6)
    shallow = _ramp(dips.span, 5, 8) * _ramp(squareness, 2, 3) * _ramp(dips.floor, 0.15, 0.3)
    floor = FLOOR_DARKNESS + (dips.floor - FLOOR_DARKNESS) * np.maximum(deep, shallow)
    # A stretch that is much paler than the rest of its branch is a stain or a chipped lip, not a wider crack.
    counts = np.bincount(branch)
    typical = floor[np.lexsort((floor, branch))[np.cumsum(counts) - (counts + 1) // 2]][branch]
    floor = np.where(floor < 0.75 * typical, typical, floor)
    widths = dips.area / np.maximum(floor, 0.02)
    # A wide crack ends at half depth; darkness beyond that belongs to its banks.
    return np.maximum(np.minimum(widths, np.maximum(dips.span, 7)), THINNEST_PX)


def width_interval(width: float) -> tuple[float, float]:
    """Return the range, in px, that holds a gauge's reading nine times in ten."""
    half = max(SPREAD * math.sqrt(width), LEAST_SPREAD * width)
    return max(width - half, 0.0), width + half


def _dark_radius(sides: Floats, radius: Floats) -> Floats:
    """Widen the radius where a deep floor runs on beyond the mask. `sides` is (2, N, LOOKOUT) of grey levels."""
    floor, surface = sides[..., :2].min((0, 2)), sides.max(2).min(0)
    risen = sides[..., 2:] > (floor + 0.2 * (surface - floor))[:, None]
    steps = risen.argmax(2).max(0)
    return np.where((steps > 0) & (floor < 0.55 * surface), LOOKOUT[2 + steps] * (radius + 1), radius)


def _ramp(values: Floats, low: float, high: float) -> Floats:
    return np.clip((values - low) / (high - low), 0, 1)

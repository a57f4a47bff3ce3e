"""The intensity valley that a crack makes in each grey profile across it, and the surface beside it."""

from typing import NamedTuple

import numpy as np

from bridgeseg.measuring.shapes import ramp
from bridgeseg.records import Floats, Ints

BLACK, FAR_WHITE = 0.5, np.float32(1000)  # Grey levels: the least that is divided by, and one above any surface.
LEAST_FWHM_PX, LEAST_GRADIENT = 0.5, 1e-3
BANK_OFFSETS_PX = np.arange(3, 8)  # Beyond the mask: where the surface is first read.
CENTRE_PREFERENCE = 0.05  # How much darker a place at the mask's edge must be than its middle, to be the bottom.
BLUR_REACH = 0.75  # How far outside its edges a crack's blur is taken to reach, in edge spreads.
MASK_SLACK, MASK_SLACK_PX = 1.2, 3  # The crack ends within this many radii of the mask, and this much more.
ROUNDS, CORE_ROUNDS = 2, 4  # Of finding the edges and the surface in turn.

# A hairline often lies in a damp or dirty band: a valley this wide and this pale is searched for a narrow core.
BAND_FWHM_PX, BAND_DARKNESS = 4.0, 0.7
CORE_BANK_PX = 2.5  # Where the core's own banks are first read.
CORE_DEPTH_SHARE, CORE_FWHM_SHARE = 0.38, 0.6  # Of the band's, that a core needs to count as the crack.

LIP_DEPTH_SHARE = 0.25  # A lit crack's lips are where its darkness has fallen to this share of the deepest.
LIP_LEAST_DARKNESS = 0.06  # Less is the grain of the surface.
LIP_BLUR_PX = 2.0  # What a sharp photo's blur adds from lip to lip.
LIT_LEAST_DARKNESS = 0.15  # The mean from lip to lip, even under a flash.
LIT_FLOOR_WEIGHT = 0.3
RIM_PX = 4  # At each end of a profile: the surface, for finding the lips.


class Valleys(NamedTuple):
    """The valley in each of N profiles. Darkness runs from 0 on the surface beside it to 1 for black."""

    area: Floats  # Integrated darkness, px.
    peak_darkness: Floats
    floor_darkness: Floats  # The mean between the two edges.
    fwhm: Floats  # Full width at half depth, px.
    edge_spread: Floats  # How wide each edge is, px: about 2.5 sigma of the blur.
    prominence: Floats  # Like `peak_darkness`, but against the darker of its two banks.


def find_valleys(profiles: Floats, radius: Floats) -> tuple[Valleys, Floats]:
    """Find the valley of each (N, K) profile within `radius` (N,) px of its middle.

    Also return the distance between its outermost lips, whatever lies between them.
    """
    profiles = np.maximum(profiles, BLACK)
    middle, beyond_mask = profiles.shape[1] // 2, np.floor(radius)[:, None] + BANK_OFFSETS_PX
    left = np.sort(_sample(profiles, middle - beyond_mask))[:, len(BANK_OFFSETS_PX) // 2]
    right = np.sort(_sample(profiles, middle + beyond_mask))[:, len(BANK_OFFSETS_PX) // 2]
    bottom = _darkest_place(profiles, radius, left, right)
    whole = _valley(profiles, bottom, left, right, radius, ROUNDS)

    table = np.array(whole)
    bands = np.flatnonzero((whole.fwhm > BAND_FWHM_PX) & (whole.peak_darkness < BAND_DARKNESS))
    if len(bands):
        left, right = _sample(profiles[bands], bottom[bands, None] + np.array([-CORE_BANK_PX, CORE_BANK_PX])).T
        core = _valley(profiles[bands], bottom[bands], left, right, radius[bands], CORE_ROUNDS)
        deep = core.prominence > CORE_DEPTH_SHARE * whole.peak_darkness[bands]
        distinct = deep & (core.fwhm < CORE_FWHM_SHARE * whole.fwhm[bands])
        table[:, bands[distinct]] = np.array(core)[:, distinct]
    return Valleys(*table), _lip_to_lip(profiles, bottom, radius)


def _darkest_place(profiles: Floats, radius: Floats, left: Floats, right: Floats) -> Ints:
    """Return where each profile is darkest inside the mask, against light that slopes from `left` to `right`."""
    offsets = np.arange(profiles.shape[1], dtype=np.float32) - profiles.shape[1] // 2
    away = offsets / _column(radius + 1)  # -1 to 1 across the mask.
    light = (left + right)[:, None] + (right - left)[:, None] * np.clip(away, -1, 1) / 2
    brightness = profiles / light * (1 + CENTRE_PREFERENCE * away**2)
    return np.where(np.abs(away) < 1, brightness, np.inf).argmin(1)


def _valley(profiles: Floats, bottom: Ints, left: Floats, right: Floats, radius: Floats, rounds: int) -> Valleys:
    """Describe the valley round each `bottom` place, given a first guess of the surface's grey to either side."""
    x, rows = np.arange(profiles.shape[1], dtype=np.float32), np.arange(len(profiles))
    lowest = profiles[rows, bottom]
    # Far outside the mask the crack cannot go on, however dark the surface is there.
    within = np.where(np.abs(x - x[-1] / 2) <= _column(MASK_SLACK * radius + MASK_SLACK_PX), profiles, FAR_WHITE)
    finder = _EdgeFinder(within, bottom)
    for _ in range(rounds):  # The surface says where the edges are, and the edges say where the surface is.
        half_depths = ((np.maximum(surface, lowest + 1) + lowest) / 2 for surface in (left, right))
        first, last = finder.edges(*half_depths)
        fwhm = np.maximum(last - first, LEAST_FWHM_PX)
        beside_edges = np.column_stack([first - 0.5, first + 0.5, last - 0.5, last + 0.5])
        before_first, after_first, before_last, after_last = _sample(profiles, beside_edges).T
        gradients = (before_first - after_first) + (after_last - before_last)  # In grey levels per px.
        depths = (left - lowest) + (right - lowest)
        edge_spread = np.clip(depths / np.maximum(gradients, LEAST_GRADIENT), LEAST_FWHM_PX, fwhm)
        start, stop = first - BLUR_REACH * edge_spread, last + BLUR_REACH * edge_spread
        banks = _sample(profiles, np.column_stack([start - 1, start, stop, stop + 1])).T
        left, right = (banks[0] + banks[1]) / 2, (banks[2] + banks[3]) / 2

    across = np.clip((x - _column(first)) / _column(fwhm), 0, 1)
    darkness: np.ndarray = 1 - profiles / (_column(left) + _column(right - left) * across)
    centre, half_floor = (first + last) / 2, np.maximum(fwhm / 2 - BLUR_REACH * edge_spread, 0)
    area, floor_area = _integrals(darkness, [(start, stop), (centre - half_floor, centre + half_floor)])
    peak = darkness[rows, bottom]
    floor = np.where(half_floor > 0.5, floor_area / np.maximum(2 * half_floor, 1), peak)
    return Valleys(area, peak, floor, fwhm, edge_spread, 1 - lowest / np.minimum(left, right))


def _lip_to_lip(profiles: Floats, bottom: Ints, radius: Floats) -> Floats:
    """Return the width of each valley near its top. Light inside a crack leaves little more than its two lips dark."""
    surface = np.minimum(profiles[:, :RIM_PX].mean(1), profiles[:, -RIM_PX:].mean(1))
    lowest = profiles[np.arange(len(profiles)), bottom]
    level = surface - np.maximum(LIP_DEPTH_SHARE * (surface - lowest), LIP_LEAST_DARKNESS * surface)
    # However bright the floor between the lips is, it counts as no more than bare surface, and less in the mask.
    in_mask = np.abs(np.arange(profiles.shape[1]) - profiles.shape[1] // 2) < radius[:, None]
    brightest = np.where(in_mask, (level + LIT_FLOOR_WEIGHT * (surface - level))[:, None], surface[:, None])
    first, last = _EdgeFinder(np.minimum(profiles, brightest), bottom).edges(level, level)
    (area,) = _integrals(np.maximum(1 - profiles / surface[:, None], 0), [(first, last)])
    return np.minimum(last - first - LIP_BLUR_PX, area / LIT_LEAST_DARKNESS)


class _EdgeFinder:
    """Finds where each of (N, K) profiles climbs above a level for good, to the left and to the right of its bottom.

    The running sum of the depth below the level peaks at the true edge, even where a bright grain lies on the floor.
    """

    def __init__(self, profiles: Floats, bottom: Ints) -> None:
        self.profiles, self.row_starts = profiles, np.arange(0, profiles.size, profiles.shape[1])
        self.x = np.arange(profiles.shape[1], dtype=np.float32)
        up_to = np.cumsum(profiles, axis=1)
        beyond_bottom = self.x - _column(bottom)
        self.sums_to_left = np.where(beyond_bottom <= 0, up_to - profiles, -np.inf)
        self.sums_to_right = np.where(beyond_bottom >= 0, up_to, np.inf)
        self.sums_to_left[:, 0], self.sums_to_right[:, -1] = -np.inf, np.inf  # An edge needs a sample outside it.

    def edges(self, left_level: Floats, right_level: Floats) -> tuple[Floats, Floats]:
        first_below = (self.sums_to_left - _column(left_level) * self.x).argmax(1)
        last_below = (_column(right_level) * self.x - self.sums_to_right).argmax(1)
        return self._crossing(first_below, -1, left_level), self._crossing(last_below, 1, right_level)

    def _crossing(self, below: Ints, outwards: int, level: Floats) -> Floats:
        """Return where the profile crosses the level, between the last sample below it and the next."""
        index = self.row_starts + below
        inside, outside = self.profiles.take(index), self.profiles.take(index + outwards)
        return below + outwards * ramp((level - inside) / np.maximum(outside - inside, LEAST_GRADIENT), (0, 1))


def _integrals(rows: Floats, ranges: list[tuple[Floats, Floats]]) -> Floats:
    """Return, for each range, the integral of each of (N, K) rows from its own start to its own stop."""
    before = np.cumsum(rows, axis=1) - rows  # Up to the near edge of each sample, half a pixel before its place.
    ends = _sample(before, np.column_stack([end for pair in ranges for end in pair]) + 0.5)
    return (ends[:, 1::2] - ends[:, ::2]).T


def _sample(rows: Floats, places: Floats) -> Floats:
    """Interpolate each of (N, K) rows at its own (N, M) places."""
    count, length = rows.shape
    places = np.clip(places, 0, length - 1.001)
    whole = places.astype(np.int64)
    index = whole + np.arange(0, count * length, length)[:, None]
    before = rows.take(index)
    return before + (rows.take(index + 1) - before) * (places - whole).astype(np.float32)


def _column(values: Floats | Ints) -> Floats:
    """Return (N,) values as (N, 1), in the profiles' own type: mixing types would take several times as long."""
    return values.astype(np.float32)[:, None]

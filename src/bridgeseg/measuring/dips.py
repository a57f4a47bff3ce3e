"""Finding the dark valley in each profile across a crack, and the surface beside it."""

from typing import NamedTuple

import numpy as np

from bridgeseg.measuring.thinning import Floats, Ints

MARGIN = 0.75  # How far outside its edges a crack's blur is taken to reach, in widths of its slopes.
CORE_SHARE = 0.38  # Of a pale valley's darkness, that a narrow line within it needs to count as the crack.


class Dips(NamedTuple):
    """The dark valley in each of N profiles. Darkness runs from 0 on the surface beside it to 1 for black."""

    area: Floats  # Summed darkness, px.
    darkest: Floats
    floor: Floats  # The mean darkness between the two slopes.
    span: Floats  # Width at half depth, px.
    slope: Floats  # How wide each slope is, px: about 2.5 sigma of the blur.
    depth: Floats  # Like `darkest`, but against the darker of its two banks.


def find_dips(profiles: Floats, radius: Floats) -> Floats:
    """Find the valley of each (N, K) profile within `radius` (N,) px of its middle; return `Dips` as a (6, N) array."""
    profiles = np.maximum(profiles, 0.5)
    middle = profiles.shape[1] // 2
    beside = np.floor(radius)[:, None] + np.arange(3, 8)
    left, right = (np.sort(_at(profiles, middle + sign * beside))[:, 2] for sign in (-1, 1))
    # The darkest place against the slope of the light, with a slight preference for the middle.
    away = ((np.arange(profiles.shape[1]) - middle) / (radius[:, None] + 1)).astype(np.float32)
    light = (left + right)[:, None] + (right - left)[:, None] * np.clip(away, -1, 1) / 2
    lowest = np.where(np.abs(away) < 1, profiles / light * (1 + 0.05 * away**2), np.inf).argmin(1)
    table = np.array(_valley(profiles, lowest, left, right, radius, rounds=2))

    # A hairline often lies in a damp or dirty band. Starting from close beside it finds the line alone.
    whole = Dips(*table)
    rows = np.flatnonzero((whole.span > 4) & (whole.darkest < 0.7))
    if len(rows):
        left, right = _at(profiles[rows], lowest[rows, None] + np.array([-2.5, 2.5])).T
        core = _valley(profiles[rows], lowest[rows], left, right, radius[rows], rounds=4)
        distinct = (core.depth > CORE_SHARE * whole.darkest[rows]) & (core.span < 0.6 * whole.span[rows])
        table[:, rows[distinct]] = np.array(core)[:, distinct]
    return table


def _valley(profiles: Floats, lowest: Ints, left: Floats, right: Floats, radius: Floats, rounds: int) -> Dips:
    """Describe the valley round each `lowest` place, given a first guess of the surface's grey to either side."""
    x, rows = np.arange(profiles.shape[1], dtype=np.float32), np.arange(len(profiles))
    bottom = profiles[rows, lowest]
    # Far outside the radius the crack cannot go on, however dark the surface is there.
    within = np.where(np.abs(x - x[-1] / 2) <= 1.2 * radius[:, None] + 3, profiles, np.float32(1000))
    for _ in range(rounds):  # The surface says where the edges are, and the edges say where the surface is.
        first = lowest - _half_depth(within[:, ::-1], len(x) - 1 - lowest, bottom, left)
        last = lowest + _half_depth(within, lowest, bottom, right)
        span = np.maximum(last - first, 0.5)
        rise = _at(profiles, np.column_stack([first - 0.5, last + 0.5, first + 0.5, last - 0.5])) @ (1, 1, -1, -1)
        slope = np.clip((left + right - 2 * bottom) / np.maximum(rise, 1e-3), 0.5, span)
        start, stop = first - MARGIN * slope, last + MARGIN * slope
        beside = _at(profiles, np.column_stack([start - 1, start, stop, stop + 1]))
        left, right = (beside[:, ::2] + beside[:, 1::2]).T / 2

    ramp = np.clip((x - first[:, None].astype(np.float32)) / span[:, None].astype(np.float32), 0, 1)
    darkness: np.ndarray = 1 - profiles / (left[:, None] + (right - left)[:, None] * ramp)
    # The sum up to the near edge of each sample, which is half a pixel before its place.
    summed = np.cumsum(darkness, axis=1) - darkness
    centre, half = (first + last) / 2, np.maximum(span / 2 - MARGIN * slope, 0)
    a, b, c, d = _at(summed, np.column_stack([start, centre - half, centre + half, stop]) + 0.5).T
    darkest = darkness[rows, lowest]
    floor = np.where(half > 0.5, (c - b) / np.maximum(2 * half, 1), darkest)
    return Dips(d - a, darkest, floor, span, slope, 1 - bottom / np.minimum(left, right))


def _half_depth(profiles: Floats, lowest: Ints, bottom: Floats, surface: Floats) -> Floats:
    """Return how far to the right of `lowest` each profile climbs half way to the surface for good."""
    below = ((np.maximum(surface, bottom + 1) + bottom) / 2)[:, None] - profiles
    # The running sum peaks at the true edge even where a bright grain lies on the crack's floor.
    below[np.arange(profiles.shape[1]) < lowest[:, None]] = 0
    inner = np.maximum(np.cumsum(below[:, :-1], axis=1).argmax(1), lowest)
    rows = np.arange(len(profiles))
    inside, outside = below[rows, inner], below[rows, inner + 1]
    return inner - lowest + np.clip(inside / np.maximum(inside - outside, 1e-3), 0, 1)


def _at(rows: Floats, places: Floats) -> Floats:
    """Interpolate each of (N, K) rows at its own (N, M) places."""
    count, length = rows.shape
    places = np.clip(places, 0, length - 1.001)
    whole = places.astype(np.int64)
    index = whole + np.arange(0, count * length, length)[:, None]
    before = rows.take(index)
    return before + (rows.take(index + 1) - before) * (places - whole).astype(np.float32)

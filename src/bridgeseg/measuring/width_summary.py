"""From the widths at a crack's stations to its median, its largest width and its profile."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bridgeseg.measuring.centrelines import Branch, Stations
from bridgeseg.measuring.shapes import runs
from bridgeseg.measuring.widths import StationWidths, width_interval
from bridgeseg.records import Floats, Ints

SMOOTHING_STATIONS = 3  # Of the running median along a branch, which takes out single misreadings.
# A chip is a bulge that is abrupt, short for its width, and a small part of the crack. Each test fades over a range,
# so that no bulge is a chip in one photo and the largest width in the next.
CHIP_BULGES = (1.4, 1.9)  # Its width over that of the crack round it: from no chip to a chip.
SURE_CHIP_BULGES = (2.5, 3.5)  # A milder bulge may be the crack's own, so the interval reaches up to it.
CHIP_ELONGATIONS = (4.0, 8.0)  # Its length over its width: from a chip to none.
CHIP_SHARES = (0.3, 0.45)  # Its share of the crack's length: from a chip to none.
MAJOR_BRANCH_SHARES = (0.15, 0.35)  # Of the crack's length: from a minor branch to a major one.
SURROUNDING_STATIONS = 101
# The largest width is the mean over the widest stretches, without the very widest. Both are shares of the length.
WIDEST_SHARES = (0.02, 0.2)
WIDEST_OF_AT_MOST_PX = 1500.0  # A longer crack counts as this long there, so that a short wide stretch still decides.
MEDIAN_SHARES = (0.35, 0.65)  # A crack varies along its length, so another view's median may lie anywhere in these.
IF_LIT_SHARES = (0.6, 0.85)  # Of the widths by the lips: what the median and the largest width may really be.
LARGEST_OVER_MEDIAN = 1.6  # Of a typical crack. Lips that read wider still are blotches beside it.
PROFILE_POINTS = 100


def width_sizes(branches: list[Branch], stations: Stations, widths: StationWidths) -> dict[str, Any]:
    """Return the width fields of `Defect`, from one defect's branches, the longest first."""
    parts = _measured_stations(branches, stations, widths.width)
    if not parts:
        return {}
    rows = np.concatenate([own for _, own in parts])
    lengths = np.concatenate([np.full(len(own), _step(branch)) for branch, own in parts])
    low, median, high = _quantiles(widths.width[rows], lengths, (MEDIAN_SHARES[0], 0.5, MEDIAN_SHARES[1]))

    crack_px = float(lengths.sum())
    steady, with_swells = np.hstack([_steady(widths.width[own], _step(one), median, crack_px) for one, own in parts])
    largest = max(float(np.mean(_widest_stretches(steady, lengths))), median)
    very_widest = _widest_stretches(with_swells, lengths)[0]
    chipped = widths.width[rows] > SURE_CHIP_BULGES[0] * with_swells
    if_lit = np.where(chipped, with_swells, widths.if_lit[rows])
    median_if_lit, largest_if_lit = _quantiles(if_lit, lengths, IF_LIT_SHARES)
    largest_if_lit = min(largest_if_lit, LARGEST_OVER_MEDIAN * median_if_lit)
    main = parts[0][1]
    return {
        "width_px": round(median, 3),
        "max_width_px": round(largest, 3),
        "max_width_at": tuple(stations.points[rows[_widest_place(steady, largest)]].round(1).tolist()),
        "width_interval_px": _interval(median, low, high, median_if_lit),
        "max_width_interval_px": _interval(largest, max(very_widest, largest_if_lit, largest)),
        "width_profile_px": _profile(stations.along[main], np.minimum(steady[: len(main)], largest)),
    }


def _measured_stations(branches: list[Branch], stations: Stations, widths: Floats) -> list[tuple[Branch, Ints]]:
    """Return each branch's rows that have a width: those clear of forks and ends, unless the longest has none."""
    rows = [np.flatnonzero(widths[branch.stations] > 0) + branch.stations.start for branch in branches]
    clear = [own[stations.clear[own]] for own in rows]
    return [(branch, own) for branch, own in zip(branches, clear if len(clear[0]) else rows, strict=True) if len(own)]


def _step(branch: Branch) -> float:
    """Return the length that each of a branch's stations stands for."""
    return max(branch.length, 1e-3) / (branch.stations.stop - branch.stations.start)


def _quantiles(values: Floats, lengths: Floats, shares: ArrayLike) -> list[float]:
    """Return the values below which these shares of the length lie."""
    order = np.argsort(values)
    passed = np.cumsum(lengths[order])
    return list(np.interp(np.multiply(shares, passed[-1]), passed - lengths[order] / 2, values[order]).tolist())


def _steady(widths: Floats, step_px: float, median: float, crack_px: float) -> Floats:
    """Return one branch's widths as (2, N): without its holes and chips, and without only those beyond doubt."""
    smooth = _running_median(widths, SMOOTHING_STATIONS)
    surrounding = _running_median(smooth, SURROUNDING_STATIONS)
    if len(smooth) < SURROUNDING_STATIONS:
        # A minor branch may be all chip, and is held against the whole crack. A major one may be wider than its twigs.
        major = _progress(len(smooth) * step_px / crack_px, MAJOR_BRANCH_SHARES)
        surrounding = median + major * np.maximum(surrounding - median, 0)
    steady = np.array([smooth, smooth])
    for start, stop in runs(smooth > CHIP_BULGES[0] * surrounding):
        bulge, around, bulge_px = smooth[start:stop], surrounding[start:stop], (stop - start) * step_px
        peak = float(bulge.max())
        crack_like = max(_progress(bulge_px / peak, CHIP_ELONGATIONS), _progress(bulge_px / crack_px, CHIP_SHARES))
        for row, bulges in zip(steady, (CHIP_BULGES, SURE_CHIP_BULGES), strict=True):
            kept = max(crack_like, 1 - _progress(peak / around[len(around) // 2], bulges))
            row[start:stop] = around + kept * (bulge - around)
    # Evened out, so that it matters little where the stations fall.
    padded = np.concatenate([steady[:, :1], steady, steady[:, -1:]], axis=1)
    return (padded[:, :-2] + 2 * steady + padded[:, 2:]) / 4


def _progress(value: float, ends: tuple[float, float]) -> float:
    """Return how far a value has come, from 0 at the first end to 1 at the second."""
    return min(max((value - ends[0]) / (ends[1] - ends[0]), 0), 1)


def _widest_stretches(steady: Floats, lengths: Floats) -> list[float]:
    """Sample the widest stretches evenly, widest first. The single widest place would differ between photos."""
    shares = np.linspace(*WIDEST_SHARES, 15) * min(WIDEST_OF_AT_MOST_PX / lengths.sum(), 1)
    return _quantiles(steady, lengths, 1 - shares)


def _widest_place(steady: Floats, largest: float) -> int:
    """Return the middle of the longest run of stations that reach the largest width."""
    start, stop = max(runs(steady >= min(largest, steady.max())), key=lambda run: run[1] - run[0])
    return (start + stop - 1) // 2


def _interval(width: float, *also_held: float) -> tuple[float, float]:
    """Return the interval of a single profile, widened to hold some other widths."""
    ends = (*width_interval(width), *also_held)
    return round(min(ends), 3), round(max(ends), 3)


def _profile(along: Floats, widths: Floats) -> tuple[tuple[float, float], ...]:
    """Return up to `PROFILE_POINTS` pairs of distance and width, the widest among them."""
    stride = -(-len(widths) // PROFILE_POINTS)
    kept = slice(int(widths.argmax()) % stride, None, stride)
    return tuple(zip(along[kept].round(2).tolist(), (round(width, 3) for width in widths[kept].tolist()), strict=True))


def _running_median(values: Floats, size: int) -> Floats:
    size = min(size, len(values))
    starts = np.clip(np.arange(len(values)) - size // 2, 0, len(values) - size)
    windows = np.sort(values[starts[:, None] + np.arange(size)])
    return windows[:, (size - 1) // 2].copy()

"""From the widths at each crack's stations to its median, its largest width, their intervals and its profile."""

from typing import Any

import numpy as np

from bridgeseg.measuring.chips import SURE_CHIP_BULGES, CrackWidths, without_chips
from bridgeseg.measuring.groups import Groups
from bridgeseg.measuring.shapes import runs
from bridgeseg.measuring.stations import Stations
from bridgeseg.measuring.widths import StationWidths, width_interval
from bridgeseg.records import Floats, Ints

SMOOTHING_OFFSETS = np.array([-1, 0, 1])  # Of the running median along a branch, which takes out single misreadings.
# The largest width is the geometric mean over the widest stretches, without the very widest: shares of the length.
WIDEST_SHARES = np.linspace(0.02, 0.2, 15)
WIDEST_OF_AT_MOST_PX = 1500.0  # A longer crack counts as this long there, so that a short wide stretch still decides.
# A crack varies along its length, so the median of another view, which shows another stretch, may lie between these.
MEDIAN_SHARES = (0.3, 0.65)
IF_LIT_SHARES = (0.65, 0.9)  # Of the widths by the lips: what the median and the largest width may really be.
LARGEST_OVER_MEDIAN = 1.6  # Of a typical crack. Lips that read wider still are blotches beside it.
PROFILE_POINTS = 100


def width_sizes(stations: Stations, widths: StationWidths) -> list[dict[str, Any]]:
    """Return the width fields of `Defect` for each region: none where the photo is blank."""
    sizes: list[dict[str, Any]] = [{} for _ in stations.by_region.counts]
    rows = _measured_rows(stations, widths.width)
    if not len(rows):
        return sizes
    region = stations.by_region.number[rows]
    by_crack, by_branch = Groups.of_equal(region), Groups.of_equal(stations.by_branch.number[rows])
    steady, table = _summary(StationWidths(*(each[rows] for each in widths)), stations.step[rows], by_crack, by_branch)
    main_counts = by_branch.counts[by_branch.number[by_crack.starts]].tolist()
    for own, main_count, row in zip(by_crack.slices(), main_counts, table.T.tolist(), strict=True):
        median, median_low, median_high, largest, largest_low, largest_high = row
        widest_row = rows[own][_widest_place(steady[own], largest)]
        main = slice(own.start, own.start + main_count)
        sizes[region[own.start]] = {
            "width_px": round(median, 3),
            "max_width_px": round(largest, 3),
            "max_width_at": tuple(stations.points[widest_row].round(1).tolist()),
            "width_interval_px": _interval(median, median_low, median_high),
            "max_width_interval_px": _interval(largest, largest_low, largest_high),
            "width_profile_px": _profile(stations.along[rows[main]], steady[main], round(largest, 3)),
        }
    return sizes


def _measured_rows(stations: Stations, widths: Floats) -> Ints:
    """Return the stations that have a width: those clear of forks and ends, unless the longest branch has none."""
    measured = widths > 0
    main_branch = stations.by_branch.number[stations.by_region.starts]
    has_clear = stations.by_branch.maxima(measured & stations.clear)[main_branch]
    return np.flatnonzero(measured & (stations.clear | ~stations.by_region.spread(has_clear)))


def _summary(widths: StationWidths, step: Floats, by_crack: Groups, by_branch: Groups) -> tuple[Floats, Floats]:
    """Return each station's width without chips, and six rows with a value for each crack.

    These are the median and then the largest width, each followed by the least and the most that it may be.
    """
    every_row, crack_px = np.arange(len(step)), by_crack.sums(step)
    low, median, high = by_crack.quantiles(widths.width, step, (MEDIAN_SHARES[0], 0.5, MEDIAN_SHARES[1])).T
    smooth = by_branch.running_medians(widths.width, every_row, SMOOTHING_OFFSETS)
    crack = CrackWidths(smooth, step, by_crack.spread(median), by_crack.spread(crack_px))
    steady, with_swells = without_chips(crack, by_branch)
    unstained = np.minimum(steady, by_branch.running_medians(widths.if_stained, every_row, SMOOTHING_OFFSETS))

    # The single widest place would differ from one photo to the next.
    widest = 1 - np.outer(np.minimum(WIDEST_OF_AT_MOST_PX / crack_px, 1), WIDEST_SHARES)
    largest, largest_if_stained = (
        np.maximum(np.exp(np.log(by_crack.quantiles(each, step, widest)).mean(1)), median)
        for each in (steady, unstained)
    )
    very_widest = by_crack.quantiles(with_swells, step, widest[:, :1])[:, 0]

    chipped = widths.width > SURE_CHIP_BULGES[0] * with_swells
    if_lit = np.where(chipped, with_swells, widths.if_lit)
    median_if_lit, largest_if_lit = by_crack.quantiles(if_lit, step, IF_LIT_SHARES).T
    largest_if_lit = np.minimum(largest_if_lit, LARGEST_OVER_MEDIAN * median_if_lit)
    of_median = median, low, np.maximum(high, median_if_lit)
    of_largest = largest, largest_if_stained, np.maximum(very_widest, largest_if_lit)
    return steady, np.array([*of_median, *of_largest])


def _widest_place(steady: Floats, largest: float) -> int:
    """Return the middle of the longest run of stations that reach the largest width."""
    start, stop = max(runs(steady >= min(largest, steady.max())), key=lambda run: run[1] - run[0])
    return (start + stop - 1) // 2


def _interval(width: float, least: float, most: float) -> tuple[float, float]:
    """Return the interval of a single profile, from that of the least that the width may be, and up to the most."""
    return round(width_interval(min(least, width))[0], 3), round(max(width_interval(width)[1], most), 3)


def _profile(along: Floats, widths: Floats, largest: float) -> tuple[tuple[float, float], ...]:
    """Return up to `PROFILE_POINTS` pairs of distance and width, the widest among them, cut off at the largest."""
    stride = -(-len(widths) // PROFILE_POINTS)
    kept = slice(int(widths.argmax()) % stride, None, stride)
    return tuple(zip(along[kept].round(2).tolist(), np.minimum(widths[kept].round(3), largest).tolist(), strict=True))

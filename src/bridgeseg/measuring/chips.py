"""Telling a crack's own width from the holes and chips along it.

A width counts where the crack keeps it for a stretch several times as long. Each station is judged by itself, and each
test fades over a range, so that no bulge is a chip in one photo and the largest width in the next.
"""

from typing import NamedTuple

import numpy as np

from bridgeseg.measuring.groups import Groups
from bridgeseg.measuring.shapes import ramp
from bridgeseg.records import Floats, Ints

LOOK_ALONG_WIDTHS, LOOK_ALONG_STATIONS = 8.0, 32  # The lesser of these is searched each way for like widths.
NEARLY_AS_WIDE = (0.55, 0.85)  # Another station's width over this one's: from unlike to like...
FAR_WIDER = (1.5, 2.5)  # ...and to unlike again, so that a chip's shoulders get no support from the chip.
KEPT_FOR_WIDTHS = (4.0, 8.0)  # The length of like widths over the width: from a chip to none.
KEPT_FOR_SHARES = (0.3, 0.45)  # Or its share of the crack's length: from a chip to none.
CHIP_BULGES = (1.0, 1.5)  # A width over that of the crack round it: from no chip to a possible one.
# A milder or a longer bulge than these may be the crack's own, so the interval reaches up to it.
SURE_CHIP_BULGES, SURE_CHIP_KEPT_FOR_WIDTHS = (2.5, 3.5), (3.0, 6.0)

SURROUNDING_OFFSETS = np.arange(-48, 49, 4)  # In stations.
MAJOR_BRANCH_SHARES = (0.15, 0.35)  # Of the crack's length: from a minor branch to a major one.
LONG_CRACK_PX = 1200.0  # A longer crack counts as this long there.


class CrackWidths(NamedTuple):
    """At each of N stations, in px."""

    width: Floats
    step: Floats  # The length that the station stands for.
    median: Floats  # Of its whole crack.
    crack_length: Floats


def without_chips(crack: CrackWidths, by_branch: Groups) -> tuple[Floats, Floats]:
    """Return the widths with every chip given the width round it, and with only those beyond doubt given it."""
    without_any, without_sure = crack.width.copy(), crack.width.copy()
    rows = np.flatnonzero(crack.width > crack.median)
    if len(rows):
        width, surrounding = crack.width[rows], _surrounding(crack, by_branch, rows)
        kept_px, widest_nearby = _like_widths(crack, by_branch, rows)
        long_for_crack = ramp(kept_px / crack.crack_length[rows], KEPT_FOR_SHARES)
        no_bulge = 1 - ramp(width / surrounding, CHIP_BULGES)
        own = np.maximum.reduce([ramp(kept_px / width, KEPT_FOR_WIDTHS), long_for_crack, no_bulge])
        mild_bulge = 1 - ramp(widest_nearby / surrounding, SURE_CHIP_BULGES)
        maybe_own = np.maximum.reduce([own, ramp(kept_px / width, SURE_CHIP_KEPT_FOR_WIDTHS), mild_bulge])
        excess = np.maximum(width - surrounding, 0)
        without_any[rows] -= (1 - own) * excess
        without_sure[rows] -= (1 - maybe_own) * excess
    return without_any, without_sure


def _surrounding(crack: CrackWidths, by_branch: Groups, rows: Ints) -> Floats:
    """Return the width round these stations, which is never less than the crack's median."""
    median, nearby = crack.median[rows], by_branch.running_medians(crack.width, rows, SURROUNDING_OFFSETS)
    # A minor branch may be all chip, and is held against the whole crack. A major one may be wider than its twigs.
    branch_px = by_branch.counts[by_branch.number[rows]] * crack.step[rows]
    major = ramp(branch_px / np.minimum(crack.crack_length[rows], LONG_CRACK_PX), MAJOR_BRANCH_SHARES)
    return median + major * np.maximum(nearby - median, 0)


def _like_widths(crack: CrackWidths, by_branch: Groups, rows: Ints) -> tuple[Floats, Floats]:
    """Return the length near each of these stations that is about as wide, and the largest width there."""
    width, step, branch = crack.width[rows], crack.step[rows], by_branch.number[rows]
    reach = np.minimum(LOOK_ALONG_WIDTHS * width / step, LOOK_ALONG_STATIONS) + 0.5
    first = np.maximum(rows - reach.astype(np.int64), by_branch.starts[branch])
    last = np.minimum(rows + reach.astype(np.int64), by_branch.stops[branch] - 1)
    windows = Groups(last - first + 1)
    near = windows.spread(first) + windows.place
    in_reach = np.minimum(windows.spread(reach) - np.abs(near - windows.spread(rows)), 1)
    ratio = crack.width[near] / windows.spread(width)
    alike = ramp(ratio, NEARLY_AS_WIDE) * (1 - ramp(ratio, FAR_WIDER))
    return windows.sums(alike * in_reach) * step, windows.maxima(ratio) * width

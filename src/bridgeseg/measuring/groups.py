"""Many runs of rows of different lengths, end to end in one array.

A photo has hundreds of branches. Working on all at once takes a few long NumPy calls, which free the GIL, in place of
thousands of short ones.
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bridgeseg.measuring.shapes import distances_along, interpolated
from bridgeseg.records import Floats, Ints


class Groups:
    """G groups of consecutive rows, N in all. No group may be empty where one value for each is asked for."""

    def __init__(self, counts: ArrayLike) -> None:
        self.counts: Ints = np.asarray(counts, np.int64)
        self.stops: Ints = np.cumsum(self.counts)
        self.starts: Ints = self.stops - self.counts

    @classmethod
    def of_equal(cls, keys: Ints) -> "Groups":
        """Group each run of equal keys. There must be one at least."""
        stops = np.append(np.flatnonzero(keys[1:] != keys[:-1]) + 1, len(keys))
        return cls(np.diff(stops, prepend=0))

    @cached_property
    def number(self) -> Ints:
        """(N,) the group of each row."""
        return self.spread(np.arange(len(self.counts)))

    @cached_property
    def place(self) -> Ints:
        """(N,) each row's place within its group, from 0."""
        return np.arange(self.counts.sum()) - self.spread(self.starts)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Give each row its group's value."""
        return np.repeat(values, self.counts, axis=0)

    def slices(self) -> list[slice]:
        return list(map(slice, self.starts.tolist(), self.stops.tolist()))

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts)

    def maxima(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self.starts)

    def first_where(self, flags: np.ndarray) -> Ints:
        """Return the place of each group's first true flag; each must have one."""
        rows = np.flatnonzero(flags)
        return rows[np.searchsorted(rows, self.starts)] - self.starts

    def medians(self, values: Floats) -> Floats:
        """Return each group's median, or the higher of its two middle values."""
        return values[self._order(values)[self.starts + self.counts // 2]]

    def quantiles(self, values: Floats, weights: Floats, shares: ArrayLike) -> Floats:
        """Return (G, K): the values below which these (K,) or (G, K) shares of each group's weight lie."""
        order = self._order(values)
        weights = weights[order]
        passed = np.cumsum(weights)
        middles, totals = passed - weights / 2, self.sums(weights)[:, None]
        wanted = passed[self.stops - 1, None] - (1 - np.asarray(shares)) * totals
        wanted = np.clip(wanted, middles[self.starts, None], middles[self.stops - 1, None])
        return np.interp(wanted, middles, values[order])

    def running_medians(self, values: Floats, rows: Ints, offsets: Ints) -> Floats:
        """Return the median of the values at an odd number of offsets from each row. A group's ends are mirrors."""
        own = self.number[rows, None]
        first, last = self.starts[own], self.stops[own] - 1
        near = first + np.abs(rows[:, None] + offsets - first)
        near = np.maximum(last - np.abs(last - near), first)
        return np.sort(values[near])[:, len(offsets) // 2]

    def _order(self, values: Floats) -> Ints:
        """Return the order that sorts each group's values, which must be finite."""
        return np.argsort(values + self.number * (float(np.ptp(values)) + 1))


class Polylines:
    """Lines of two or more points each, as (N, 2) points in groups."""

    def __init__(self, points: Floats, groups: Groups) -> None:
        self.points, self.groups = points, groups
        self.along = distances_along(points) + groups.number  # Through all lines in turn, with a gap after each.
        self.origins = self.along[groups.starts]
        self.lengths = self.along[groups.stops - 1] - self.origins

    def along_of(self, line: Ints, distances: Floats) -> Floats:
        """Turn distances from the starts of these lines into values of `along`. They stop at each line's ends."""
        return self.origins[line] + np.clip(distances, 0, self.lengths[line])

    def at(self, line: Ints, distances: Floats) -> Floats:
        """Return the (..., 2) points at these distances from the starts of these lines."""
        return interpolated(self.points, self.along, self.along_of(line, distances))

    def between(self, line: Ints, starts: Floats, stops: Floats) -> "Polylines":
        """Return the part of each of these lines from one distance along it to another."""
        first = np.searchsorted(self.along, self.along_of(line, starts), side="right")
        last = np.searchsorted(self.along, self.along_of(line, stops))
        groups = Groups(np.maximum(last - first, 0) + 2)
        points = self.points.take(groups.spread(first - 1) + groups.place, 0, mode="clip")
        points[groups.starts], points[groups.stops - 1] = self.at(line, np.stack([starts, stops]))
        return Polylines(points, groups)

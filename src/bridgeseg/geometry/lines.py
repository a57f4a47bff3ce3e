"""Lines as they are stored, as arrays, and as Shapely's shapes."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import shapely
from numpy.typing import ArrayLike

from bridgeseg.records import Floats, Line

_STORED_DECIMALS = 2


def line_of(points: ArrayLike) -> Line:
    """Return (N, 2) points as they are stored: to a hundredth of a pixel."""
    x, y = np.round(np.reshape(points, (-1, 2)).astype(float), _STORED_DECIMALS).T.tolist()
    return tuple(zip(x, y, strict=True))


def all_points(lines: Iterable[Line]) -> Floats:
    """Return the (N, 2) points of many lines, one line after another."""
    return np.fromiter(chain.from_iterable(chain.from_iterable(lines)), np.float64).reshape(-1, 2)


def line_strings(lines: Iterable[Line]) -> np.ndarray:
    """Return an array of Shapely's lines, many times sooner than they are made one by one."""
    listed = list(lines)
    if not listed:
        return np.empty(0, object)
    return shapely.linestrings(all_points(listed), indices=np.repeat(np.arange(len(listed)), list(map(len, listed))))


def multi_line(lines: Iterable[Line]) -> shapely.Geometry:
    """Return many lines as one shape."""
    parts = line_strings(lines)
    return shapely.multilinestrings(parts) if len(parts) else shapely.MultiLineString()

"""Lists of all photos repeat a few scales, frames and options. One object can stand for each, since none changes."""

from collections.abc import Hashable
from functools import lru_cache
from typing import TypeVar, cast

T = TypeVar("T", bound=Hashable)


def shared(value: T) -> T:
    """Return an equal value that was seen lately, or else this one."""
    return cast(T, _first_equal(value))


@lru_cache(maxsize=256, typed=True)
def _first_equal(value: Hashable) -> Hashable:
    return value

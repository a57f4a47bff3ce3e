"""Following the robot from frame to frame, through stops, reversals and twist."""

from array import array
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bridgeseg.cable.matching import shift_between
from bridgeseg.records import Floats

BASELINE = 0.2  # Frames are matched to one reference for this share of a strip, so that errors add up slowly.
LAGS = (1, 4, 1, 15)  # Once lost, earlier frames are tried in turn: near ones for a fast robot, far ones for a slow.
MEMORY_S = 0.5
SLACK_CELLS = 12
LEG_NUMBERS = 4
# While the robot is followed, frames are passed over as long as the next comes within this time and share of a strip.
LONGEST_STEP_S, LONGEST_STRIDE = 0.085, 0.15

# The shift from the first texture of each pair to the second, in cells; None if it is too small or cannot be told.
Matcher = Callable[[Iterable[tuple[Floats, Floats]]], NDArray[np.float64] | None]


@dataclass(eq=False)
class Moment:
    """What the cameras show at one time: for each, its frame's own time and its texture."""

    time_s: float
    textures: Mapping[int, tuple[float, Floats]]
    place: NDArray[np.float64] = field(default_factory=lambda: np.zeros(2))  # (along, round) in cells, once known.


class Tracker:
    """Takes moments in order, and notes each leg of the way that could be measured."""

    def __init__(
        self, rows: int, periodic: bool = False, matcher: Matcher = shift_between, every_frame: bool = False
    ) -> None:
        self.periodic = periodic  # Whether the sheath has a pattern that fits at many shifts.
        self._matcher, self._every_frame = matcher, every_frame
        self._baseline, self._longest_stride = BASELINE * rows, LONGEST_STRIDE * rows
        self._legs = array("d")
        self._recent: deque[Moment] = deque(maxlen=max(LAGS))
        self._references: list[Moment] = []  # The present one, and the one before.
        self._last = Moment(0, {})  # The latest whose place is known.
        self._stride = 0.0  # Of the last leg, with its sign.
        self._count = 0
        self.travelled = 0.0  # In cells, forwards and backwards alike.

    @property
    def legs(self) -> NDArray[np.float64]:
        """(N, 4): start and end in seconds, then the robot's way up the frame and to the right, in cells."""
        return np.array(self._legs).reshape(-1, LEG_NUMBERS)

    def can_wait_until(self, time_s: float) -> bool:
        """Tell whether the robot is followed so well that no moment is needed before this time."""
        if self._every_frame or len(self._legs) < 2 * LEG_NUMBERS or self._last is not self._recent[-1]:
            return False
        (_, earlier_end_s, _, _), (start_s, end_s, stride, _) = np.reshape(self._legs[-2 * LEG_NUMBERS :], (2, -1))
        wait_s = time_s - end_s
        steady = earlier_end_s == start_s and abs(stride) * wait_s <= self._longest_stride * (end_s - start_s)
        return bool(steady and wait_s <= LONGEST_STEP_S)

    def add(self, moment: Moment) -> None:
        if not self._recent:
            self._begin(moment)
        elif not self._follow(moment, self._last):
            self._recover(moment, self._last)
        self._recent.append(moment)
        self._count += 1

    def _follow(self, moment: Moment, last: Moment) -> bool:
        if moment.time_s - last.time_s > MEMORY_S and last is not self._recent[-1]:
            return False
        # The reference before the present one lies far enough back to show that the robot stands still.
        for reference in dict.fromkeys((*self._references, last)):
            place = self._place(reference, moment)
            if place is not None and (reference is last or self._is_plausible(place[0] - last.place[0])):
                self._arrive(moment, place, reference)
                return True
        return False

    def _is_plausible(self, stride: float) -> bool:
        """Judge a stride that a far reference gives. On a periodic sheath it must be less than a period off."""
        if self.periodic:
            return abs(stride - self._stride) < abs(self._stride) + SLACK_CELLS / 2
        return abs(stride) < 3 * abs(self._stride) + SLACK_CELLS

    def _recover(self, moment: Moment, last: Moment) -> None:
        earlier = self._recent[-min(LAGS[self._count % len(LAGS)], len(self._recent))]
        if earlier.time_s < last.time_s or (shift := self._shift(earlier, moment)) is None:
            return
        place = self._place(last, moment)
        if place is not None and abs(place[0] - last.place[0]) < abs(shift[0]) + self._baseline:
            self._arrive(moment, place, last)  # It stood still all the while.
        else:
            self._begin(earlier)
            self._arrive(moment, -shift, earlier)

    def _begin(self, moment: Moment) -> None:
        moment.place = np.zeros(2)
        self._references, self._last = [moment], moment

    def _arrive(self, moment: Moment, place: NDArray[np.float64], reference: Moment) -> None:
        way = place - self._last.place
        self._legs.extend((self._last.time_s, moment.time_s, *way))
        moment.place, self._last, self._stride = place, moment, way[0]
        self.travelled += abs(self._stride)
        if reference not in self._references:
            self._references = [reference, self._references[0]]
        if abs(place[0] - self._references[0].place[0]) >= self._baseline:
            self._references = [moment, self._references[0]]

    def _place(self, reference: Moment, moment: Moment) -> NDArray[np.float64] | None:
        shift = self._shift(reference, moment)
        return None if shift is None else reference.place - shift

    def _shift(self, first: Moment, second: Moment) -> NDArray[np.float64] | None:
        """Match two moments by the cameras whose own frames are just as far apart in time."""
        apart_s = second.time_s - first.time_s
        return self._matcher(
            (first.textures[camera][1], texture)
            for camera, (time_s, texture) in second.textures.items()
            if camera in first.textures and abs(time_s - first.textures[camera][0] - apart_s) < 0.003
        )

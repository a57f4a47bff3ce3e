"""The tracker and its matchers, on strips that are cut from one picture."""

import cv2
import numpy as np
import pytest

from bridgeseg.cable.mottle import FlatField, mottle_shift
from bridgeseg.cable.route import gaps_in, with_gaps_filled
from bridgeseg.cable.tracking import Moment, Tracker

ROWS, COLUMNS = 192, 240
LIGHT = np.linspace(60, 180, ROWS)[:, None] * np.ones(COLUMNS)


def mottle_of(sheath, *tops):
    def strip(top, exposure=1.0):
        return (exposure * LIGHT + sheath[top : top + ROWS]).round().astype(np.uint8)

    field = FlatField(np.array([strip(top) for top in range(0, 3000, 50)]), np.ones(LIGHT.shape, bool))
    return tuple(field.mottle_of(strip(top, 1 + 0.05 * place)) for place, top in enumerate(tops))


def blotches(seed):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(3200, COLUMNS)), (0, 0), 12)
    return 2 * noise / noise.std()


@pytest.mark.parametrize("moved", [-50, -13, 18, 61])
def test_mottle_shows_its_shift_under_uneven_and_changing_light(moved):
    assert mottle_shift([mottle_of(blotches(0), 500, 500 - moved)]) == pytest.approx((moved, 0), abs=1)


@pytest.mark.parametrize(
    ("sheath", "tops"),
    [
        (blotches(0), (500, 500)),
        (blotches(0), (500, 1500)),
        (np.zeros((3200, COLUMNS)), (500, 520)),
        (5 * np.sin(np.arange(3200) / 5.1)[:, None] * np.ones(COLUMNS), (500, 512)),
    ],
    ids=["as still as a shadow", "another place", "bare", "corrugated"],
)
def test_mottle_in_doubt_gives_no_shift(sheath, tops):
    assert mottle_shift([mottle_of(sheath, *tops)]) is None


def test_a_rougher_measurement_fills_only_the_gaps():
    legs = np.array([[0, 1, 10, 1], [1, 2, 10, 1], [5, 6, 10, 1], [6, 7, 10, 1]], float)
    rougher = np.array([[0, 3, 60, 0], [3, 7, 80, 0]], float)

    filled = with_gaps_filled(legs, gaps_in(legs, 0, 8), rougher)

    assert filled[:, 2].tolist() == [10, 10, 20, 40, 10, 10]
    assert gaps_in(filled, 0, 8).tolist() == [[7, 8]]


@pytest.mark.parametrize(("cells_a_frame", "can_wait"), [(8, True), (30, False), (None, False)])
def test_frames_are_passed_over_only_while_a_slow_robot_is_followed(cells_a_frame, can_wait):
    def matcher(pairs):
        ((first, second),) = pairs
        return None if cells_a_frame is None else np.array([(second - first) * cells_a_frame, 0.0])

    tracker = Tracker(ROWS, matcher=matcher)
    for frame in range(4):
        tracker.add(Moment(frame / 25, {0: (frame / 25, frame)}))

    assert tracker.can_wait_until(5 / 25) == can_wait
    assert not tracker.can_wait_until(6 / 25)

import cv2
import numpy as np
import pytest

from bridgeseg.segment.straightness import BY_CHANCE, Course, running_on


def line(start, end, count=200):
    return np.linspace(start, end, count)


def wall_with(points, seed=0):
    wall = np.random.default_rng(seed).normal(150, 6, (700, 700))
    drawn = cv2.polylines(np.zeros(wall.shape, np.uint8), [np.int32(points)], False, 255, 1, cv2.LINE_AA)
    return (wall - drawn * (15 / 255)).astype(np.uint8)


def test_two_lips_side_by_side_are_as_straight_as_one_and_a_bent_line_is_not():
    one = line((100, 100), (500, 200))
    bent = np.vstack([line((100, 100), (300, 190)), line((300, 190), (500, 200))])

    assert Course.of(np.vstack([one, one + np.array([-3, 12])])).straying() == pytest.approx(0, abs=0.002)
    assert Course.of(bent).straying() > 0.05


@pytest.mark.parametrize("heading_deg", [0, 35, 90, 160])
def test_a_faint_line_that_goes_on_from_a_candidate_stands_out_from_the_grain(heading_deg):
    way = np.array([np.cos(np.radians(heading_deg)), np.sin(np.radians(heading_deg))])
    candidate = line(350 - 60 * way, 350 + 60 * way)
    course = Course.of(candidate)

    ending = running_on(course, wall_with(candidate))
    at_one_end = sorted(running_on(course, wall_with(line(350 - 60 * way, 350 + 340 * way))))

    assert max(*ending, at_one_end[0]) < BY_CHANCE < at_one_end[1] / 2


def test_an_end_at_the_edge_of_the_photo_says_nothing():
    across = line((0.5, 300), (699.5, 320))

    assert running_on(Course.of(across), wall_with(across)) == [BY_CHANCE] * 2


def test_a_single_point_has_a_course():
    course = Course.of(np.array([[5.0, 5.0]]))

    assert course.straying() == 0
    assert np.isfinite(running_on(course, np.zeros((224, 224), np.uint8))).all()

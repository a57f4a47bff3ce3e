import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from bridgeseg.segment import ModelCard, Segmenter
from bridgeseg.segment.card import DetectionRule, WorkingScale
from bridgeseg.segment.passes import Model
from bridgeseg.segment.scouting import boxes_over, window_of


def scouting(seen_px, scout_px=100):
    """Its network is sure of full red and blind to anything paler, such as a hairline at half size."""

    def network(rgb):
        seen_px.append(rgb.shape[0] * rgb.shape[1])
        return (rgb[None, ..., 0] == 255).astype(np.float32)

    card = ModelCard("fake", ("crack",), {"crack": DetectionRule()}, WorkingScale(scout_px=scout_px))
    return Segmenter([Model(card, network)])


@settings(derandomize=True, deadline=None)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=70), elements=st.booleans()))
def test_the_boxes_cover_each_marked_cell_and_no_cell_twice(cells):
    covered = np.zeros(cells.shape, int)
    for box in boxes_over(cells):
        covered[window_of(box)] += 1

    assert (covered[cells] == 1).all()
    assert covered.max() <= 1


@pytest.mark.parametrize("shape", [(1500, 2000), (1473, 1985)])
def test_a_hairline_that_is_glimpsed_in_one_place_is_followed_to_its_ends_at_a_fraction_of_the_cost(shape):
    rgb, seen_px = np.zeros((*shape, 3), np.uint8), []
    corners = np.array([(0, 40), (900, 700), (300, 1100), (shape[1] - 1, shape[0] - 1)])
    cv2.polylines(rgb, [corners], False, (255, 0, 0))
    rgb[696:704, 896:904, 0] = 255

    assert np.array_equal(scouting(seen_px).segment(rgb)["crack"], rgb[..., 0] == 255)
    assert sum(seen_px) < 0.7 * shape[0] * shape[1]


def test_a_sound_wall_is_seen_at_half_size_alone():
    seen_px = []

    assert scouting(seen_px).find(np.zeros((1000, 1200, 3), np.uint8)) == []
    assert seen_px == [500 * 600]


def test_a_small_photo_is_seen_whole():
    rgb = np.zeros((300, 400, 3), np.uint8)
    rgb[101, :, 0] = 255

    assert [len(scouting([], scout_px).find(rgb)) for scout_px in (400, 100)] == [1, 0]


@pytest.mark.parametrize("shape", [(1, 20001), (20001, 1), (33, 1025), (193, 1025), (1025, 193)])
def test_a_strip_is_covered_whether_or_not_it_is_wide_enough_to_scout(shape):
    assert scouting([]).segment(np.full((*shape, 3), 255, np.uint8))["crack"].all()


def test_info_says_how_the_shipped_model_scouts(run):
    output = run("info", "crack")[1]

    assert all(words in output for words in ("above 4 MP at half size", "followed from a probability of 0.1"))

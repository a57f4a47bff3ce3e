import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridgeseg.geometry import regions_of, skeleton_of


def parts_and_holes(mask):
    background = cv2.connectedComponents((~np.pad(mask, 1)).view(np.uint8), connectivity=4)[0]
    return len(regions_of("", mask)), background


@given(st.integers(0, 10**6))
def test_thinning_leaves_lines_with_the_same_parts_and_holes(seed):
    mask = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(50, 50)), (0, 0), 2) > -0.03

    lines = skeleton_of(mask)

    assert parts_and_holes(lines) == parts_and_holes(mask)
    assert not (lines & ~mask).any()
    assert cv2.boxFilter(lines.view(np.uint8), -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT).max() < 8


def test_a_band_thins_to_its_middle_row():
    lines = skeleton_of(np.ones((7, 40), bool))

    assert lines[3, 4:-4].all()
    assert lines.sum() == lines[3].sum()


@pytest.mark.parametrize("shape", [(0, 0), (4, 5)])
def test_an_empty_mask_has_no_skeleton(shape):
    assert not skeleton_of(np.zeros(shape, bool)).any()

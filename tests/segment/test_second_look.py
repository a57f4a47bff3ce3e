import numpy as np
import pytest

from bridgeseg.segment import ModelCard, Segmenter
from bridgeseg.segment.card import DetectionRule
from bridgeseg.segment.passes import Model
from bridgeseg.segment.second_look import PATCHES, LookCard, SecondLook, window_grid

RULE = DetectionRule(min_confidence=0.6, link_px=12, doubtful_from=0.1, second_look=True)


def looking(windows, on_green=-2):
    """The first network fires on red. The second look believes a line unless its patch is green."""

    def looker(window, patches):
        windows.append(patches)
        green = window[..., 1].reshape(PATCHES, 14, PATCHES, 14).mean((1, 3))
        return np.where(green > 127, on_green, 3).astype(np.float32).flat[patches]

    model = Model(ModelCard("fake", ("crack",), {"crack": RULE}), lambda tile: tile[None, ..., 0] / np.float32(255))
    return Segmenter([model], look=SecondLook(LookCard({"opinion": 1.0}, 0.0, cut=0.0), looker))


def test_the_second_look_gives_the_confidence_and_keeps_what_it_doubts():
    rgb = np.zeros((900, 1200, 3), np.uint8)
    rgb[100:103, 50:600, 0] = rgb[700:703, 50:600, 0] = rgb[600:, :, 1] = 255

    found = [(each.y, each.confidence, each.doubtful) for each in looking([]).candidates(rgb)]

    assert found == [(100, 0.953, False), (700, 0.119, True)]


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_crack_is_parted_from_the_formwork_line_that_it_runs_into(mirrored):
    rgb = np.zeros((900, 1200, 3), np.uint8)
    rgb[50:700, 400:403, 0] = rgb[700:703, :, 0] = rgb[680:, :, 1] = 255

    crack, line = looking([]).candidates(rgb[:, ::-1].copy() if mirrored else rgb)

    assert (crack.doubtful, line.doubtful) == (False, True)
    assert crack.mask.shape == pytest.approx((650, 3), abs=50)
    assert crack.mask.sum() + line.mask.sum() == np.count_nonzero(rgb[..., 0])


def test_only_the_patches_of_a_candidate_and_their_neighbours_are_looked_at():
    rgb, windows = np.zeros((900, 1200, 3), np.uint8), []

    assert looking(windows).candidates(rgb) == windows == []
    rgb[100:103, 50:150, 0] = 255
    assert (len(looking(windows).find(rgb)), len(windows)) == (1, 1)
    assert windows[0].tolist() == [row * PATCHES + column for row in (4, 5, 6) for column in range(1, 7)]


@pytest.mark.parametrize("shape", [(9, 40), (31, 4001), (4001, 31), (225, 335)])
def test_a_line_to_the_corner_of_any_picture_is_judged(shape):
    rgb = np.zeros((*shape, 3), np.uint8)
    rgb[-1, :, 0] = rgb[:, -1, 0] = 255

    assert [each.confidence for each in looking([]).find(rgb)] == [0.953]


def test_the_windows_grow_with_the_photo_so_that_their_number_stays_small():
    assert [np.prod(window_grid(shape)) <= 15 for shape in ((480, 640), (1200, 1600), (3456, 4608))] == [True] * 3


@pytest.mark.parametrize(("gap_px", "doubtful"), [(22, [False]), (60, [False, True])])
def test_a_likely_stretch_is_listed_only_as_part_of_a_crack_that_it_goes_on_from(gap_px, doubtful):
    rgb = np.zeros((900, 1200, 3), np.uint8)
    rgb[100:103, 50:600, 0] = rgb[100:103, 600 + gap_px : 1100, 0] = rgb[:, 600:, 1] = 255

    assert [each.doubtful for each in looking([], on_green=0).candidates(rgb)] == doubtful

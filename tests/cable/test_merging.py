from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridgeseg.cable.joining import group_pieces, whole_region
from bridgeseg.cable.pieces import pieces_of
from bridgeseg.cable.rims import snapped
from bridgeseg.cable.simulator.stills import stills
from bridgeseg.cable.sweep import covering
from bridgeseg.cable.unrolling import SheathGrid, SheathMosaic
from bridgeseg.records import Region

GRID = SheathGrid(px_per_m=2000, rows=400)
THRESHOLDS = dict.fromkeys(("crack", "scratch", "spalling"), 0.5)


def defects_of(*frames):
    """Merge frames, each (x, y, {class: plane}), and return the whole defects."""
    mosaic = SheathMosaic(GRID)
    for x, y, probabilities in frames:
        shape = next(iter(probabilities.values())).shape
        mosaic.add(x, y, np.ones(shape, np.float32), np.zeros((*shape, 3), np.uint8), probabilities)
    pieces = [
        piece
        for n, tile in mosaic.tiles.items()
        for piece in pieces_of(tile.probabilities(), THRESHOLDS, n * GRID.tile_px)
    ]
    return [whole_region(group, GRID) for group in group_pieces(pieces, GRID)]


@given(st.integers(-600, 600), st.integers(-500, 500))
def test_a_line_is_whole_wherever_tiles_and_the_seam_cut_it(x, y):
    line = np.eye(120, dtype=np.uint8) * 255
    (region,) = defects_of((x, y, {"crack": line}))

    assert (region.x, region.y) == (x, y % GRID.rows)
    assert (region.mask == (line > 0)).all()


def test_views_that_differ_on_the_class_give_one_defect():
    sure = np.full((4, 60), 240, np.uint8)
    views = [(0, 0, {"scratch": sure}), (0, 0, {"scratch": sure}), (0, 0, {"scratch": sure}), (0, 0, {"crack": sure})]

    assert [region.label for region in defects_of(*views)] == ["scratch"]
    assert [region.label for region in defects_of(*views[2:])] == ["crack"]


def test_what_one_view_of_three_shows_is_dropped():
    glint = np.full((4, 60), 255, np.uint8)

    assert not defects_of((0, 0, {"scratch": glint}), (0, 0, {"scratch": glint * 0}), (0, 0, {"scratch": glint * 0}))


@pytest.mark.parametrize(("gap_px", "count"), [(4, 1), (28, 1), (70, 2)])
def test_a_short_break_does_not_split_a_crack(gap_px, count):
    part = {"crack": np.full((2, 80), 255, np.uint8)}

    assert len(defects_of((0, 50, part), (80 + gap_px, 50, part))) == count


@given(st.lists(st.floats(-9, 10), min_size=1, max_size=300))
def test_few_frames_cover_any_way(strides):
    places = np.cumsum(strides)
    chosen = np.sort(places[covering(places, 40)])

    assert all(right - left <= 40 + 1e-6 for left, right in pairwise(chosen))
    assert chosen[0] - places.min() <= 4 and places.max() - chosen[-1] <= 4
    assert len(chosen) <= np.ptp(places) / 30 + 3


@pytest.mark.parametrize("side", [52, 68])
def test_a_loose_outline_moves_onto_the_patch_unless_none_shows(side):
    picture = np.full((160, 160, 3), 200, np.uint8)
    loose = Region("spalling", 80 - side // 2, 80 - side // 2, np.ones((side, side), bool))
    assert snapped(picture, loose) is loose

    picture[50:110, 50:110] = (90, 70, 40)
    assert snapped(picture, loose).box == (50, 50, 110, 110)


def test_training_frames_depend_on_their_seed_alone():
    (frame, labels), (again, same), (other, _) = next(stills(5)), next(stills(5)), next(stills(6))

    assert frame.shape == (*labels.shape, 3)
    assert np.array_equal(frame, again) and np.array_equal(labels, same)
    assert not np.array_equal(frame, other)

from itertools import pairwise

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bridgeseg.segment.tiles import GRID_PX, run_tiled, tile_spans


@given(st.integers(1, 60_000), st.integers(128, 2048), st.integers(1, 64))
def test_tiles_cover_the_axis_overlap_and_start_on_the_grid(length, tile, overlap):
    spans = tile_spans(length, tile, overlap)

    assert (spans[0][0], spans[-1][1]) == (0, length)
    assert all(start % GRID_PX == 0 and 0 < end - start <= tile for start, end in spans)
    assert all(end - start >= overlap and further > end for (_, end), (start, further) in pairwise(spans))


@given(st.integers(1, 500), st.integers(1, 500))
def test_stitching_equals_one_pass_for_a_network_that_is_wrong_at_its_edges(height, width):
    rgb = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)

    def network(tile):
        blurred = cv2.blur(tile.astype(np.float32) / 255, (15, 15), borderType=cv2.BORDER_CONSTANT)
        return np.ascontiguousarray(blurred.transpose(2, 0, 1))

    assert np.abs(run_tiled(network, rgb, 160, 64) - network(rgb) * 255).max() <= 1


def test_tiles_that_disagree_fade_into_each_other():
    answers = iter([0.0, 1.0])
    row = run_tiled(
        lambda tile: np.full((1, *tile.shape[:2]), next(answers), np.float32), np.zeros((8, 400, 3)), 256, 64
    )

    steps = np.diff(row[0, 0].astype(int))
    assert (row[0, 0, 0], row[0, 0, -1]) == (0, 255)
    assert 0 <= steps.min() <= steps.max() <= 8

import numpy as np
import pytest

from bridgeseg.media.pixels import Pyramid, shrink


class Windows:
    """Gives windows as a mosaic does, without being an array."""

    def __init__(self, rgb):
        self.rgb, self.shape = rgb, rgb.shape

    def __getitem__(self, window):
        return self.rgb[window].copy()


@pytest.mark.parametrize("factors", [(2, 4, 8), (8, 2), (1, 4)])
@pytest.mark.parametrize("size", [(64, 48), (101, 67), (40, 1)])
def test_a_pyramids_copies_do_not_depend_on_which_were_made_before(size, factors):
    rgb = np.random.default_rng(0).integers(0, 256, (size[1], size[0], 3), np.uint8)
    pyramid = Pyramid(rgb)

    for factor in factors:
        assert np.array_equal(pyramid.reduced(factor), shrink(Windows(rgb), (0, 0, *size), factor))


def test_a_pyramid_gives_the_smallest_copy_that_is_large_enough():
    pyramid = Pyramid(np.zeros((600, 800, 3), np.uint8))

    assert pyramid.at_least((200, 100)).shape == (150, 200, 3)
    assert pyramid.at_least((201, 100)) is pyramid.reduced(2)
    assert pyramid.at_least((900, 900)) is pyramid.pixels

import numpy as np
import pytest

from bridgeseg.geometry import regions_of
from bridgeseg.segment.gaps import close_gaps
from bridgeseg.segment.scaling import resized


def closed(found, at_half_size):
    plane = found.copy()
    close_gaps(plane, resized(at_half_size, (found.shape[1] // 2, len(found) // 2)))
    return plane


def line(shape=(401, 601), rows=slice(200, 208)):
    plane = np.zeros(shape, np.uint8)
    plane[rows] = 255
    return plane


@pytest.mark.parametrize("rows", [slice(0, 8), slice(200, 208), slice(392, 401)])
def test_a_stretch_that_only_the_half_size_pass_sees_joins_the_two_ends(rows):
    found = (whole := line(rows=rows)).copy()
    found[:, 200:400] = 0

    (crack,) = regions_of("", closed(found, whole) > 127)

    assert crack.mask.sum() == pytest.approx(np.count_nonzero(whole), rel=0.05)


def test_a_line_is_not_carried_on_beyond_its_end():
    found = (whole := line()).copy()
    found[:, 300:] = 0

    assert np.array_equal(closed(found, whole), found)


def test_a_stain_along_a_dashed_crack_does_not_widen_it():
    found = line(rows=slice(200, 202))
    found[:, 280:310] = 0

    assert np.array_equal(closed(found, line(rows=slice(188, 214))), found)

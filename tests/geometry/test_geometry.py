import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from bridgeseg.errors import InputError
from bridgeseg.geometry import circle, fill, paint, paint_onto, regions_of, stroke, trace
from bridgeseg.records import Region

SHAPE = (24, 31)
ROWS, COLUMNS = np.indices(SHAPE) + 0.5
masks = st.builds(
    lambda seed, density: np.random.default_rng(seed).random(SHAPE) < density, st.integers(0, 10**6), st.floats(0, 1)
)


def scattered(seed, count):
    return np.random.default_rng(seed).uniform(-8, 38, (count, 2))


@given(masks)
def test_regions_are_the_eight_connected_patches(mask):
    labels, count = ndimage.label(mask, np.ones((3, 3)))

    found = {paint([region], SHAPE).tobytes() for region in regions_of("crack", mask)}

    assert found == {(labels == index + 1).tobytes() for index in range(count)}


@given(masks)
def test_an_outline_is_valid_and_fills_back_exactly(mask):
    outline = trace(Region("crack", 0, 0, mask))

    assert np.array_equal(paint([fill(outline, SHAPE)], SHAPE), mask)
    assert len(outline) == len(regions_of("crack", mask))
    assert shapely.MultiPolygon([(polygon[0], polygon[1:]) for polygon in outline]).is_valid


def test_an_outline_follows_pixel_edges_in_photo_coordinates():
    assert trace(Region("crack", 5, 7, np.ones((2, 3), bool))) == ((((5, 7), (8, 7), (8, 9), (5, 9)),),)


@given(st.integers(0, 10**6))
def test_a_polygon_holds_the_pixels_whose_centres_it_holds(seed):
    triangle = scattered(seed, 3)

    expected = shapely.contains_xy(shapely.Polygon(triangle), COLUMNS, ROWS)

    assert np.array_equal(paint([fill([[triangle]], SHAPE)], SHAPE), expected)


@given(st.integers(0, 10**6), st.floats(0.5, 9))
def test_a_stroke_holds_the_pixels_within_half_its_width(seed, width):
    line = scattered(seed, 4)

    expected = shapely.distance(shapely.LineString(line), shapely.points(COLUMNS, ROWS)) < width / 2

    assert np.array_equal(paint([stroke(line, width, SHAPE)], SHAPE), expected)


def test_a_circle_has_its_area():
    assert circle((60.3, 59.1), 50, (120, 120)).mask.sum() == pytest.approx(np.pi * 2500, rel=0.002)


@pytest.mark.parametrize("polygons", [[], [[]], [[[]]], [[[(1, 1), (5, 5)]]], [[[(-9, -9), (-1, -9), (-1, -1)]]]])
def test_a_shape_without_pixels_is_empty(polygons):
    assert fill(polygons, SHAPE).mask.shape == (0, 0)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
def test_a_coordinate_that_is_no_place_is_refused(bad):
    with pytest.raises(InputError, match="coordinate"):
        fill([[[(0, 0), (bad, 3), (4, 4)]]], SHAPE)


def test_painting_cuts_a_region_to_the_canvas():
    canvas = np.zeros((3, 3), np.uint8)

    paint_onto(canvas, Region("crack", 9, 12, np.ones((2, 2), bool)), 7, x=10, y=10)

    assert canvas.tolist() == [[0, 0, 0], [0, 0, 0], [7, 0, 0]]

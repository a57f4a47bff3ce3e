from concurrent.futures import ThreadPoolExecutor

import cv2
import msgspec
import numpy as np
import pytest
from walls import camera, concrete, marker_sheet, pasted, ruler, shoot, stamp, with_formwork

from bridgeseg.errors import InputError, UsageError
from bridgeseg.geometry import transformed, undistorted
from bridgeseg.placing import Overlap, View, describe, find_overlaps, overlap_from_points, overlap_of
from bridgeseg.placing.planes import shape_of
from bridgeseg.records import Lens

SIZE = (640, 480)


@pytest.fixture(scope="module")
def wall():
    return concrete(1, (2400, 1800))


@pytest.fixture(scope="module")
def other():
    return concrete(2)


def linked(first, second):
    return overlap_of(("a", "b"), *(describe(rgb, rgb.shape[1::-1]) for rgb in (first, second)))


def miss_px(overlap, first, second):
    """How far the overlap is from the cameras' truth, in the first photo."""
    here = np.array(overlap.pairs)[:, :2]
    return np.abs(transformed(first @ np.linalg.inv(second) @ overlap.matrix, here) - here).max()


@pytest.mark.parametrize(
    ("at", "span", "tilt", "roll"),
    [((1000, 800), 400, 0, 10), ((1200, 900), 1100, 45, 0), ((1200, 900), 1500, 10, 90)],
    ids=["zoom 5", "tilt 45", "on its side"],
)
def test_views_of_one_wall_are_linked_within_a_pixel(wall, at, span, tilt, roll):
    first, second = camera((1200, 900), 2000), camera(at, span, tilt=tilt, roll=roll)

    overlap = linked(shoot(wall, first), shoot(wall, second, seed=1))

    assert miss_px(overlap, first, second) < 1
    assert msgspec.json.decode(msgspec.json.encode(overlap), type=Overlap) == overlap


@pytest.mark.parametrize(
    "dressed",
    [
        lambda rgb, corner: pasted(rgb, marker_sheet(), 0.5),
        lambda rgb, corner: pasted(rgb, marker_sheet(), 0.4, corner),
        lambda rgb, corner: pasted(rgb, ruler(), 0.9, corner),
        lambda rgb, corner: pasted(pasted(rgb, stamp(), 1, (1, 1)), marker_sheet(), 0.3, (0, 0)),
        lambda rgb, corner: pasted(rgb, concrete(9, (300, 300)), 0.45, (0.4 + corner[0] / 5, 0.5)),
        lambda rgb, corner: with_formwork(rgb),
    ],
    ids=["marker", "marker in opposite corners", "ruler", "stamp and marker", "a poster", "formwork"],
)
def test_the_same_thing_on_two_walls_does_not_link_them(wall, other, dressed):
    first, second = (shoot(own, camera((800, 600), 800)) for own in (wall, other))

    assert linked(dressed(first, (0, 0)), dressed(second, (1, 1))) is None


def test_a_stamp_and_a_moved_marker_do_not_hide_or_bend_a_true_overlap(wall):
    cameras = camera((1000, 900), 900), camera((1200, 900), 900, tilt=15)
    photos = [
        pasted(pasted(shoot(wall, own), marker_sheet(), 0.2, at), stamp(), 0.8, (1, 1))
        for own, at in zip(cameras, ((0.7, 0.2), (0.2, 0.5)), strict=True)
    ]

    assert miss_px(linked(*photos), *cameras) < 1


def test_of_two_planes_only_the_larger_coincides(wall, other):
    cameras = camera((1200, 900), 900), camera((1230, 900), 900, tilt=10)
    photos = [shoot(wall, own) for own in cameras]
    for photo, tilt in zip(photos, (0, 35), strict=True):
        photo[:, :250] = shoot(other, camera((800 - 4 * tilt, 600), 800, tilt=tilt))[:, :250]

    overlap = linked(*photos)

    assert miss_px(overlap, *cameras) < 1.5
    assert shape_of(overlap.ground).bounds[0] > 190
    assert shape_of(overlap.off_plane[0]).bounds[2] < 320


def test_points_are_the_full_photos_undistorted_pixels(wall):
    lens = Lens((1000.0, 1000.0), (640.0, 480.0), (-0.15, 0, 0, 0, 0))
    cameras = [camera(at, 1200, (1280, 960)) for at in ((1000, 900), (1400, 900))]
    ideal = cv2.resize(undistorted(lens, (np.mgrid[:320, :240].T + 0.5) * 4).astype(np.float32), (1280, 960)) - 0.5
    bent = cv2.remap(shoot(wall, cameras[0], (1280, 960)), ideal, None, cv2.INTER_LINEAR)
    halved = [
        cv2.resize(rgb, SIZE, interpolation=cv2.INTER_AREA) for rgb in (bent, shoot(wall, cameras[1], (1280, 960)))
    ]

    overlap = overlap_of(("a", "b"), describe(halved[0], (1280, 960), lens), describe(halved[1], (1281, 961)))

    assert miss_px(overlap, *cameras) < 1


@pytest.fixture(scope="module")
def views(wall, other):
    """Two walls in mixed order. The second close-up is not beside its general view."""
    shots = {
        "general": (wall, camera((1200, 900), 2000)),
        "near 1": (wall, camera((700, 600), 500)),
        "near 2": (wall, camera((1600, 1100), 500)),
        "other 1": (other, camera((600, 600), 700)),
        "beside": (wall, camera((1500, 900), 1500, tilt=20)),
        "other 2": (other, camera((1000, 600), 700)),
    }
    return {name: describe(shoot(*shot), SIZE) for name, shot in shots.items()}


def test_each_wall_is_found_among_the_others_and_always_alike(views):
    overlaps = find_overlaps(list(views), views, views.get)

    assert {name for overlap in overlaps for name in (overlap.first, overlap.second)} == set(views)
    assert all(overlap.first.startswith("other") == overlap.second.startswith("other") for overlap in overlaps)
    with ThreadPoolExecutor(3) as pool:
        again = find_overlaps(list(views), views, lambda name: View.from_bytes(views[name].to_bytes()), pool.map)
    assert overlaps == again


def test_a_new_photo_is_the_only_one_compared(views):
    old, compared = list(views)[:-1], []

    def mapper(function, items):
        compared.extend(item for item in items if isinstance(item, tuple))
        return map(function, items)

    added = find_overlaps(list(views), ["other 2"], views.get, mapper, find_overlaps(old, old, views.get))

    assert [(overlap.first, overlap.second) for overlap in added] == [("other 1", "other 2")]
    assert all("other 2" in pair for pair in compared)


def test_blank_tiny_and_narrow_photos_link_to_nothing():
    sizes = {"blank": (640, 480), "blank too": (640, 480), "dot": (1, 1), "strip": (3000, 4)}
    views = {name: describe(np.full((*size[::-1], 3), 128, np.uint8), size) for name, size in sizes.items()}

    assert find_overlaps(list(views), views, lambda name: View.from_bytes(views[name].to_bytes())) == []


def test_a_view_of_the_first_version_gets_new_features_from_its_picture(views):
    old = views["near 1"]
    stored = msgspec.msgpack.encode([1, old.size, old.step_px, bytes(16), bytes(32), old.jpeg])

    assert overlap_of(("a", "b"), views["general"], View.from_bytes(stored))


def test_a_damaged_view_is_refused(views):
    with pytest.raises(InputError, match="damaged"):
        View.from_bytes(views["general"].to_bytes()[:-50])


@pytest.mark.parametrize(
    ("count", "truth"),
    [
        (2, [[1.2, -0.5, 30], [0.5, 1.2, -9], [0, 0, 1]]),
        (3, [[1.2, 0.1, 30], [0.3, 0.8, -9], [0, 0, 1]]),
        (4, [[1.2, 0.1, 30], [0.3, 0.8, -9], [3e-4, 1e-4, 1]]),
    ],
)
def test_clicked_points_fix_as_much_as_their_number_allows(count, truth):
    here = np.array([(50, 40), (500, 90), (450, 400), (80, 350)])[:count]

    overlap = overlap_from_points("a", "b", np.stack([here, transformed(truth, here)], 1))

    assert transformed(overlap.matrix, (600, 450)) == pytest.approx(transformed(truth, (600, 450)), abs=0.01)
    assert len(overlap.pairs) >= 4


@pytest.mark.parametrize(
    "pairs",
    [
        [((0, 0), (5, 5))],
        [((0, 0), (5, 5)), ((100, 0), (5, 5))],
        [((0, 0), (0, 0)), ((100, 0), (0, 100)), ((0, 100), (100, 0))],
    ],
    ids=["one", "the same spot twice", "mirrored"],
)
def test_impossible_clicks_are_refused(pairs):
    with pytest.raises(UsageError):
        overlap_from_points("a", "b", pairs)

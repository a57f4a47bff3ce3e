import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import shapely
from walls import camera, concrete, overlap_between, shoot, surveyed

from bridgeseg.geometry import transformed
from bridgeseg.placing import arrange, describe, find_overlaps, overlap_from_points
from bridgeseg.placing.planes import jacobian, zoom_at
from bridgeseg.records import Photo, Scale
from bridgeseg.surfaces import IDENTITY

SIZE = (1600, 1200)
TRUE_SCALE = Scale(1000 / 1600, "given")


def arranged(cameras, scales, pairs=None, more=()):
    photos = [Photo(str(at), "", *SIZE, scale=scales.get(at)) for at in range(len(cameras))]
    pairs = pairs or [(at, at + 1) for at in range(len(cameras) - 1)]
    random = np.random.default_rng(0)
    overlaps = [overlap_between((str(a), str(b)), (cameras[a], cameras[b]), SIZE, random) for a, b in pairs]
    return arrange(photos, [*overlaps, *more])


def row(count, tilt, first_tilt=0):
    return [camera((300 * at, 0), 1000, SIZE, tilt if at else first_tilt, 40 * at % 100) for at in range(count)]


def lengths(homography, own_camera):
    """What a millimetre of the wall becomes in the middle of a photo, in the two extreme directions."""
    middle = transformed(np.linalg.inv(own_camera), (800, 600))
    return np.linalg.svd(jacobian(np.reshape(homography, (3, 3)) @ own_camera, middle), compute_uv=False)


def test_one_scale_measures_every_slanted_photo():
    wall = concrete(3, (2200, 900))
    cameras = [camera((450 + 400 * at, 450), 750, tilt=30 * (at > 0), towards=100 * at) for at in range(4)]
    views = {str(at): describe(shoot(wall, own, seed=at), (640, 480)) for at, own in enumerate(cameras)}
    photos = [Photo(name, "", 640, 480, scale=Scale(750 / 640, "given") if name == "0" else None) for name in views]

    [(surface, scales)] = arrange(photos, find_overlaps(list(views), views, views.get))

    assert list(scales) == ["1", "2", "3"]
    for name, scale in scales.items():
        to_mm = np.reshape(scale.homography, (3, 3)) @ cameras[int(name)]
        assert np.linalg.svd(jacobian(to_mm, (450 + 400 * int(name), 450)))[1] == pytest.approx(1, abs=0.02)
        assert scale.source == "linked"
    assert scales["1"].relative_error < scales["2"].relative_error < scales["3"].relative_error
    frame = shapely.box(0, 0, surface.width, surface.height).buffer(0.1)
    assert all(frame.contains(shapely.Polygon(placement.footprint)) for placement in surface.placements)


def test_errors_do_not_pile_up_along_a_long_wall():
    photos, overlaps, cameras = surveyed(120)

    [(surface, scales)] = arrange(photos, overlaps)

    assert lengths(scales["0119"].homography, cameras[-1]) == pytest.approx(1, abs=0.02)
    assert surface.width * surface.scale.mm_per_px == pytest.approx(119 * 400 + 1100, rel=0.02)


def test_slanted_views_without_a_scale_give_a_square_on_surface():
    cameras = row(8, 30, 30)

    [(surface, scales)] = arranged(cameras, {})

    sizes = np.array([lengths(own.homography, cameras[int(own.photo)]) for own in surface.placements])
    assert (surface.square_on, surface.scale, scales) == (True, None, {})
    assert sizes / sizes.mean() == pytest.approx(1, abs=0.02)


def test_a_marker_in_a_slanted_photo_squares_the_surface():
    cameras = row(3, 20, 40)
    to_mm = np.linalg.inv(cameras[0])
    to_mm /= to_mm[2] @ (800, 600, 1)
    corners = ((750, 550), (850, 550), (850, 650), (750, 650))
    marker = Scale(zoom_at(to_mm, (800, 600)), "marker", 0.01, tuple(to_mm.ravel()), marker=corners)

    [(surface, scales)] = arranged(cameras, {0: marker})
    [(alone, _)] = arranged(cameras[:1], {0: marker})

    assert lengths(scales["2"].homography, cameras[2]) == pytest.approx(1, abs=0.01)
    for own in surface, alone:
        assert lengths(own.placements[0].homography, cameras[0]) * own.scale.mm_per_px == pytest.approx(1, abs=0.01)


def test_a_plain_scale_in_a_slanted_photo_does_not_stretch_the_far_end():
    cameras = row(7, 20, 20)

    [(surface, scales)] = arranged(cameras, {0: TRUE_SCALE})

    assert lengths(scales["6"].homography, cameras[6]) == pytest.approx(1, abs=0.05)
    assert "slanted" in surface.notes[0]


@pytest.mark.parametrize("count", [3, 4])
def test_a_slant_is_proven_by_three_photos(count):
    cameras = row(count, 15, 10)

    [(_, scales)] = arranged(cameras, {0: TRUE_SCALE})

    assert lengths(scales["2"].homography, cameras[2]) == pytest.approx(1, abs=0.03)


def test_a_slant_that_two_photos_only_suggest_is_in_the_stated_error():
    cameras = [camera((0, 0), 1000, SIZE, 20, 50), camera((400, 0), 1000, SIZE, 5)]

    [(surface, scales)] = arranged(cameras, {0: TRUE_SCALE})

    assert 0.05 < np.abs(lengths(scales["1"].homography, cameras[1]) - 1).max() < 2 * scales["1"].relative_error
    assert "may be slanted" in surface.notes[0]


@pytest.mark.parametrize(("half_angle", "surfaces"), [(40, 2), (0, 1)], ids=["corner", "flat"])
def test_one_photo_of_a_corner_does_not_join_its_faces(half_angle, surfaces):
    """Each side's photo looks a little past the edge, where the middle photo goes on and it does not."""
    random, overlaps = np.random.default_rng(0), []
    for name, side in ("left", -1), ("right", 1):
        cameras = camera((0, 0), 1000, SIZE, side * half_angle), camera((side * 300, 0), 1000, SIZE)
        overlap = overlap_between(("middle", name), cameras, SIZE, random)
        face = shapely.Polygon(overlap.ground) & shapely.box(800, 0, 800 + 800 * side, 1200)
        overlaps.append(replace(overlap, ground=tuple(face.exterior.coords[:-1])))
    photos = [Photo(name, "", *SIZE) for name in ("left", "middle", "right")]

    assert len(arrange(photos, overlaps)) == surfaces


def test_a_scale_that_disagrees_is_reported_and_left_out():
    cameras = row(5, 5)

    [(surface, scales)] = arranged(cameras, {0: TRUE_SCALE, 2: Scale(1.25, "table"), 4: TRUE_SCALE})

    [note] = surface.notes
    assert re.match(r"Scales disagree: that of 2 makes things (99|100|101)% larger", note)
    assert lengths(scales["3"].homography, cameras[3]) == pytest.approx(1, abs=0.01)


def test_an_overlap_that_contradicts_the_rest_is_dropped():
    cameras = row(6, 10)
    false = overlap_between(("0", "5"), cameras[:2], SIZE, np.random.default_rng(1))
    pairs = [(a, b) for a in range(6) for b in (a + 1, a + 2) if b < 6]

    assert arranged(cameras, {0: TRUE_SCALE}, pairs, [false]) == arranged(cameras, {0: TRUE_SCALE}, pairs)


def test_a_scale_is_not_carried_round_a_corner():
    cameras, random = row(3, 0), np.random.default_rng(0)
    left, right = ((0, 0), (700, 0), (700, 1200), (0, 1200)), ((700, 0), (1600, 0), (1600, 1200), (700, 1200))
    corner = replace(overlap_between(("0", "1"), cameras[:2], SIZE, random), ground=right, off_plane=(left, left))
    beyond = replace(overlap_between(("0", "2"), cameras[::-2], SIZE, random), ground=left)
    photos = [Photo(str(at), "", *SIZE, scale=TRUE_SCALE if at == 2 else None) for at in range(3)]

    surfaces = arrange(photos, [corner, beyond])

    assert [([own.photo for own in surface.placements], scales) for surface, scales in surfaces] == [
        (["0", "1"], {}),
        (["2"], {}),
    ]


def test_two_clicked_points_link_a_close_up():
    photos = [Photo("far", "", *SIZE, scale=Scale(1.0, "given"), element="pier"), Photo("near", "", *SIZE)]
    overlap = overlap_from_points("far", "near", [((500, 500), (100, 100)), ((700, 600), (1100, 600))])

    [(surface, scales)] = arrange(photos, [overlap])

    assert (scales["near"].mm_per_px, surface.scale.mm_per_px) == pytest.approx((0.2, 0.2), rel=0.01)
    assert surface.element == "pier"


def test_a_lone_photo_keeps_its_pixels_and_loses_a_carried_scale():
    photos = [Photo("a", "", 30, 20, scale=TRUE_SCALE), Photo("b", "", 30, 20, scale=Scale(2.0, "linked"))]

    (first, _), (second, scales) = arrange(photos, [])

    assert (first.width, first.height, first.placements[0].homography, first.scale) == (30, 20, IDENTITY, TRUE_SCALE)
    assert (second.scale, scales) == (None, {})


def test_placing_imports_no_scipy_until_photos_overlap():
    program = "import sys, bridgeseg.placing, bridgeseg.mapping; sys.exit('scipy.sparse' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", program]).returncode == 0

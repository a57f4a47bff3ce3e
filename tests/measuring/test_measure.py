from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridgeseg import InputError, measure
from bridgeseg.geometry import circle, fill, merge, paint, regions_of, stroke, transformed
from bridgeseg.measuring import measure_regions, respaced, with_scale
from bridgeseg.records import Region, Scale
from bridgeseg.render import render_concrete

SHAPE = (360, 360)
Y, X = np.indices(SHAPE) + 0.5
PLAIN = np.full((*SHAPE, 3), 150, np.uint8)
LENGTH = 260
ANGLES = (0, 11, 22.5, 45, 63, 90, 118, 161)


def axes(angle):
    """Return each pixel's place along and across a line through the middle."""
    turned = ((X - 180.2) - 1j * (Y - 180.3)) * np.exp(-1j * np.radians(angle))
    return turned.real, turned.imag


def band(angle, width, offset=0.0):
    along, across = axes(angle)
    return (np.abs(along) < LENGTH / 2) & (np.abs(across - offset) < width / 2)


def photo(angle, width, darkness=0.88, surface=160.0):
    """A blurred, noisy, compressed photo of a straight crack. The width may be an array."""
    along, across = axes(angle)
    covered = np.clip(across + width / 2, -0.5, 0.5) - np.clip(across - width / 2, -0.5, 0.5)
    grey = cv2.GaussianBlur(surface * (1 - darkness * covered * (np.abs(along) < LENGTH / 2)), (0, 0), 0.8)
    grey = np.clip(grey + np.random.default_rng(0).normal(0, 2, SHAPE), 0, 255).round().astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], cv2.IMREAD_COLOR)


def only(rgb, mask, label="crack"):
    (defect,) = measure(rgb, {label: mask})
    return defect


def drawn(*lines, width=5):
    return paint([stroke(line, width, SHAPE) for line in lines], SHAPE)


@pytest.mark.parametrize("width", [0.5, 1, 2, 3, 5, 12, 40])
def test_width_length_and_direction_at_any_angle(width):
    for angle in ANGLES:
        crack = only(photo(angle, width), band(angle, width + 5))

        assert crack.width_px == pytest.approx(width, rel=0.1, abs=0.2)
        assert crack.max_width_px == pytest.approx(width, rel=0.15, abs=0.3)
        assert crack.width_interval_px[0] < width < crack.width_interval_px[1]
        assert crack.length_px == pytest.approx(LENGTH, rel=0.02)
        assert abs((crack.direction_deg - angle + 90) % 180 - 90) < 1


@pytest.mark.parametrize(
    ("width", "mask_width", "offset"), [(1, 31, 0), (1, 11, 4), (6, 13, -3), (14, 9, 0), (36, 9, 0), (100, 70, 8)]
)
def test_the_width_does_not_come_from_the_mask(width, mask_width, offset):
    crack = only(photo(30, width), band(30, mask_width, offset))

    assert crack.width_px == pytest.approx(width, rel=0.1, abs=0.2)


@pytest.mark.parametrize("width", [1.5, 10])
def test_shading_does_not_change_the_width(width):
    crack = only(photo(70, width, surface=40 + X / 2), band(70, width + 6))

    assert crack.width_px == pytest.approx(width, rel=0.1, abs=0.2)


@pytest.mark.parametrize(("width", "darkness"), [(5, 0.65), (20, 0.35)])
def test_a_wide_crack_full_of_dirt_keeps_its_width(width, darkness):
    assert only(photo(15, width, darkness), band(15, width + 4)).width_px == pytest.approx(width, rel=0.1)


def test_a_pale_scratch_is_measured():
    scratch = only(photo(40, 6, darkness=-2, surface=50), band(40, 9), "scratch")

    assert scratch.width_px == pytest.approx(6, rel=0.1)


def test_the_largest_width_is_a_wide_stretch_and_not_an_air_hole():
    rgb = photo(0, np.where(np.abs(X - 240) < 25, 6.0, 2.0))
    rgb[paint([circle((110, 180), 5, SHAPE)], SHAPE)] = 15

    crack = only(rgb, band(0, 13))

    assert (crack.width_px, crack.max_width_px) == pytest.approx((2, 6), rel=0.1)
    assert crack.max_width_at == pytest.approx((240, 180), abs=25)
    assert max(width for _, width in crack.width_profile_px) == pytest.approx(6, rel=0.1)


def test_a_damp_stain_does_not_widen_a_hairline():
    stain = np.where((np.abs(X - 200) < 30) & (np.abs(Y - 180) < 7), 110.0, 160.0)

    assert only(photo(0, 0.6, surface=stain), band(0, 15)).max_width_px < 1


def test_a_blank_photo_gives_a_length_and_no_width():
    crack = only(PLAIN, band(0, 3))

    assert (crack.length_px, crack.width_px, crack.length_mm) == (pytest.approx(LENGTH, abs=1), None, None)


@pytest.mark.parametrize("width", [1.5, 4, 9, 30])
def test_round_ends_add_nothing_to_the_length(width):
    assert only(PLAIN, drawn([(40, 60), (280, 240)], width=width)).length_px == pytest.approx(300, rel=0.015)


def test_branches_add_up_and_the_crack_runs_straight_through_its_fork():
    crack = only(PLAIN, drawn([(20, 100), (340, 100)], [(150, 100), (210, 180)]))

    assert crack.length_px == pytest.approx(420, rel=0.02)
    assert len(crack.centreline) == 2
    assert sorted(crack.centreline[0][end][0] for end in (0, -1)) == pytest.approx([20, 340], abs=3)


def test_a_ring_has_its_circumference():
    ring = np.abs(np.hypot(X - 180, Y - 180) - 100) < 3

    assert only(PLAIN, ring).length_px == pytest.approx(200 * np.pi, rel=0.02)


def test_bumps_and_pinholes_add_no_length():
    mask = band(0, 11) | paint([circle((x, 174), 3, SHAPE) for x in range(70, 300, 30)], SHAPE)
    mask[179:181, 80:290:20] = False

    crack = only(PLAIN, mask)

    assert (len(crack.centreline), crack.length_px) == (1, pytest.approx(LENGTH, rel=0.02))


def test_spacing_is_to_the_nearest_parallel_crack():
    mask = band(25, 5, -50) | band(25, 5, 10) | band(25, 5, 90)

    assert sorted(crack.spacing_px for crack in measure(PLAIN, {"crack": mask})) == pytest.approx([60, 60, 80], abs=1)


def test_a_crossing_a_short_or_a_rejected_crack_is_no_neighbour():
    long, short, crossing = [(20, 50), (340, 50)], [(100, 90), (140, 90)], [(200, 80), (220, 300)]
    pair = measure(PLAIN, {"crack": band(0, 5, -40) | band(0, 5, 40)})

    assert measure(PLAIN, {"crack": drawn(long, short, crossing)})[0].spacing_px is None
    assert respaced([pair[0], replace(pair[1], status="rejected")])[0].spacing_px is None


def test_an_area_defect_has_an_area_and_a_diameter_in_mm():
    mask = np.zeros(SHAPE, bool)
    mask[10:40, 20:60] = True

    (spall,) = measure(PLAIN, {"spalling": mask}, mm_per_px=0.5)

    assert (spall.area_mm2, spall.diameter_mm, spall.length_px, spall.width_px) == (300, 25, None, None)
    assert with_scale(spall, None) == only(PLAIN, mask, "spalling")


def test_sizes_in_perspective_are_those_on_the_surface():
    to_photo = np.array([[0.8, 0.1, 30], [0.05, 0.55, 60], [0.0006, 0.0002, 1]])
    rgb = cv2.warpPerspective(photo(35, 16), to_photo, SHAPE, borderMode=cv2.BORDER_REPLICATE)
    crack = cv2.warpPerspective(band(35, 20).view(np.uint8), to_photo, SHAPE) > 0
    spall = paint([fill([[transformed(to_photo, [(20, 20), (140, 20), (140, 110), (20, 110)])]], SHAPE)], SHAPE)
    scale = Scale(1.7, "marker", homography=tuple(np.linalg.inv(to_photo).ravel()))

    line, patch = measure(rgb, {"crack": crack, "spalling": spall}, scale)

    assert (line.length_mm, line.width_mm, line.max_width_mm) == pytest.approx((LENGTH, 16, 16), rel=0.03)
    assert (patch.area_mm2, patch.diameter_mm) == pytest.approx((120 * 90, 150), rel=0.02)


def test_beyond_the_horizon_there_is_no_size():
    scale = Scale(1, "marker", homography=(1, 0, 0, 0, 1, 0, 0, -0.01, 1))

    assert with_scale(only(PLAIN, band(0, 5)), scale).length_mm is None


def test_the_interval_in_mm_includes_the_error_of_the_scale():
    crack = only(photo(0, 20), band(0, 24))
    exact, rough = (with_scale(crack, Scale(0.1, "given", error)).width_interval_mm for error in (0, 0.2))

    assert rough[0] < 1.6 < exact[0] < 2 < exact[1] < 2.4 < rough[1]


def test_a_mosaic_is_read_only_around_its_defects():
    class Endless:
        shape = (90_000, 90_000, 3)

        def __getitem__(self, window):
            rows, columns = (slice(part.start - 70_000, part.stop - 70_000) for part in window)
            return photo(20, 4)[rows, columns]

    (region,) = regions_of("crack", band(20, 8), 70_000, 70_000)

    assert measure_regions(Endless(), [region])[0].width_px == pytest.approx(4, rel=0.1)


def test_an_unconnected_or_empty_region_is_one_defect():
    parts = merge(regions_of("crack", band(0, 5, -40) | band(0, 5, 40)), "crack")

    both, nothing = measure_regions(PLAIN, [parts, Region("crack", 0, 0, np.zeros((3, 3), bool))])

    assert (both.length_px, nothing.area_px) == (pytest.approx(2 * LENGTH, rel=0.01), 0)


@given(st.integers(0, 10**6), st.floats(0.05, 1), st.integers(1, 40), st.integers(1, 40))
def test_any_mask_on_any_photo_gives_finite_sizes(seed, density, height, width):
    rng = np.random.default_rng(seed)
    rgb = rng.integers(0, rng.choice([1, 256]), (height, width, 3), np.uint8)
    mask = rng.random((height, width)) < density

    defects = measure(rgb, {"crack": mask}, mm_per_px=2)

    assert sum(defect.area_px for defect in defects) == mask.sum()
    for defect in defects:
        assert 1 <= defect.length_px <= 2 * defect.area_px + 2
        assert defect.width_px is None or 0 < defect.width_px <= defect.max_width_px < 600


@pytest.mark.parametrize("mask", [band(0, 5).astype(np.uint8), band(0, 5) * np.uint8(250) + 3, band(0, 5) * 0.5 + 0.2])
def test_masks_may_be_numbers(mask):
    assert only(PLAIN, mask).area_px == 5 * LENGTH


@pytest.mark.parametrize(
    ("rgb", "masks", "message"),
    [(PLAIN[..., 0], {}, "RGB uint8"), (PLAIN, {"crack": np.ones((4, 4))}, "has shape"), (PLAIN, X > 0, "by class")],
)
def test_arrays_that_do_not_fit_are_refused(rgb, masks, message):
    with pytest.raises(InputError, match=message):
        measure(rgb, masks)


def test_map_cracking_has_the_length_and_spacing_of_its_mesh():
    mesh = ((X % 10 < 2) | (Y % 10 < 2)) & (X < 352) & (Y < 352)

    crack = only(PLAIN, mesh)

    assert (crack.length_px, crack.spacing_px) == pytest.approx((2 * 36 * 350, 10), rel=0.03)


@pytest.mark.parametrize("across", [8, 18])
def test_a_chipped_lip_does_not_set_the_largest_width(across):
    chip = ((X - 200) / (1.5 * across)) ** 2 + ((Y - 180 - across / 2) / across) ** 2 < 1
    rgb = photo(0, 2)
    rgb[chip] = 30

    crack = only(rgb, band(0, 7) | chip)

    assert crack.max_width_px == pytest.approx(2, rel=0.15)
    assert crack.max_width_interval_px[1] < 3


def test_a_mild_swell_is_within_the_interval_of_the_largest_width():
    crack = only(photo(0, np.where(np.abs(X - 200) < 25, 16.0, 8.0)), band(0, 20))

    assert crack.max_width_px < 10 < 15 < crack.max_width_interval_px[1]


def test_the_profile_peaks_at_the_stated_largest_width():
    crack = only(photo(0, 3 + np.sin(X / 15) + X / 100), band(0, 13))

    assert max(width for _, width in crack.width_profile_px) == crack.max_width_px


@pytest.mark.parametrize(("width", "lip", "floor"), [(7, 1, 0.2), (7, 1, 0), (18, 2, 0.05)])
def test_a_lit_crack_has_an_interval_that_reaches_its_lips_and_a_hairline_a_narrow_one(width, lip, floor):
    lips = [np.roll(photo(0, lip), side * (width - lip) // 2, axis=0) for side in (-1, 1)]
    lit = np.min([photo(0, width, darkness=floor), *lips], axis=0)

    crack, hairline = only(lit, band(0, width + 2)), only(photo(0, 0.8), band(0, 5))

    assert crack.width_interval_px[1] == pytest.approx(width, abs=1.5)
    assert crack.max_width_interval_px[1] >= crack.width_interval_px[1]
    assert hairline.width_interval_px[1] < 1.5


@pytest.mark.parametrize(
    "others",
    [
        [[(60, 100), (75, 112), (290, 112), (305, 100)]],
        [[(340, 100), (340, 112), (30, 112)]],
        [[(40, 112), (320, 112)], [(60, 88), (300, 88)], [(180, 88), (180, 112)]],
    ],
    ids=["loop", "hairpin", "three"],
)
def test_parallel_strands_count_once(others):
    assert only(PLAIN, drawn([(20, 100), (340, 100)], *others)).length_px == pytest.approx(320, rel=0.1)


def test_dashes_and_a_shallow_branch_keep_their_length():
    dashes = merge(regions_of("crack", band(0, 3) & (X % 26 < 20)), "crack")
    forked = drawn([(20, 100), (340, 100)], [(100, 100), (300, 180)])

    assert measure_regions(PLAIN, [dashes])[0].length_px == pytest.approx(200, rel=0.05)
    assert only(PLAIN, forked).length_px == pytest.approx(320 + 215, rel=0.04)


@pytest.mark.parametrize("zoom", [4, 10])
def test_a_crack_up_to_200_px_wide_keeps_its_sizes(zoom):
    rgb = cv2.resize(photo(20, 20)[100:260], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
    mask = cv2.resize(band(20, 22)[100:260].view(np.uint8) * 255, None, fx=zoom, fy=zoom)

    crack = only(rgb, mask)

    expected = (20 * zoom, 20 * zoom, LENGTH * zoom)
    assert (crack.width_px, crack.max_width_px, crack.length_px) == pytest.approx(expected, rel=0.04)


def test_a_mirrored_shifted_or_brighter_wall_has_the_same_sizes():
    wall = render_concrete(5, 700, 500)
    copies = [(wall.rgb, wall.mask), (wall.rgb[:, ::-1], wall.mask[:, ::-1]), (wall.rgb[3:, 3:], wall.mask[3:, 3:])]
    copies.append((cv2.convertScaleAbs(wall.rgb, alpha=1.15), wall.mask))

    first, *others = (max(measure(rgb, {"crack": mask}), key=lambda one: one.length_px) for rgb, mask in copies)

    for crack in others:
        assert (crack.length_px, crack.max_width_px) == pytest.approx((first.length_px, first.max_width_px), rel=0.05)


def test_a_line_as_faint_as_the_grain_may_have_no_width_at_all():
    assert only(photo(20, 0.1), band(20, 5)).width_interval_px[0] == 0


def test_the_interval_reaches_down_to_the_hairline_within_a_stained_stretch():
    stain = photo(0, np.where(np.abs(X - 200) < 50, 9.0, 0.0), darkness=0.35)

    crack = only(np.minimum(stain, photo(0, 1)), band(0, 13))

    assert crack.max_width_interval_px[0] < 1.5


def test_a_crack_has_the_same_sizes_alone_and_among_others():
    rgb = np.minimum(photo(10, 2 + np.sin(X / 20)), np.roll(photo(0, 9), 100, axis=0))
    regions = regions_of("crack", band(10, 7) | band(0, 13, 100) | drawn([(30, 30), (90, 40)], [(60, 35), (70, 70)]))

    together = measure_regions(rgb, regions)

    for region, crack in zip(regions, together, strict=True):
        (alone,) = measure_regions(rgb, [region])
        sizes = [(each.length_px, each.width_px, each.max_width_px) for each in (alone, crack)]
        assert sizes[0] == pytest.approx(sizes[1], abs=0.011)

"""The second look, on unrolled pictures of one metre that a stand-in for the network has marked."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import cycle, pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridgeseg.cable.joining import group_pieces
from bridgeseg.cable.running_on import LineFollower
from bridgeseg.cable.second_look import with_novelty
from bridgeseg.cable.sweep import Sweep, finish_tile
from bridgeseg.cable.unrolling import SheathGrid, SheathMosaic
from bridgeseg.cable.verdicts import confidences_of, judged, log_odds_of
from bridgeseg.geometry import regions_of
from bridgeseg.segment.judging import region_of

GRID = SheathGrid(px_per_m=2000, rows=600)
SHAPE = (GRID.rows, GRID.px_per_m)
THRESHOLDS = dict.fromkeys(("crack", "scratch", "spalling"), 0.7)
RIBS = [((0, top), (2000, top + 1800)) for top in range(-1800, 600, 300)]


def drawn(*lines, width=3):
    mask = np.zeros(SHAPE, np.uint8)
    for ends in lines:
        cv2.line(mask, *ends, 1, width)
    return mask > 0


@pytest.fixture
def verdicts(tmp_path):
    def judge(darkness, found, probability=230, unseen=np.s_[:0]):
        """Return the listed and the doubtful regions. `found` maps classes to masks."""
        grey = np.random.default_rng(0).normal(190, 4, SHAPE) - darkness
        weight, mosaic = np.ones(SHAPE, np.float32), SheathMosaic(GRID)
        weight[unseen] = 0
        planes = {label: mask * np.uint8(probability) for label, mask in found.items()}
        mosaic.add(0, 0, weight, np.dstack([grey.astype(np.uint8)] * 3), planes)
        swept = Sweep(GRID, tmp_path, [], [], THRESHOLDS)
        for number, tile in mosaic.tiles.items():
            finish_tile(swept, number, tile)
        with ThreadPoolExecutor(1) as pool:
            regions = judged(group_pieces(with_novelty(swept, pool), GRID), swept, min_size_px=12)
        return [one for one in regions if not one.doubtful], [one for one in regions if one.doubtful]

    return judge


@pytest.mark.parametrize(
    ("pattern", "piece"),
    [
        (RIBS, ((1000, 300), (1100, 390))),
        ([((0, 200), (2000, 200))], ((500, 200), (700, 200))),
        ([((800, 0), (800, 600))], ((800, 100), (800, 220))),
    ],
    ids=["rib", "weld along", "butt weld"],
)
def test_a_line_is_doubtful_where_the_sheath_shows_it_again_and_listed_where_not(verdicts, pattern, piece):
    found = {"scratch": drawn(piece)}

    listed, doubtful = verdicts(35 * drawn(*pattern), found)
    assert not listed and max(one.confidence for one in doubtful) < 0.3

    (listed,), doubtful = verdicts(35 * drawn(piece), found)
    assert not doubtful and listed.confidence > 0.9


def test_a_crack_is_cut_from_ribs_that_the_network_takes_for_cracks_all_the_way(verdicts):
    ribs, crack = drawn(*RIBS), drawn(((1000, 380), (1120, 300)))

    (listed,), doubtful = verdicts(np.maximum(35 * ribs, 90 * crack), {"crack": ribs | crack})

    assert listed.box == pytest.approx((1000, 300, 1120, 380), abs=6)
    assert doubtful


def test_a_crack_loses_the_bits_of_a_weld_that_the_network_found_beside_it(verdicts):
    weld, crack = drawn(((0, 200), (2000, 200))), drawn(((1000, 208), (1040, 320)))

    (listed,), _ = verdicts(np.maximum(35 * weld, 90 * crack), {"crack": crack | drawn(((990, 200), (1020, 200)))})

    assert listed.box == pytest.approx((998, 206, 1043, 323), abs=2)


@pytest.mark.parametrize(
    "lines",
    [
        [((0, 200), (2000, 200))],
        [((left, left // 4), (left + 200, left // 4)) for left in range(100, 1900, 300)],
        [((800, 100), (800, 400))],
        [((600, 100), (1100, 400))],
    ],
    ids=["the whole length", "six alike", "half way round", "slanting for 30 cm"],
)
def test_defects_do_not_vouch_for_each_other(verdicts, lines):
    listed, _ = verdicts(60 * drawn(*lines), {"crack": drawn(*lines)})

    assert len(listed) == len(lines)


def test_a_long_scratch_across_12_oclock_does_not_run_on_into_itself(verdicts):
    scratch = drawn(((500, 450), (1100, 750)), ((500, -150), (1100, 150)))

    (listed,), _ = verdicts(40 * scratch, {"scratch": scratch}, probability=200)

    assert listed.mask.shape[1] == pytest.approx(600, abs=6)


@pytest.mark.parametrize(("ends", "is_listed"), [(((0, 100), (2000, 500)), False), (((900, 280), (1000, 300)), True)])
def test_a_hairline_in_coarse_grain_is_listed_only_if_it_ends(verdicts, ends, is_listed):
    blotches = cv2.GaussianBlur(np.random.default_rng(1).normal(0, 70, SHAPE), (0, 0), 3)
    found = {"scratch": drawn(((900, 280), (1000, 300)))}

    listed, doubtful = verdicts(blotches + 30 * drawn(ends, width=1), found, probability=215)

    assert (len(listed), len(doubtful)) == (is_listed, not is_listed)


def test_a_lone_rib_is_doubtful_although_the_network_found_all_of_it(verdicts):
    rib = drawn(((0, 0), (2000, 700)), ((0, -600), (2000, 100)))

    listed, doubtful = verdicts(50 * rib, {"scratch": rib})

    assert doubtful and not [(one.box, one.confidence) for one in listed]


def test_a_jagged_crack_along_the_whole_metre_is_no_line_of_print(verdicts):
    corners = [(x, 200 + int(y)) for x, y in zip(range(0, 2001, 8), cycle([0, 5, -3, 2, -6, 4, -1]))]
    crack = drawn(*pairwise(corners))

    (listed,), _ = verdicts(90 * crack, {"crack": crack})

    assert listed.mask.shape[1] == GRID.px_per_m


def test_a_crack_along_a_weld_is_listed(verdicts):
    crack = drawn(((500, 200), (640, 200)))

    (listed,), _ = verdicts(25 * drawn(((0, 200), (2000, 200)), width=9) + 80 * crack, {"crack": crack})

    assert listed.label == "crack"


@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(0, 700)), min_size=1, max_size=60, unique=True))
def test_no_scatter_of_pixels_runs_on_where_nothing_was_seen(points):
    follower = LineFollower(Sweep(GRID, Path(), [], [], THRESHOLDS))
    region = region_of("crack", np.array(points, np.int32))

    assert follower.running_on(np.array(points)) == [0, 0]
    assert follower.without_strays(region).mask.sum() == len(points)


def test_a_stout_mark_needs_more_novelty_than_a_slender_one():
    shapes = drawn(((100, 100), (220, 100)), width=3), drawn(((100, 100), (140, 100)), width=21)
    slender, stout = (replace(regions_of("scratch", mask)[0], confidence=0.7) for mask in shapes)

    assert log_odds_of(slender, 0.55, 0.7, GRID) > 0 > log_odds_of(stout, 0.55, 0.7, GRID)
    assert log_odds_of(stout, 0.85, 0.7, GRID) > 0


def test_among_many_unclear_candidates_only_the_clear_ones_are_listed():
    assert min(confidences_of([7] * 30 + [1, 2])) > 0.5
    clear, *unclear = confidences_of([7] + [1, 2] * 6)
    assert clear > 0.9 and max(unclear) < 0.5


def test_a_dimple_is_doubtful_and_a_spall_among_dimples_is_listed(verdicts):
    dimples = [((x, y),) * 2 for x in range(50, 2000, 100) for y in range(50, 600, 100)]
    spall = drawn(((1000, 300),) * 2, width=44)
    darkness = np.maximum(30 * drawn(*dimples, width=24), 110 * spall)

    (listed,), (doubtful,) = verdicts(darkness, {"spalling": spall | drawn(dimples[20], width=24)})

    assert (listed.x, doubtful.x) == pytest.approx((978, 338), abs=2)


def test_a_spall_under_a_blind_strip_is_one_defect_and_its_edge_is_no_crack(verdicts):
    spall = drawn(((1000, 300),) * 2, width=120)
    found = {"spalling": spall, "crack": drawn(((945, 320), (980, 353)))}

    (listed,), (doubtful,) = verdicts(100 * spall, found, unseen=np.s_[285:310])

    assert (listed.label, doubtful.label) == ("spalling", "crack")


def test_a_mark_below_the_least_size_is_neither_listed_nor_doubtful(verdicts):
    speck = drawn(((500, 200), (506, 200)))

    assert verdicts(90 * speck, {"crack": speck}) == ([], [])

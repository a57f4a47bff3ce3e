"""Two inspections of one wall, from other places and in other light, with known changes."""

import csv
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

import bridgeseg
from bridgeseg.changes import find_changes
from bridgeseg.geometry import circle, paint, stroke
from bridgeseg.store.changes import Verdict, picture_paths, read_comparison, save_verdict
from bridgeseg.store.edits import Decision, no_edits, write_edits

SLANTED = [(20, 60), (1580, 10), (1560, 890), (40, 850)]
SHORT_CRACK = [(300, 600), (380, 700), (420, 780)]


def with_crack(wall, line, width):
    crack = paint([stroke(line, width, wall.mask.shape)], wall.mask.shape)
    shade = 1 - 0.85 * cv2.GaussianBlur(np.float32(crack), (0, 0), 0.7)
    return replace(wall, rgb=np.uint8(wall.rgb * shade[..., None]), mask=np.where(crack, np.uint8(1), wall.mask))


def with_spall(wall, centre, radius):
    spall = paint([circle(centre, radius, wall.mask.shape)], wall.mask.shape) & (wall.mask == 0)
    rgb = np.where(spall[..., None], np.uint8(wall.rgb[::-1] * 0.65), wall.rgb)
    return replace(wall, rgb=rgb, mask=np.where(spall, np.uint8(2), wall.mask))


@pytest.fixture
def visit(tmp_path):
    """Photograph and inspect the left 1600 px of a wall: square on, or slanted, coarser and in a dimmer light."""

    def call(name, wall, slanted=False, date=None):
        folder = tmp_path / name
        if slanted:
            wall = replace(wall, rgb=np.uint8(wall.rgb * np.linspace(0.7, 0.95, 2400)[:, None]))
            wall.photograph(folder, f"{name}-1", SLANTED, (1300, 740))
        else:
            wall.crop(folder, f"{name}-1", 0, size=(1600, 900))
        (folder / "structure.toml").write_text(f"date = {date}" if date else "")
        options = {"masks": folder / "masks", "structure": folder / "structure.toml"}
        return bridgeseg.inspect(
            folder / "photos", folder / "out", mm_per_px=None if slanted else 0.25, **options
        ).folder

    return call


def kinds(comparison):
    return {one.defect_id: one.change for one in comparison.changes}


def files_of(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def test_an_unchanged_wall_is_unchanged_and_the_earlier_folder_is_only_read(wall, visit, run):
    before, after = visit("before", wall, slanted=True), visit("after", wall)
    files = files_of(before)

    status, said, _ = run("changes", before, after)

    with (after / "changes.csv").open(encoding="utf-8-sig") as file:
        rows = {row["defect_id"]: (row["class"], row["change"]) for row in csv.DictReader(file)}
    assert status == 0 and "3 unchanged" in said and files_of(before) == files
    assert rows == {
        "P1-C01": ("crack", "unchanged"),
        "P1-C02": ("crack", "unchanged"),
        "P1-S01": ("spalling", "unchanged"),
    }


def test_growth_is_measured_and_ids_are_carried_over(wall, visit):
    later = with_crack(wall, [SHORT_CRACK[-1], (440, 850)], 4)  # From 217 px to 290.
    later = with_spall(with_crack(later, [(700, 60), (800, 150), (930, 200)], 3), (1330, 690), 135)
    before, after = visit("before", wall, True, "2024-01-01"), visit("after", later, date="2026-01-01")

    comparison = find_changes(before, after)

    changes = {one.defect_id: one for one in comparison.changes}
    assert kinds(comparison) == {"P1-C01": "unchanged", "P1-C02": "grown", "P1-C03": "new", "P1-S01": "grown"}
    assert changes["P1-C02"].per_year("length_mm", comparison.years) == pytest.approx(73 * 0.25 / 2, rel=0.3)
    assert min(y for mark in changes["P1-C02"].marks for _, y in mark) > 750
    assert changes["P1-S01"].area_ratio == pytest.approx((135 / 110) ** 2, rel=0.12)
    assert {one.id for one in bridgeseg.open_inspection(after).register().defects()} == set(changes)
    assert all(path.is_file() for path in picture_paths(after, "P1-C03"))
    assert find_changes(before, after) == comparison


def test_a_crack_that_is_wider_by_half_has_grown(wall, visit):
    line = [(700, 60), (800, 150), (930, 200), (1100, 220)]
    before, after = visit("before", with_crack(wall, line, 4), True), visit("after", with_crack(wall, line, 6))

    (grown,) = [one for one in find_changes(before, after).changes if one.change != "unchanged"]

    assert (grown.change, grown.length_ratio, grown.width_ratio) == ("grown", 1, pytest.approx(1.5, rel=0.15))


def test_gone_needs_a_photo_that_would_have_shown_it(wall, visit):
    seen, unseen = ([(x, 60), (x + 100, 150), (x + 230, 200)] for x in (700, 1800))
    earlier = with_crack(with_crack(wall, seen, 3), unseen, 3)
    folder = visit("after", wall).parent.parent / "before"
    earlier.crop(folder, "wide", 0, size=(2400, 900))
    before = bridgeseg.inspect(folder / "photos", folder / "out", masks=folder / "masks").folder

    comparison = find_changes(before, folder.parent / "after/out")

    assert sorted(kinds(comparison).values()) == ["gone", "not comparable", "unchanged", "unchanged", "unchanged"]
    assert [one.reason for one in comparison.to_photograph_again] == ["The later photos do not show this place."]


@pytest.mark.parametrize(
    ("left_px", "said"),
    [
        (130, {"gone": "The later photos show", "unchanged": "It is what remains of P1-C"}),
        (330, {"unchanged": "no longer"}),
    ],
)
def test_a_coated_crack_is_gone_though_its_end_is_still_listed(wall, visit, left_px, said):
    whole, end = (with_crack(wall, [(600, 120), (600 + length, 120 + length / 10)], 4) for length in (800, left_px))

    changes = find_changes(visit("before", whole, True), visit("after", end)).changes

    reasons = {one.change: one.reason for one in changes if one.place[1] < 250}
    assert reasons.keys() == said.keys() and all(said[change] in reasons[change] for change in said)


def test_a_crack_that_was_only_missed_or_rejected_is_not_new(wall, visit):
    missed = wall.mask.copy()
    missed[560:, :600] = 0
    before, after = visit("before", replace(wall, mask=missed), True), visit("after", wall)
    found = bridgeseg.open_inspection(before).photo("before-1.png", edits=False)
    rejected = Decision(replace(found.defects[0], status="rejected", note="A joint"))
    write_edits(before, found.name, replace(no_edits(found), decisions=(rejected,)))

    changes = find_changes(before, after).changes

    assert {one.change for one in changes} == {"unchanged"}
    assert [one.note_before for one in changes if one.rejected_before] == ["A joint"]


def test_three_inspections_give_a_history_and_a_verdict_overrules(wall, visit):
    longer = with_crack(wall, [SHORT_CRACK[-1], (440, 850)], 4)
    first, second = visit("first", wall, date="2022-05-01"), visit("second", wall, True, "2024-05-01")
    find_changes(first, second)
    third = visit("third", longer, date="2026-05-01")
    comparison = find_changes(second, third)
    save_verdict(third, comparison, "P1-C02", Verdict("unchanged", "A pencil line"))

    now = read_comparison(bridgeseg.open_inspection(third).register())

    (crack,) = [one for one in now.changes if one.defect_id == "P1-C02"]
    assert [(one.date[:4], one.change) for one in crack.history] == [
        ("2022", None),
        ("2024", "unchanged"),
        ("2026", "grown"),
    ]
    assert (crack.found, crack.change) == ("grown", "unchanged")


def test_what_cannot_be_compared_gets_one_line(wall, visit, run, tmp_path):
    before, after = visit("before", wall, date="2024-01-01"), visit("after", wall, True, "2026-01-01")
    other = visit("other", replace(wall, rgb=wall.rgb[::-1].copy(), mask=wall.mask[::-1].copy()))

    def complaint(*folders):
        status, _, said = run("changes", *folders)
        assert status and len(said.splitlines()) == 1
        return said

    assert "earlier inspection first" in complaint(after, before)
    assert "same structure" in complaint(before, other)
    assert "side by side" in complaint(before, before)
    shutil.rmtree(tmp_path / "before/photos")
    assert "photos are missing" in complaint(before, after)
    assert not (after / "changes.csv").exists()


def test_a_folder_of_the_first_format_is_compared_without_being_changed(released, tmp_path):
    before = released / "inspection"
    files = files_of(before)
    after = bridgeseg.inspect(released / "photos", tmp_path / "after", mm_per_px=0.25).folder

    comparison = find_changes(before, after)

    assert files_of(before) == files
    assert "unchanged" in kinds(comparison).values() and not {"new", "grown", "gone"} & set(kinds(comparison).values())

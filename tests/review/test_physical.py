"""Decisions on physical defects, on photos and on what no photo shows."""

import io

import numpy as np
import pytest
from PIL import Image

import bridgeseg
from bridgeseg.review import linker
from bridgeseg.store.layout import read_ids, save_ids

CRACK, BLOT = [("0.png", 1), ("400.png", 1)], [("0.png", 2), ("400.png", 2)]
SEVERE = {"state": 4, "reason": "Moving", "by": "A. Engineer", "critical": True}


@pytest.fixture
def tab(open_tab, linked):
    return open_tab(linked)


def register(folder, **options):
    return list(bridgeseg.open_inspection(folder).register().defects(**options))


def test_one_verdict_serves_all_views_and_is_undone_as_one(tab, linked):
    assert sorted(tab.defects().values()) == [CRACK, BLOT]
    step = tab.edit("judge", BLOT, status="rejected")
    assert [len(one.sightings) for one in register(linked)] == [2]

    tab.undo(step)
    assert [one.defect.status for one in register(linked)] == ["unreviewed"] * 2


def test_a_refusal_in_one_view_changes_no_other(tab, linked):
    assert tab.attempt("judge", BLOT, status="rejected", findings={"400.png": 1}).status_code == 409
    assert not list((linked / "edits").glob("*.json"))


def test_a_split_and_a_merge_change_the_count_and_can_be_undone(tab):
    split = tab.edit("split", BLOT, sighting={"photo": "400.png", "id": 2})
    assert sorted(tab.defects().values()) == [CRACK, BLOT[:1], BLOT[1:]]
    merged = tab.edit("merge", BLOT[:1], others=[BLOT[1:]])
    assert sorted(tab.defects().values()) == [CRACK, BLOT]

    assert [(tab.undo(step).status_code, len(tab.defects())) for step in (merged, split)] == [(200, 3), (200, 2)]


def test_a_decision_and_a_merge_follow_a_defect_through_a_new_class_and_shape(open_tab, folder):
    tab, both = open_tab(folder), [("a.png", 2), ("sub/b.png", 2)]
    tab.edit("merge", both[:1], others=[both[1:]])
    tab.edit("assess", both, assessment=SEVERE)
    tab.edit("relabel", both, label="spalling")
    tab.edit("draw", id=2, label="spalling", outline=[[[[400, 300], [700, 300], [700, 500]]]])

    assert both in tab.defects().values()
    assert [(one.state, len(one.sightings)) for one in register(folder) if one.assessment.critical] == [((4, 4), 2)]


def test_a_gauged_width_regrades_and_another_tabs_decision_is_not_replaced_unseen(tab, linked):
    gauged = {"measured": {"width_mm": 0.5}}
    tab.edit("assess", CRACK, assessment=gauged)
    (crack,) = (one for one in register(linked) if one.defect.status == "accepted")
    assert (crack.defect.max_width_mm, crack.state) == (0.5, (2, 2))
    tab.index()
    assert tab.get("/api/defect", params={"id": crack.id}).json()["grade"]["high"] == 2

    assert tab.attempt("assess", CRACK, assessment=SEVERE).status_code == 409
    tab.edit("assess", CRACK, assessment=SEVERE, was=gauged)
    assert [one.state for one in register(linked) if one.id == crack.id] == [(4, 4)]


def test_a_defect_that_no_photo_shows_is_added_noted_and_deleted(tab, linked):
    id = tab.edit("add", label="delamination", element="deck", assessment={"measured": {"hollow_area_mm2": 2e6}})[
        "added"
    ]
    tab.edit("note", id, text="By the drain", was="")
    added = register(linked)[-1]
    assert (added.id, added.element, added.defect.note) == (id, "deck", "By the drain")
    assert added.assessment.measured.hollow_area_mm2 == 2e6

    step = tab.edit("judge", id, status="rejected")
    assert id not in tab.defects()
    tab.undo(step)
    assert tab.defects()[id] == []


def test_photos_are_unlinked_linked_by_points_and_share_one_scale(tab, linked):
    tab.edit("unlink", photo="0.png")
    assert len(tab.defects()) == 4
    tab.edit("link", photo="0.png", other="400.png", points=[[[450, 50], [50, 50]], [[750, 550], [350, 550]]])
    tab.edit("scale", photo="0.png", points=[[0, 0], [800, 0]], distance_mm=400)

    assert len(tab.defects()) == 2
    assert [photo["mm"] for photo in tab.index()["photos"]] == [True, True]
    assert max(one.defect.length_mm for one in register(linked)) == pytest.approx(500, rel=0.02)


def test_a_removed_photo_counts_nowhere_and_comes_back_with_its_review(tab, linked):
    tab.edit("note", BLOT[1:], text="Kept", was="")
    revision = tab.index()["revision"]
    tab.edit("remove", photo="400.png")
    update = tab.get("/api/updates", params={"since": revision}).json()
    assert (update["all"], [photo["name"] for photo in update["photos"]]) == (True, ["0.png"])
    assert {one.photos[0] for one in register(linked)} == {"0.png"}

    ((identity, name),) = tab.get("/api/setup").json()["removed"]
    tab.edit("restore", identity=identity)
    assert (name, sorted(tab.defects().values())) == ("400.png", [CRACK, BLOT])
    assert "Kept" in [one.defect.note for one in register(linked)]


def test_the_map_shows_each_defect_where_its_tiles_do(tab):
    ids = tab.defects()
    shown = tab.get("/api/map", params={"surface": "P1"}).json()
    assert {one["id"] for one in shown["defects"]} == ids.keys()
    assert shown["width"] == pytest.approx(1200, abs=10)

    tile = tab.get("/api/map-tiles/2/0/0", params={"surface": "P1", "pixels": shown["pixels"]})
    grey = np.asarray(Image.open(io.BytesIO(tile.content)).convert("L"))
    for left, top, right, bottom in (one["box"] for one in shown["defects"]):
        assert grey[(top + bottom) // 8, (left + right) // 8] < 110


def test_a_large_inspection_is_linked_in_a_process_with_the_same_result(open_tab, tab, linked, monkeypatch):
    within = tab.defects()
    monkeypatch.setattr(linker, "FEW_PHOTOS", 0)
    monkeypatch.setattr(linker, "LINKED_WITHIN", 0)
    other = open_tab(linked)
    try:
        assert other.defects() == within
        assert len(other.get("/api/map", params={"surface": "P1"}).json()["photos"]) == 2
    finally:
        other.review.linker.finish()


def test_ids_that_a_comparison_gives_to_other_defects_reach_the_page(tab, linked):
    before, ids = tab.defects(), read_ids(linked)
    first, second = ids.defects
    ids.defects = {first: ids.defects[second], second: ids.defects[first]}
    save_ids(linked, ids)
    assert tab.defects() == {first: before[second], second: before[first]}

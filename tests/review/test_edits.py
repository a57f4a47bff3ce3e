import csv
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fakes import dark_model

import bridgeseg
from bridgeseg.datasets import load_sample, read_dataset
from bridgeseg.geometry import paint, stroke
from bridgeseg.records import IGNORE, Photo
from bridgeseg.report.sheath import Sheath, Stretch
from bridgeseg.review import reports
from bridgeseg.review.lines import region_of_line
from bridgeseg.review.places import place_on_cable

SQUARE = [[[[400, 400], [500, 400], [500, 450], [400, 450]]]]


def defects(folder, name="a.png"):
    return bridgeseg.open_inspection(folder).photo(name, rejected=True).defects


def statuses(folder, name="a.png"):
    return [defect.status for defect in defects(folder, name)]


def test_verdicts_are_saved_at_once_and_leave_the_models_output_alone(tab, folder):
    record = (folder / "records/a.png.json").read_bytes()
    tab.edit("judge", ids=[1], status="accepted")
    tab.edit("judge", ids=[2], status="rejected")
    tab.edit("note", ids=[1], text=" Seen in 2024 ")

    assert statuses(folder) == ["accepted", "rejected"]
    assert [(one.id, one.note) for one in bridgeseg.open_inspection(folder).photo("a.png").defects] == [
        (1, "Seen in 2024")
    ]
    assert (folder / "records/a.png.json").read_bytes() == record


def test_drawn_shapes_are_measured_and_a_scale_gives_every_defect_millimetres(tab, folder):
    tab.edit("draw", label="crack", line=[[205, 250], [198, 550]], follow_px=8)
    tab.edit("draw", label="spalling", outline=SQUARE)
    tab.edit("scale", points=[[0, 0], [300, 400]], distance_mm=250)

    found, _, line, area = defects(folder)
    assert found.width_mm == pytest.approx(3, abs=0.15)
    assert (line.status, line.width_mm, line.length_mm) == (
        "drawn",
        pytest.approx(0.92, abs=0.1),
        pytest.approx(150, abs=4),
    )
    assert line.area_px == pytest.approx(4 * 300, rel=0.05)
    assert line.grade.high >= 2
    assert (area.label, area.area_mm2) == ("spalling", 1250)
    assert "spalling" in bridgeseg.open_inspection(folder).classes


def test_a_line_follows_a_winding_crack_but_stays_straight_on_a_plain_wall():
    rgb = np.random.default_rng(0).normal(180, 4, (200, 400, 1)).astype(np.uint8).repeat(3, axis=2)
    clicks = ((20.0, 100.0), (380.0, 100.0))
    assert region_of_line(rgb, clicks, 8, "crack").mask.shape[0] <= 4

    xs = np.linspace(20, 380, 90)
    crack = paint([stroke(np.column_stack([xs, 100 + 20 * np.sin((xs - 20) * np.pi / 90)]), 4, rgb.shape)], rgb.shape)
    rgb[crack] = 90
    drawn = paint([region_of_line(rgb, clicks, 8, "crack")], rgb.shape)
    assert (drawn & crack).sum() / (drawn | crack).sum() > 0.7


def test_a_new_class_or_outline_is_measured_again(tab, folder):
    tab.edit("relabel", ids=[2], label="spalling")
    assert (defects(folder)[1].width_px, defects(folder)[1].status) == (None, "accepted")

    tab.edit("draw", id=2, label="spalling", outline=SQUARE)
    assert (defects(folder)[1].area_px, defects(folder)[1].box) == (5000, (400, 400, 500, 450))


def test_undo_takes_back_one_tabs_step_and_never_anothers(tab, open_tab, folder):
    other = open_tab()
    first = tab.edit("judge", ids=[1], status="accepted")
    other.edit("judge", ids=[2], status="rejected")
    assert tab.undo(first).status_code == 200
    assert statuses(folder) == ["unreviewed", "rejected"]

    second = tab.edit("judge", ids=[1], status="accepted")
    other.edit("judge", ids=[1], status="rejected")
    assert tab.undo(second).status_code == 409
    assert statuses(folder) == ["rejected", "rejected"]


def test_two_servers_writing_at_once_lose_nothing(open_tab, folder):
    def draw(tab):
        for _ in range(5):
            tab.edit("draw", label="crack", outline=SQUARE)

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(draw, [open_tab(), open_tab()]))
    assert statuses(folder).count("drawn") == 10


def test_a_review_survives_another_model_which_finds_more(tab, folder, tmp_path):
    shown = tab.edit("judge", ids=[1], status="accepted")["summary"]["findings"]
    tab.edit("judge", ids=[2], status="rejected")
    tab.edit("draw", label="spalling", outline=SQUARE)
    tab.edit("scale", points=[[0, 0], [100, 0]], distance_mm=50)
    accepted = defects(folder)[0]

    bridgeseg.inspect(tmp_path / "photos", folder, models=dark_model(tmp_path / "keen.onnx", level=150))

    after = defects(folder)
    assert len({one.id for one in after}) == len(after)
    by_place = [(one.status, round(one.box[0], -1)) for one in sorted(after, key=lambda one: one.box)]
    # The pale crack and the pale end of the accepted one are new. Nothing is counted twice.
    assert by_place == [("accepted", 100), ("unreviewed", 200), ("drawn", 400), ("unreviewed", 510), ("rejected", 600)]
    assert next(one for one in after if one.status == "accepted").area_mm2 == accepted.area_mm2
    assert tab.attempt("judge", findings=shown, ids=[1], status="rejected").status_code == 409


def test_edits_are_not_laid_over_another_photo_of_the_same_name(tab, folder):
    tab.edit("judge", ids=[2], status="rejected")
    path = folder / "edits/a.png.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"width": 4000}))

    assert statuses(folder) == ["unreviewed", "unreviewed"]
    assert "another photo" in tab.attempt("judge", ids=[1], status="accepted").json()["detail"]


@pytest.mark.parametrize(("text", "cause"), [('{"format": 99}', "newer"), ('{"format": 1, "wid', "damaged")])
def test_edits_that_cannot_be_read_are_named_and_kept(tab, folder, text, cause):
    findings = tab.edit("judge", ids=[1], status="accepted")["summary"]["findings"]
    (folder / "edits/a.png.json").write_text(text)

    assert cause in tab.get("/api/index").json()["problems"][0]
    assert cause in tab.attempt("judge", findings=findings, ids=[2], status="accepted").json()["detail"]
    assert (folder / "edits/a.png.json").read_text() == text


def test_reports_never_pass_for_current_after_an_edit(tab, folder, monkeypatch):
    monkeypatch.setattr(reports, "QUIET_S", 0)
    (folder / "report.pdf").write_bytes(b"signed")
    overlay = (folder / "overlays/a.png.jpg").read_bytes()
    tab.edit("judge", ids=[2], status="rejected")

    assert (folder / reports.MARKER).exists()
    assert [(path.name[:15], path.read_bytes()) for path in folder.glob("*.pdf")] == [("report.outdated", b"signed")]
    reports.refresh(folder, pytest.fail)
    rows = csv.DictReader((folder / "defects.csv").read_text("utf-8-sig").splitlines())
    assert sorted((row["photo"], row["id"]) for row in rows) == [("a.png", "1"), ("sub/b.png", "1"), ("sub/b.png", "2")]
    assert (folder / "overlays/a.png.jpg").read_bytes() != overlay
    assert not (folder / reports.MARKER).exists()


def test_a_reviewed_folder_labels_only_what_was_judged(tab, folder):
    with pytest.raises(bridgeseg.InputError, match="reviewed"):
        read_dataset(folder)
    tab.edit("judge", ids=[1], status="accepted")
    tab.edit("relabel", ids=[2], label="spalling")

    (sample,) = read_dataset(folder).samples
    planes = load_sample(sample)[1]
    on_crack, beside_it, on_blot, elsewhere = (103, 300), (110, 300), (320, 620), (400, 202)
    assert [planes["crack"][at] for at in (on_crack, beside_it, on_blot, elsewhere)] == [1, 0, 0, IGNORE]
    assert [planes["spalling"][at] for at in (on_crack, on_blot, elsewhere)] == [IGNORE, 1, IGNORE]


def test_a_complete_photo_is_sound_except_where_a_finding_is_still_open(tab, folder):
    tab.edit("judge", ids=[1], status="accepted")
    tab.edit("complete", complete=True)

    crack = load_sample(read_dataset(folder).samples[0])[1]["crack"]
    assert (crack[103, 300], crack[500, 500], crack[320, 620]) == (1, 0, IGNORE)


def test_a_defect_drawn_on_sheath_gets_its_place_on_the_cable():
    sheath = Sheath(150, (Stretch("s.jpg", 2.0, 4.0),))
    assert place_on_cable(sheath, Photo("s.jpg", "", 1000, 400), (240, 90, 260, 110)) == (2.5, 3.0)


def test_a_crack_drawn_beside_another_gives_it_a_spacing_until_it_is_removed(tab, folder):
    tab.edit("draw", label="crack", line=[[100, 183], [500, 183]])
    assert defects(folder)[0].spacing_px == pytest.approx(80, abs=2)

    tab.edit("judge", ids=[3], status="rejected")
    assert [(one.id, one.spacing_px) for one in defects(folder)] == [(1, None), (2, None)]


def test_lists_kept_from_an_earlier_run_give_way_to_later_edits(tab, open_tab, folder):
    tab.edit("judge", ids=[1], status="accepted")
    with open_tab() as earlier:
        earlier.get("/api/index")
    tab.edit("judge", ids=[2], status="rejected")

    assert (folder / "edits/.index").exists()
    photos = {photo["name"]: photo["rows"] for photo in open_tab().get("/api/index").json()["photos"]}
    assert [row[2] for row in photos["a.png"]] == ["accepted", "rejected"]

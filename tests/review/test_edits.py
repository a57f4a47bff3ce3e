import csv
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from fakes import dark_model

import bridgeseg
from bridgeseg.datasets import load_sample, read_dataset
from bridgeseg.measuring import with_scale
from bridgeseg.records import IGNORE, Lens, Scale
from bridgeseg.review import reports
from bridgeseg.store import holding, save_record

SQUARE = [[[[400, 400], [500, 400], [500, 450], [400, 450]]]]


def defects(folder, name="a.png"):
    return bridgeseg.open_inspection(folder).photo(name, rejected=True).defects


def statuses(folder, name="a.png"):
    return [defect.status for defect in defects(folder, name)]


def test_verdicts_are_saved_at_once_and_leave_the_models_output_alone(tab, folder):
    record = (folder / "records/a.png.json").read_bytes()
    tab.edit("judge", 1, status="accepted")
    tab.edit("judge", 2, status="rejected")
    tab.edit("note", 1, text=" Seen in 2024 ")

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


def test_a_new_class_or_outline_is_measured_again(tab, folder):
    tab.edit("relabel", 2, label="spalling")
    assert (defects(folder)[1].width_px, defects(folder)[1].status) == (None, "accepted")

    tab.edit("draw", id=2, label="spalling", outline=SQUARE)
    assert (defects(folder)[1].area_px, defects(folder)[1].box) == (5000, (400, 400, 500, 450))


def test_undo_takes_back_one_tabs_step_and_never_anothers(tab, open_tab, folder):
    other = open_tab(folder)
    first = tab.edit("judge", 1, status="accepted")
    other.edit("judge", 2, status="rejected")
    assert tab.undo(first).status_code == 200
    assert statuses(folder) == ["unreviewed", "rejected"]

    second = tab.edit("judge", 1, status="accepted")
    other.edit("judge", 1, status="rejected")
    assert tab.undo(second).status_code == 409
    assert statuses(folder) == ["rejected", "rejected"]


def test_two_servers_writing_at_once_lose_nothing(open_tab, folder):
    def draw(tab, top):
        for left in range(0, 500, 100):
            tab.edit("draw", label="spalling", outline=[[[[left, top], [left + 50, top], [left, top + 50]]]])

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(draw, [open_tab(folder), open_tab(folder)], [400, 500]))
    assert statuses(folder).count("drawn") == 10


def test_a_review_survives_another_model_which_finds_more(tab, folder, tmp_path):
    shown = {"a.png": tab.edit("judge", 1, status="accepted")["photos"][0]["findings"]}
    tab.edit("judge", 2, status="rejected")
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
    assert tab.attempt("judge", 1, findings=shown, status="rejected").status_code == 409


def test_edits_are_not_laid_over_another_photo_of_the_same_name(tab, folder):
    tab.edit("judge", 2, status="rejected")
    path = folder / "edits/a.png.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"width": 4000}))

    assert statuses(folder) == ["unreviewed", "unreviewed"]
    assert "another photo" in tab.attempt("judge", 1, status="accepted").json()["detail"]


@pytest.mark.parametrize(("text", "cause"), [('{"format": 99}', "newer"), ('{"format": 1, "wid', "damaged")])
def test_edits_that_cannot_be_read_are_named_and_kept(tab, folder, text, cause):
    tab.edit("judge", 1, status="accepted")
    (folder / "edits/a.png.json").write_text(text)

    assert cause in tab.get("/api/index").json()["problems"][0]
    assert cause in tab.attempt("judge", 2, status="accepted").json()["detail"]
    assert (folder / "edits/a.png.json").read_text() == text


def test_reports_never_pass_for_current_after_an_edit(tab, folder, monkeypatch):
    monkeypatch.setattr(reports, "QUIET_S", 0)
    (folder / "report.pdf").write_bytes(b"signed")
    overlay = (folder / "overlays/a.png.jpg").read_bytes()
    tab.edit("judge", 2, status="rejected")

    assert (folder / reports.MARKER).exists()
    assert [(path.name[:15], path.read_bytes()) for path in folder.glob("*.pdf")] == [("report.outdated", b"signed")]
    assert reports.refresh(folder, pytest.fail)
    rows = csv.DictReader((folder / "defects.csv").read_text("utf-8-sig").splitlines())
    assert sorted((row["photo"], row["id"]) for row in rows) == [("a.png", "1"), ("sub/b.png", "1"), ("sub/b.png", "2")]
    assert (folder / "overlays/a.png.jpg").read_bytes() != overlay
    assert not (folder / reports.MARKER).exists()


def test_a_reviewed_folder_labels_only_what_was_judged(tab, folder):
    with pytest.raises(bridgeseg.InputError, match="reviewed"):
        read_dataset(folder)
    tab.edit("judge", 1, status="accepted")
    tab.edit("relabel", 2, label="spalling")

    (sample,) = read_dataset(folder).samples
    planes = load_sample(sample)[1]
    on_crack, beside_it, on_blot, elsewhere = (103, 300), (110, 300), (320, 620), (400, 202)
    assert [planes["crack"][at] for at in (on_crack, beside_it, on_blot, elsewhere)] == [1, 0, 0, IGNORE]
    assert [planes["spalling"][at] for at in (on_crack, on_blot, elsewhere)] == [IGNORE, 1, IGNORE]


def test_a_complete_photo_is_sound_except_where_a_finding_is_still_open(tab, folder):
    tab.edit("judge", 1, status="accepted")
    tab.edit("complete", complete=True)

    crack = load_sample(read_dataset(folder).samples[0])[1]["crack"]
    assert (crack[103, 300], crack[500, 500], crack[320, 620]) == (1, 0, IGNORE)


def test_a_defect_drawn_on_sheath_gets_its_place_on_the_cable(open_tab, released):
    folder = next(path.parent for path in released.glob("*/inspection.json") if '"cable"' in path.read_text())
    photo = next(one for one in bridgeseg.open_inspection(folder).photos() if one.defects)
    found = photo.defects[0]
    id = open_tab(folder).edit("draw", photo=photo.name, label="attachment", outline=found.outline)["drawn"]

    drawn = next(one for one in defects(folder, photo.name) if one.id == id)
    assert (drawn.along_m, drawn.clock) == (pytest.approx(found.along_m, abs=0.01), pytest.approx(found.clock, abs=0.2))


def test_a_crack_drawn_beside_another_gives_it_a_spacing_until_it_is_removed(tab, folder):
    tab.edit("draw", label="crack", line=[[100, 183], [500, 183]])
    assert defects(folder)[0].spacing_px == pytest.approx(80, abs=2)

    tab.edit("judge", 3, status="rejected")
    assert [(one.id, one.spacing_px) for one in defects(folder)] == [(1, None), (2, None)]


def test_lists_kept_from_an_earlier_run_give_way_to_later_edits(tab, open_tab, folder):
    tab.edit("judge", 1, status="accepted")
    (earlier := open_tab(folder)).index()
    earlier.review.index.save()
    tab.edit("judge", 2, status="rejected")

    assert (folder / "edits/.index").exists()
    photos = {photo["name"]: photo["rows"] for photo in open_tab(folder).get("/api/index").json()["photos"]}
    assert [row[2] for row in photos["a.png"]] == ["accepted", "rejected"]


def test_a_shape_that_is_sent_twice_is_drawn_once(tab, folder):
    assert [tab.edit("draw", label="spalling", outline=SQUARE)["drawn"] for _ in range(2)] == [3, 3]


def test_redo_repeats_a_step_and_either_bears_repeating(tab, folder):
    step = tab.edit("draw", label="spalling", outline=SQUARE)
    assert [(tab.undo(step).status_code, len(defects(folder))) for _ in range(2)] == [(200, 2)] * 2
    assert [(tab.undo(step, "redo").status_code, len(defects(folder))) for _ in range(2)] == [(200, 3)] * 2


def test_a_running_inspect_blocks_no_edit(tab, folder):
    with holding(folder):
        tab.edit("draw", label="spalling", outline=SQUARE)
        tab.edit("scale", points=[[0, 0], [100, 0]], distance_mm=50)
        assert tab.post("/api/structure", json={"name": "Mill Road"}).status_code == 200
        assert not reports.refresh(folder, pytest.fail)
    assert defects(folder)[2].area_mm2 == 1250
    assert (folder / reports.MARKER).exists()


def test_a_doubtful_candidate_counts_once_accepted_and_can_be_made_doubtful_again(tab, folder):
    record = folder / "records/a.png.json"
    record.write_text('"doubtful"'.join(record.read_text().rsplit('"unreviewed"', 1)))
    assert len(defects(folder)) == 1

    tab.edit("judge", 2, status="accepted")
    assert statuses(folder) == ["unreviewed", "accepted"]
    tab.edit("judge", 2, status="unreviewed")
    assert [row[2] for row in tab.index()["photos"][0]["rows"]] == ["unreviewed", "doubtful"]


def test_a_folder_of_the_last_release_is_left_alone_until_it_is_edited(open_tab, released):
    folder = next(path.parent.parent for path in released.glob("*/edits/*.json"))
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    tab = open_tab(folder)
    listed = tab.defects()
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before

    id, sightings = next(iter(listed.items()))
    tab.edit("assess", sightings, assessment={"critical": True})
    register = bridgeseg.open_inspection(folder).register()
    assert [one.id for one in register.defects() if one.assessment.critical] == [id]
    assert tab.defects() == listed


def test_a_cut_makes_two_defects_of_the_same_length_together(tab, folder):
    assert "right across" in tab.attempt("cut", id=1, line=[[200, 50], [200, 101]]).json()["detail"]
    tab.edit("cut", id=1, line=[[200, 50], [200, 150]])
    crack, _, piece = defects(folder)
    assert (crack.length_px, piece.length_px) == (pytest.approx(300, abs=4), pytest.approx(100, abs=4))
    assert len(tab.defects()) == 5


@pytest.mark.parametrize("lens", [None, Lens((900, 900), (400, 300), (-0.1, 0, 0, 0, 0))])
def test_lists_read_without_shapes_show_what_the_whole_photo_does(tab, open_tab, folder, lens):
    inspection = bridgeseg.open_inspection(folder)
    scale = Scale(0.5, "given", lens=lens)
    found = inspection.photo("a.png")
    sized = tuple(with_scale(one, scale) for one in found.defects)
    save_record(inspection, replace(found, scale=scale, defects=sized), inspection.head("a.png").origin)
    tab.edit("judge", 1, status="accepted")
    tab.edit("draw", label="crack", line=[[202, 260], [202, 540]], follow_px=10)

    def bare(photo):
        return [vars(one) | {"outline": (), "centreline": ()} for one in photo.defects]

    assert bare(inspection.photo("a.png", shapes=False, profiles=True)) == bare(inspection.photo("a.png"))
    assert [len(photo["rows"]) for photo in open_tab(folder).index()["photos"]] == [3, 2]

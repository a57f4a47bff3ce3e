"""Choosing folders, uploading, inspecting from the page, and the structure's details."""

import base64
import io
import os

import pytest
from PIL import Image

import bridgeseg
from bridgeseg.review import guards, worker
from bridgeseg.review.orders import JobFiles, Order


def upload(tab, name, data):
    return tab.put("/api/uploads", params={"name": name}, content=data)


def test_folders_are_shown_and_read_only_for_the_page_that_has_the_key(tab, tmp_path):
    photos = str(tmp_path / "photos")
    listing = tab.post("/api/folders", json={"path": f' "{photos}" '}).json()
    assert (listing["photos"], [name for name, _ in listing["folders"]]) == (1, ["sub"])

    through_uploads = str(tmp_path / "out/uploads/../../photos")
    for path, body in [
        ("folders", {"path": photos}),
        ("folders/elements", {"path": photos}),
        ("folders/locate", {"name": "photos", "sample": []}),
        ("job", {"folders": [photos]}),
        ("job", {"folders": [through_uploads]}),
    ]:
        assert "key" in tab.post(f"/api/{path}", json=body, headers={"X-Key": "wrong"}).json()["detail"]


def test_a_dropped_folder_is_found_by_its_files_and_not_by_its_name(tab, tmp_path, make_wall, monkeypatch):
    monkeypatch.setattr("bridgeseg.review.folders.places", lambda inspection: {"Here": tmp_path})
    os.utime(make_wall(tmp_path / "a/pier/1.png"), (0, 0))
    status = make_wall(tmp_path / "b/2026/pier/1.png").stat()
    file = {"name": "pier/1.png", "size": status.st_size, "modified_ms": 1000 * status.st_mtime}

    def locate(file):
        return tab.post("/api/folders/locate", json={"name": "pier", "sample": [file]}).json()["path"]

    assert (locate(file), locate(file | {"size": 5})) == (str(tmp_path / "b/2026/pier"), None)


def test_uploads_are_limited_and_never_replace_or_repeat_a_photo(tab, folder, tmp_path, make_wall, monkeypatch):
    data = make_wall(tmp_path / "new.png", seed=5).read_bytes()
    assert upload(tab, "notes.txt", b"text").status_code == 400
    assert "already there, as a.png" in upload(tab, "copy.png", (tmp_path / "photos/a.png").read_bytes()).text
    names = [upload(tab, name, data).json()["name"] for name in ("a.png", "a.png", "../c.png")]
    assert names == ["a (2).png", "a (2).png", "_./c.png"]

    monkeypatch.setattr(guards, "MAX_UPLOAD_BYTES", 1000)
    assert upload(tab, "big.png", data).status_code == 413
    assert upload(tab, "big.png", iter([data])).status_code == 411
    assert sorted(path.name for path in (folder / "uploads").iterdir()) == ["_.", "a (2).png"]


def test_an_upload_has_no_other_cameras_scale_and_restarts_no_cancelled_job(tab, folder, tmp_path, make_views, model):
    bridgeseg.inspect(tmp_path / "photos", folder, models=model, mm_per_px=0.5)
    make_views(tmp_path, [0])
    name = upload(tab, "phone.png", (tmp_path / "0.png").read_bytes()).json()["name"]
    JobFiles(folder).add(Order([str(tmp_path / "cancelled")]))
    tab.post("/api/job", json={"uploads": [name]})
    assert tab.index()["job"]["waiting"] and not tab.index()["job"]["error"]

    assert {photo["name"]: photo["mm"] for photo in tab.index()["photos"]} == {
        "a.png": True,
        "sub/b.png": True,
        name: False,
    }


def test_a_cancelled_job_keeps_its_order_and_what_it_has_done(tmp_path, make_wall, model, monkeypatch):
    for seed in range(6):
        make_wall(tmp_path / f"photos/{seed}.png", seed)
    folder = bridgeseg.store.create_inspection(tmp_path / "out").folder
    files = JobFiles(folder)
    files.add(Order([str(tmp_path / "photos")], models=[str(model)]))
    monkeypatch.setattr(worker, "_REPORT_EVERY_S", 0)
    assert not worker.work(folder)  # As after a server was killed.
    assert files.orders() and len(bridgeseg.open_inspection(folder).names()) < 6

    with files.lock("server"):
        files.cancel.touch()
        assert not worker.work(folder)
        files.cancel.unlink()
        assert worker.work(folder)
    progress = files.progress()
    assert (files.orders(), progress.inspected + progress.reused, progress.done) == ([], 6, 6)


def test_a_job_whose_folder_has_gone_says_so_and_can_be_dropped(tab, folder, tmp_path):
    files = JobFiles(folder)
    files.add(Order([str(tmp_path / "card")]))
    worker.work(folder)
    job = tab.index()["job"]
    assert job["waiting"] and "card: no such file or folder" in job["error"]
    tab.post("/api/job/drop")
    assert not tab.index()["job"]["waiting"]


def test_details_are_saved_box_by_box_and_read_as_people_type_them(tab, folder):
    Image.new("RGB", (40, 20), "red").save(logo := io.BytesIO(), "JPEG")
    deck = {"name": "deck", "number": "12", "total": "2 580,5", "unit": "ft2", "parent": ""}
    for boxes in {"name": "Mill Road", "firm": "X"}, {"elements": [deck], "firm": ""}, {"units": "imperial"}:
        assert tab.post("/api/structure", json=boxes).status_code == 200
    tab.post("/api/structure", json={"logo": base64.b64encode(logo.getvalue()).decode()})

    stored = bridgeseg.open_inspection(folder).presentation
    assert (stored.structure.name, stored.structure.firm, stored.units) == ("Mill Road", "", "imperial")
    assert (stored.structure.elements[0].total, stored.structure.logo[1:4]) == (2580.5, b"PNG")


@pytest.mark.parametrize(
    "boxes", [{"elements": [{"name": "deck", "total": "2,580"}]}, {"logo": "AAAA"}, {"LOGO": "a.png"}, {"units": []}]
)
def test_details_that_cannot_be_read_change_nothing(tab, folder, boxes):
    assert tab.post("/api/structure", json=boxes).status_code == 400
    assert not (folder / "presentation.json").exists()

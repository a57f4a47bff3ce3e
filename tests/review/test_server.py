import io
import json
import zipfile

import numpy as np
import pytest
from PIL import Image

from bridgeseg.review.pictures import TiledPhoto
from bridgeseg.review.server import listen


def test_it_listens_on_loopback_only_and_names_a_port_that_is_taken(run, folder):
    with listen(0) as listener:
        host, port = listener.getsockname()
        status, _, said = run("review", folder, "--port", port, "--no-browser")
    assert (host, status) == ("127.0.0.1", 1)
    assert f"Port {port} is in use" in said


def test_a_folder_of_other_things_is_wrong_usage_and_is_left_alone(run, tmp_path, make_wall):
    photo = make_wall(tmp_path / "a.png")
    assert run("review", tmp_path, "--port", 0, "--no-browser")[0] == 2
    assert list(tmp_path.iterdir()) == [photo]


def test_other_hosts_and_other_sites_are_refused(tab, folder):
    assert tab.get("/", headers={"Host": "localhost:8765", "Sec-Fetch-Site": "cross-site"}).status_code == 200
    assert "default-src 'self'" in tab.get("/").headers["Content-Security-Policy"]
    for host in "example.test", "localhost.example.test:8765", "127.0.0.1.example.test":
        assert tab.get("/", headers={"Host": host}).status_code == 403

    edit = {"photo": "a.png", "action": {"type": "complete", "complete": True}}
    foreign = [{"Origin": origin} for origin in ("http://example.test", "http://127.0.0.1:9", "null")]
    for headers in *foreign, {"Sec-Fetch-Site": "same-site"}:
        assert tab.post("/api/edits", json=edit, headers=headers).status_code == 403
        assert tab.get("/api/index", headers=headers).status_code == 403
    assert not (folder / "edits/a.png.json").exists()


def test_only_the_inspections_own_photos_are_served(tab, folder, make_wall):
    private = make_wall(folder.parent / "private.png")
    assert tab.get("/api/tiles/0/0/0", params={"name": "sub/b.png"}).headers["Content-Type"] == "image/jpeg"
    for name in "../private.png", "../../private.png", str(private), "../inspection", "a\0.png", "":
        assert tab.get("/api/tiles/0/0/0", params={"name": name}).status_code == 400
    for path in "/static/%2e%2e/app.py", "/inspection.json", "/docs":
        assert tab.get(path).status_code == 404


def test_bad_edits_are_refused_with_a_reason(tab, folder):
    for kind, action in [
        ("judge", {"status": "maybe"}),
        ("relabel", {"label": "../x"}),
        ("assess", {"assessment": {"state": 5, "reason": "x", "by": "x"}}),
        ("assess", {"assessment": {"state": 4, "by": "no reason"}}),
        ("assess", {"assessment": {"measured": {"section_loss_percent": 130}}}),
        ("assess", {"assessment": {"measured": {"width_mm": -1}}}),
        ("split", {"sighting": {"photo": "a.png", "id": 1}}),
        ("merge", {"others": [9]}),
        ("link", {"other": "sub/b.png", "points": [[[1, 1], [1, 1]]]}),
        ("draw", {"label": "crack"}),
        ("draw", {"label": "crack", "outline": [[[[1, 1], [5, 5], [9, 9]]]]}),
        ("draw", {"label": "crack", "line": [[1, 1], [1e12, 5]]}),
        ("scale", {"points": [[5, 5], [5, 5]], "distance_mm": 10}),
        ("scale", {"points": [[5, 5], [50, 5]], "distance_mm": -1}),
    ]:
        reply = tab.attempt(kind, 1, **action)
        assert reply.status_code in (400, 409) and reply.json()["detail"], action
    assert not (folder / "edits/a.png.json").exists()


def test_a_photo_that_has_gone_is_named_and_can_still_be_judged(tab, tmp_path):
    (tmp_path / "photos/a.png").unlink()
    assert "a.png is missing" in tab.get("/api/tiles/0/0/0", params={"name": "a.png"}).json()["detail"]
    assert tab.edit("judge", 1, status="accepted")["photos"][0]["rows"][0][2] == "accepted"


@pytest.mark.parametrize(("halvings", "column", "size"), [(0, 4, (1, 300)), (1, 1, (512, 150)), (2, 1, (1, 75))])
def test_tiles_show_their_part_of_the_photo_right_up_to_its_edge(tmp_path, halvings, column, size):
    ramp = np.linspace(0, 255, 2049).astype(np.uint8)
    Image.fromarray(np.tile(ramp, (300, 1))).save(tmp_path / "strip.png")

    tile = Image.open(io.BytesIO(TiledPhoto(tmp_path / "strip.png", 2049, 300).tile(halvings, column, 0)))
    assert tile.size == size
    assert tile.getpixel((0, 0))[0] == pytest.approx(ramp[(512 << halvings) * column], abs=3)


@pytest.mark.parametrize(
    ("format", "start"),
    [("pdf", b"%PDF"), ("html", b"<!doctype"), ("labelme", b"PK"), ("register", b"defect_id")],
)
def test_a_report_downloads_as_one_file_and_leaves_nothing_in_the_folder(tab, folder, format, start):
    before = set(folder.iterdir())
    assert tab.post(f"/api/reports/{format}").content.lower().startswith(start.lower())
    assert set(folder.iterdir()) == before


def test_everything_downloads_at_once_and_says_what_is_left_out(tab):
    reply = tab.post("/api/reports/everything")
    names = zipfile.ZipFile(io.BytesIO(reply.content)).namelist()
    assert {"report.pdf", "report.html", "register.xlsx", "register.csv", "defects.csv", "photos.csv"} <= set(names)
    assert any(line.startswith("snbi.json is left out") for line in json.loads(reply.headers["X-Report"])["warnings"])

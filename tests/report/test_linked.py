"""The reports of photos that overlap."""

import csv
import re
import shutil

import ezdxf
import numpy as np
import pytest
from PIL import Image
from walls import concrete

import bridgeseg
from bridgeseg.report import stitched, write_defaults, write_report
from bridgeseg.structure import Element, Structure


@pytest.fixture
def linked(tmp_path):
    """Two photos of a wall, both of which show all of one spall of 50 by 40 mm."""
    wall, mask = concrete(0, (900, 480)), np.zeros((480, 900), np.uint8)
    mask[200:280, 400:500] = 1
    for part, picture in (("photos", wall), ("masks", mask)):
        (tmp_path / part).mkdir()
        for name, left in (("left", 0), ("right", 260)):
            Image.fromarray(picture[:, left : left + 640]).save(tmp_path / part / f"{name}.png", compress_level=1)
    (tmp_path / "masks" / "classes.txt").write_text("background\nspalling\n")
    return bridgeseg.inspect(tmp_path / "photos", tmp_path / "out", masks=tmp_path / "masks", mm_per_px=0.5)


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_a_defect_in_two_photos_is_one_row_one_label_and_one_total(linked):
    (spall,) = rows(linked.folder / "register.csv")
    page = (linked.folder / "report.html").read_text(encoding="utf-8")
    labels = ezdxf.readfile(write_report(linked, "dxf")).modelspace().query("TEXT[layer=='spalling_labels']")

    assert (spall["photos"], float(spall["area_mm2"])) == ("2", pytest.approx(2000, rel=0.02))
    assert [row["defect_id"] for row in rows(linked.folder / "defects.csv")] == [spall["defect_id"]] * 2
    assert {row["surface"] for row in rows(linked.folder / "photos.csv")} == {spall["surface"]}
    assert "2 photos joined into 1 surface" in page and "could not be linked" not in page
    assert re.search(r"Looked for</dt><dd>Spalling\.<.*outlines from another tool", page, re.IGNORECASE)
    assert len(labels) == 1


def test_a_linked_surface_gives_its_quantity_once_in_every_unit(linked, tmp_path):
    bridgeseg.inspect(tmp_path / "photos", linked.folder, masks=tmp_path / "masks", element="wall")
    # The spall is 50 by 40 mm, and the two photos show 450 by 240 mm.
    cases = {"m2": (0.002, 0.108), "ft2": (0.0215, 1.1625), "m": (0.05, 0.45), "ft": (0.164, 1.476), "each": (1, 1)}
    for unit, (affected, seen) in cases.items():
        structure = Structure(elements=(Element("Wall", 800, 10, unit),))
        path = write_report(bridgeseg.open_inspection(linked.folder), "csv", tmp_path / unit, structure=structure)
        (row,) = rows(path.with_name("elements.csv"))
        states = [float(row[f"cs{state}"]) for state in (1, 2, 3, 4)]

        assert (sum(states), sum(states[1:])) == (pytest.approx(10), pytest.approx(affected, rel=0.02))
        assert float(row["covered_percent"]) == pytest.approx(10 * seen, rel=0.02)


def test_a_stitched_map_is_kept_until_its_surface_changes(linked, tmp_path, monkeypatch):
    (kept,) = (linked.folder / "maps").iterdir()
    assert Image.open(kept).size == pytest.approx((900, 480), abs=4)
    with monkeypatch.context() as patch:
        patch.setattr(stitched, "stitch", None)
        assert kept.name in write_defaults(linked).read_text(encoding="utf-8")
        assert write_report(linked, "pdf", tmp_path / "client").exists()

    (tmp_path / "photos" / "right.png").unlink()
    bridgeseg.inspect(tmp_path / "photos", linked.folder, masks=tmp_path / "masks")
    assert not kept.exists()


def test_overlays_stand_in_for_photos_that_have_gone(linked, tmp_path):
    shutil.rmtree(tmp_path / "photos")
    shutil.rmtree(linked.folder / "maps")
    write_defaults(linked)
    (made,) = (linked.folder / "maps").iterdir()

    assert "overlays" in made.name and np.asarray(Image.open(made)).std() > 5

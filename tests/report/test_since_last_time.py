"""What has changed since the last inspection, in each report."""

import csv
import shutil
import subprocess

import ezdxf
import openpyxl
import pytest
from PIL import Image

from bridgeseg.report import write_defaults, write_report
from bridgeseg.store.changes import (
    Change,
    InspectionComparison,
    Sizes,
    Verdict,
    picture_paths,
    save_comparison,
    save_verdict,
)


@pytest.fixture
def comparison(bridge):
    """One crack has grown by 100 mm in two years, one has gone, and the spall's place was not seen last time."""
    on_map = {"surface": "P3", "element": "pier", "place": (250, 21), "marks": (((250, 21), (300, 21)),)}
    changes = (
        Change("P3-C01", "crack", "grown", before=Sizes(100, 2), after=Sizes(200, 2), has_pictures=True, **on_map),
        Change("P3-C07", "crack", "gone", listed="before", before=Sizes(50, 0.4), **on_map),
        Change("P3-S01", "spalling", "not comparable", "not seen last time", "now", photo="pier/a.png"),
        *(Change(id, "crack", "unchanged") for id in ("P1-C01", "P4-C01")),
    )
    made = InspectionComparison("Spring", "/private/folder", "x", "2024-05-01", "2026-05-01", 2.0, changes)
    save_comparison(bridge.folder, made)
    for shade, path in enumerate(picture_paths(bridge.folder, "P3-C01")):
        Image.new("L", (40, 30), 90 * shade).save(path)
    return made


def test_changes_csv_follows_the_verdicts_which_outdate_other_reports(bridge, comparison):
    write_defaults(bridge)
    drawing = write_report(bridge, "dxf")
    save_verdict(bridge.folder, comparison, "P4-C01", Verdict("grown", "gauged", "A"))
    write_defaults(bridge)
    with (bridge.folder / "changes.csv").open(encoding="utf-8-sig") as file:
        first, second, *rest = csv.DictReader(file)

    assert list(first.items())[:5] == [
        ("defect_id", "P3-C01"),
        ("class", "crack"),
        ("change", "grown"),
        ("length_before_mm", "100.0"),
        ("length_after_mm", "200.0"),
    ]
    assert (first["yearly_length_mm"], len(rest)) == ("50.0", 3)
    assert (second["change"], second["verdict"]) == ("grown", 'changed from "unchanged" by A: gauged')
    assert not drawing.exists()


@pytest.mark.skipif(shutil.which("pdftotext") is None, reason="needs pdftotext on PATH")
def test_each_report_shows_the_changes_and_what_to_photograph_again(bridge, comparison):
    page = write_report(bridge, "html", standalone=True).read_text(encoding="utf-8")
    pdf = " ".join(subprocess.check_output(["pdftotext", write_report(bridge, "pdf"), "-"], text=True).split())
    book = openpyxl.load_workbook(write_report(bridge, "xlsx"))
    labels = [text.dxf.text for text in ezdxf.readfile(write_report(bridge, "dxf")).modelspace().query("TEXT")]

    counts, growth = "1 grown, 1 not comparable, 1 gone, 2 unchanged", "Length from 100 mm to 200 mm (50 mm per year)"
    for text in (page, pdf):
        assert all(words in text for words in (counts, growth, "To photograph again", "Not seen last time."))
        assert "Not comparable. Not seen last time." in text
        assert "P3-C07 gone" in text and "/private" not in text
    assert page.count('<img src="data:image/jpeg') == 3
    assert (book["Since last time"].max_row, len(book["Since last time"]._images)) == (6, 2)
    assert book["Photograph again"]["D2"].value == "pier/a.png"
    assert "P3-C07 gone" in labels and any(text.startswith("P3-C01 grown L=200 mm") for text in labels)

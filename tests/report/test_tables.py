"""The CSV, XLSX and PDF reports, and the command."""

import csv
import shutil
import subprocess
import sys

import openpyxl
import pytest

from bridgeseg import InputError, store
from bridgeseg.records import Scale
from bridgeseg.report import FORMATS, write_report
from bridgeseg.report.pages import measure, wrapped
from bridgeseg.report.sheath import Sheath, write_sheath

needs_poppler = pytest.mark.skipif(shutil.which("pdftotext") is None, reason="needs pdftotext on PATH")


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def sheet_rows(path, name):
    return [[value for value in row if value is not None] for row in openpyxl.load_workbook(path)[name].values]


def pdf_text(path):
    done = subprocess.run(["pdftotext", "-layout", path, "-"], capture_output=True, encoding="utf-8", check=True)
    assert not done.stderr
    return done.stdout


def test_csv_has_the_promised_columns_and_sizes(bridge):
    unscaled, crack, spall, accepted = read_csv(write_report(bridge, "csv"))

    sizes = ["area_px", "length_px", "width_px", "max_width_px", "area_mm2", "length_mm", "width_mm", "max_width_mm"]
    assert list(crack)[:12] == ["photo", "id", "class", "confidence", *sizes]
    assert [float(crack[key]) for key in sizes] == [200, 100, 1, 1, 800, 200, 2, 2]
    assert (spall["area_mm2"], spall["state"], spall["scale_source"]) == ("30400.0", "CS3", "marker")
    assert [unscaled[key] for key in (*sizes[4:], "scale_source")] == [""] * 5
    assert (accepted["status"], crack["status"]) == ("accepted", "unreviewed")


def test_csv_text_cannot_be_a_formula_and_still_names_its_file(bridge, odd_name):
    path = write_report(bridge, "csv")
    rows = read_csv(path)

    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert rows[0]["photo"] == f"./{odd_name}"
    assert (bridge.folder / "masks" / f"{rows[0]['photo']}.png").is_file()
    assert rows[-1]["note"].startswith("'=SUM")


def test_an_ascii_csv_has_no_byte_order_mark(one_photo):
    assert write_report(one_photo(scale=Scale(1.2, "given")), "csv").read_bytes().startswith(b"photo,id,class,")


def test_imperial_units_leave_defects_csv_alone(bridge):
    path = write_report(bridge, "csv", units="imperial")
    _, crack, spall, _ = read_csv(path)

    assert path.name == "defects-imperial.csv"
    assert float(crack["length_in"]) == pytest.approx(7.874, abs=1e-3)
    assert float(spall["area_in2"]) == pytest.approx(47.12, abs=1e-2)


def test_register_is_worst_first_with_thumbnails_and_no_formulas(bridge, odd_name):
    book = openpyxl.load_workbook(write_report(bridge, "xlsx"))
    head, *rows = book["Register"].values

    assert [row[1:3] for row in rows] == [("pier/a.png", 2), ("pier/a.png", 1), ("pier/b.png", 1), (odd_name, 1)]
    assert rows[1][head.index("Length (mm)")] == 200
    assert [image.anchor._from.row for image in book["Register"]._images] == [1, 2, 3, 4]
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}


@pytest.mark.parametrize(("no_overlap", "length_m"), [(False, 0.3), (True, 0.5)])
def test_photos_are_added_up_only_when_they_do_not_overlap(bridge, no_overlap, length_m):
    path = write_report(bridge, "xlsx", no_overlap=no_overlap)
    summary = sheet_rows(path, "Summary")

    assert ["pier", "crack", "CS3", 2, length_m] in summary
    assert ["pier", "spalling", "CS3", 0.0304] in summary
    assert ["pier", 2, 0, 0, 3, 0, "CS3"] in summary
    assert ["photos/broken.jpg: the file is empty."] in summary
    assert ["pier/a.png", "pier", "crack", 1, "CS3", 2, 0.2, 100, 2, "marker"] in sheet_rows(path, "Photos")


def test_cable_damage_is_shared_between_metres_and_follows_the_review(cable):
    path = write_report(cable, "xlsx")
    (row,) = read_csv(write_report(cable, "csv"))

    assert (row["along_m"], row["clock"]) == ("1.05", "1.2")
    assert sheet_rows(path, "Per metre")[1:] == [[0, 1, 100, 7600], [1, 2, 100, 22800], [2, 3, 0]]
    assert sheet_rows(path, "Not seen")[1:] == [[0.2, 0.4, "position uncertain"], [2, 3, "not seen"]]


def test_a_cable_whose_motion_is_unknown_is_reported_as_photos(cable):
    write_sheath(cable.folder, Sheath(150, notes=("No motion was measurable.",)))

    assert "No motion was measurable." in write_report(cable, "html").read_text(encoding="utf-8")
    assert b"A=30,400 mm2" in write_report(cable, "dxf").read_bytes()
    assert ["Cable", "Diameter 150 mm. No motion was measurable."] in sheet_rows(write_report(cable, "xlsx"), "Summary")


def test_a_newer_cable_file_is_refused(cable):
    (cable.folder / "cable.json").write_text('{"version": 2}')
    with pytest.raises(InputError, match="newer bridgeseg"):
        write_report(cable, "csv")


@needs_poppler
def test_pdf_says_what_was_found_and_on_what_basis(bridge, odd_name):
    text = pdf_text(write_report(bridge, "pdf"))

    for words in (
        odd_name,
        "A=30,400 mm²",
        "2.000 mm/px, from a printed marker",
        "1 rejected and left out",
        "broken.jpg: the file is empty.",
        "=SUM(A1) </script><!-- ok",
        "deck/sound.png",
        "Signature",
    ):
        assert words in text
    assert "7,600" not in text  # The rejected spall.
    assert str(bridge.folder.parent) not in text


@needs_poppler
def test_pdf_spells_out_letters_that_its_font_lacks(one_photo):
    assert "Brücke [U+0E01].png" in pdf_text(write_report(one_photo("Bru\u0308cke \u0e01.png"), "pdf"))


@needs_poppler
def test_pdf_of_a_cable_shows_the_strip_in_feet(cable):
    text = pdf_text(write_report(cable, "pdf", units="imperial"))

    assert all(words in text for words in ("Unrolled sheath", "not seen", "9 ft", "cam0-000007.jpg"))


def test_wrapping_keeps_every_letter_within_the_width():
    text = "a few words/then" + "桥" * 40 + " and more"
    lines = wrapped(text, 60)

    assert max(map(measure, lines)) <= 60
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize("format", FORMATS)
def test_an_inspection_without_photos_has_every_report(tmp_path, format):
    with store.writing(tmp_path, ("crack",), {}) as inspection:
        assert write_report(inspection, format).exists()


@pytest.mark.parametrize("format", ["html", "pdf", "xlsx"])
def test_reports_do_without_lost_pictures(one_photo, format):
    inspection = one_photo()
    shutil.rmtree(inspection.folder / "pictures")
    inspection.overlay_path("a.png").write_bytes(b"damaged")

    assert write_report(inspection, format, standalone=True).stat().st_size > 2000


def test_command_writes_several_formats_where_it_is_told(bridge, run, tmp_path):
    status, out, _ = run(
        "report", bridge.folder, "--format", "PDF,csv", "--format", "xlsx", "--out", tmp_path / "client"
    )

    assert status == 0
    assert out.splitlines() == [
        str(tmp_path / "client" / name) for name in ("report.pdf", "defects.csv", "register.xlsx")
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--format", "docx"], "Choose from: html"),
        (["--units", "cubits"], "metric"),
        (["--out", "photos/a.png"], ".pdf"),
    ],
)
def test_wrong_usage_is_one_line(bridge, run, monkeypatch, options, cause):
    monkeypatch.chdir(bridge.folder.parent)
    status, _, error = run("report", bridge.folder, *options)

    assert (status, error.count("\n")) == (2, 1)
    assert cause in error


def test_the_reports_of_inspect_load_no_heavy_library(one_photo):
    code = (
        "import sys, bridgeseg, bridgeseg.report as r; r.write_defaults(bridgeseg.open_inspection(sys.argv[1]));"
        "print(*{'reportlab', 'ezdxf', 'xlsxwriter', 'fontTools', 'scipy', 'shapely', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, one_photo().folder], text=True).strip() == ""

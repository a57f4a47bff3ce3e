"""The CSV, XLSX and PDF reports, and the command."""

import csv
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import openpyxl
import pytest

from bridgeseg import InputError, store
from bridgeseg.records import Scale
from bridgeseg.report import FORMATS, write_report
from bridgeseg.report.pdf_text import measure, wrapped
from bridgeseg.store.sheath import Sheath, write_sheath

needs_poppler = pytest.mark.skipif(shutil.which("pdftotext") is None, reason="needs pdftotext on PATH")


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def sheet_rows(path, name):
    return [[value for value in row if value is not None] for row in openpyxl.load_workbook(path)[name].values]


def pdf_text(path):
    done = subprocess.run(["pdftotext", "-raw", path, "-"], capture_output=True, encoding="utf-8", check=True)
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


def test_the_register_and_the_photos_are_tables_beside_the_sightings(decided, odd_name):
    sightings = read_csv(write_report(decided, "csv"))
    register, photos = (read_csv(decided.folder / name) for name in ("register.csv", "photos.csv"))
    spall, hollow = (next(row for row in register if row["class"] == name) for name in ("spalling", "delamination"))

    assert list(spall)[:8] == ["defect_id", "class", "surface", "element", "photos", "state", "status", "area_px"]
    assert [row["defect_id"] for row in register] == [*(row["defect_id"] for row in sightings), "SITE-01"]
    assert [spall[key] for key in ("state", "suggested_state", "critical", "photos")] == ["CS4", "CS3", "yes", "1"]
    assert [hollow[key] for key in ("state", "photos", "hollow_area_mm2", "surface")] == ["CS2", "0", "2250000.0", ""]
    assert list(photos[0])[:6] == ["photo", "surface", "element", "scale_mm_per_px", "scale_source", "warnings"]
    assert [row["photo"] for row in photos] == [f"./{odd_name}", "deck/sound.png", "pier/a.png", "pier/b.png"]
    assert photos[2]["surface"] == spall["surface"] and len({row["surface"] for row in photos}) == 4


def test_register_is_worst_first_with_thumbnails_and_only_our_formulas(bridge, odd_name):
    book = openpyxl.load_workbook(write_report(bridge, "xlsx"))
    head, *rows = book["Register"].values
    columns = dict(zip(head, zip(*rows, strict=True), strict=True))

    assert columns["Best photo"] == ("pier/a.png", "pier/a.png", "pier/b.png", odd_name)
    assert (columns["Length (mm)"][1], columns["Length (m)"][1]) == (200, 0.2)
    assert [image.anchor._from.row for image in book["Register"]._images] == [1, 2, 3, 4]
    with_formulas = {sheet.title for sheet in book for row in sheet for cell in row if cell.data_type == "f"}
    assert with_formulas == {"Repairs", "Patches"}


@pytest.mark.parametrize("no_overlap", [False, True])
def test_the_workbook_gives_totals_and_names_the_photos_that_may_repeat_a_defect(bridge, no_overlap):
    path = write_report(bridge, "xlsx", no_overlap=no_overlap)
    summary = sheet_rows(path, "Summary")

    assert ["pier", "crack", "CS3", 2, 2, 0.5] in summary
    assert ["pier", "spalling", "CS3", 1, 0.0304] in summary
    assert ["pier", 2, 3, 0, 0, 3, 0, 0, "CS3"] in summary
    assert ["photos/broken.jpg: the file is empty."] in summary
    assert ["DRAFT: 3 of 4 defects not yet reviewed."] in summary
    assert ("Not linked" in openpyxl.load_workbook(path).sheetnames) != no_overlap
    assert no_overlap or ["pier", "pier/a.png, pier/b.png"] in sheet_rows(path, "Not linked")


def test_repair_quantities_are_formulas_on_the_bands_and_carry_their_values(decided):
    path = write_report(decided, "xlsx")
    live, values = (openpyxl.load_workbook(path, data_only=choice) for choice in (False, True))
    head = [cell.value for cell in live["Register"][1]]
    length, width, kind = (
        f"Register!${letter}$2:${letter}$6"
        for name in ("Length (m)", "Max width (mm)", "Counted under Repairs as")
        for letter in [openpyxl.utils.get_column_letter(head.index(name) + 1)]
    )

    assert live["Repairs"]["E7"].value == f'=SUMIFS({length},{kind},"crack",{width},">="&B7,{width},"<"&C7)'
    assert (live["Repairs"]["C7"].value, live["Repairs"]["H7"].value) == ("=B8", "=E7*G7")
    assert live["Patches"]["E2"].value == "=(C2+2*Repairs!$B$4)*(D2+2*Repairs!$B$4)/1000000"
    # 0.3 m at 1.5 mm; 0.2 m at 2 mm; patches of 0.3 by 0.26 m and of 1.6 by 1.6 m.
    assert [values["Repairs"][f"E{row}"].value for row in (7, 8, 9)] == pytest.approx([0.3, 0.2, 2.638])
    assert [cell.value for cell in values["Repairs"]["H"] if cell.value][-1] == pytest.approx(3 + 10 + 2638)


def test_one_dated_photo_does_not_date_the_job(bridge, one_photo):
    photo = bridge.photo("pier/a.png")
    store.save_record(bridge, replace(photo, taken="2019-03-01T10:00:00"), store.Origin())

    assert "Photos taken" not in write_report(bridge, "html").read_text(encoding="utf-8")
    alone = write_report(one_photo(taken="2019-03-01T10:00:00"), "xlsx")
    assert ["Photos taken", "2019-03-01"] in sheet_rows(alone, "Summary")


@pytest.mark.parametrize("format", ["html", "csv", "dxf", "geojson"])
def test_a_warning_on_a_photo_is_in_every_report(one_photo, format):
    assert b"blurred" in write_report(one_photo(warnings=("blurred",)), format).read_bytes()


def test_rows_far_down_a_sheet_are_as_those_at_its_top(decided, monkeypatch):
    def cells():
        sheet = openpyxl.load_workbook(write_report(decided, "xlsx"))["Register"]
        return [
            (cell.coordinate, cell.value, cell.data_type, cell.number_format, cell.fill.fgColor.rgb)
            for row in sheet
            for cell in row
            if cell.value is not None
        ]

    one_by_one = cells()
    monkeypatch.setattr("bridgeseg.report.xlsx_book._RULED_ROWS", 1)
    monkeypatch.setattr("bridgeseg.report.xlsx_register.MAX_THUMBNAILS", 1)

    assert cells() == one_by_one


@pytest.mark.parametrize("format", ["html", "csv", "pdf", "xlsx", "dxf", "snbi"])
def test_any_text_in_a_structure_file_stays_text(decided, format):
    odd = '=HYPERLINK("x") <b>&amp;</script> %%d \x07 桥 ก\n' + "w" * 300
    stored = decided.presentation.structure
    fields = dict.fromkeys(("name", "id", "firm", "inspector", "summary"), odd)
    repairs = replace(stored.repairs, currency=odd, bands=(replace(stored.repairs.bands[0], work=odd),))
    elements = (*stored.elements, replace(stored.elements[0], name=odd))
    path = write_report(decided, format, structure=replace(stored, **fields, elements=elements, repairs=repairs))

    if format == "xlsx":
        cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
        assert {cell.data_type for cell in cells if "HYPERLINK" in str(cell.value)} == {"s"}
    elif format == "csv":
        assert read_csv(path.with_name("elements.csv"))[-1]["element"] == f"'{odd}"
    elif format == "html":
        assert b"<b>&amp;" not in path.read_bytes()
    else:
        assert path.stat().st_size > 500


def test_cable_damage_is_shared_between_metres_and_follows_the_review(cable):
    path = write_report(cable, "xlsx")
    (row,) = read_csv(write_report(cable, "csv"))

    assert (row["along_m"], row["clock"]) == ("1.05", "1.2")
    assert sheet_rows(path, "Per metre")[1:4] == [
        [0, 1, 75, 7600, "6 to 9 o'clock"],
        [1, 2, 100, 22800],
        [2, 3, 0, "all round"],
    ]
    assert sheet_rows(path, "Not seen")[1:4] == [
        [0, 1, "not seen", "6 to 9 o'clock"],
        [0.2, 0.4, "position uncertain", "all round"],
        [2, 3, "not seen", "all round"],
    ]
    assert ["Not seen", "85%"] in sheet_rows(path, "Summary")


def test_a_cable_whose_motion_is_unknown_says_that_defects_may_repeat(cable):
    write_sheath(cable.folder, Sheath(150, notes=("No motion was measurable.",), placed=False))
    page = write_report(cable, "html").read_text(encoding="utf-8")

    assert all(words in page for words in ("No motion was measurable.", "may be counted twice", "150 mm in diameter"))
    assert "Length surveyed" not in page
    assert b"A=304 cm2" in write_report(cable, "dxf").read_bytes()


def test_a_newer_cable_file_is_refused(cable):
    (cable.folder / "cable.json").write_text('{"version": 99}')
    with pytest.raises(InputError, match="newer bridgeseg"):
        write_report(cable, "csv")


@needs_poppler
def test_pdf_says_what_was_found_and_on_what_basis(bridge, odd_name):
    text = " ".join(pdf_text(write_report(bridge, "pdf")).split())

    for words in (
        odd_name,
        "area 304 cm²",
        "2.000 mm/px, from a printed marker",
        "1 rejected left out",
        "broken.jpg: the file is empty.",
        "=SUM(A1) </script><!-- ok",
        "deck/sound.png",
        "Signature",
        "could not be linked",
    ):
        assert words in text
    assert "76 cm²" not in text  # The rejected spall.
    assert not any(words in text for words in ("model default", "Illinois", "Photos taken"))
    assert str(bridge.folder.parent) not in text


@needs_poppler
def test_pdf_has_the_critical_finding_on_page_1_and_its_parts_in_an_engineers_order(decided):
    pages = [" ".join(page.split()) for page in pdf_text(write_report(decided, "pdf", units="imperial")).split("\f")]
    text = " ".join(pages)

    for words in ("Mill Road bridge", "B-1042", "<i>Example</i> & Co", "2026-05-04", "Critical findings", "CS4"):
        assert words in pages[0]
    assert all(words in pages[0] for words in ("bearing undermined", "section loss 30%", "Suggested from photos: CS3"))
    assert all("DRAFT" in page and f"Page {number} of" in page for number, page in enumerate(pages[:-1], 1))
    parts = ("Prop the pier.", "Element quantities", "Surface P3", "Photo 2: deck/sound.png", "Method and limits")
    assert sorted(parts, key=text.index) == list(parts)
    assert re.findall(r"\d (?:mm|cm)", text) == []


@needs_poppler
def test_a_note_longer_than_a_page_is_printed_whole(decided):
    long = replace(decided.presentation.structure, summary="word " * 3000 + "end.", weather="rain\n" * 90 + "sun")
    text = pdf_text(write_report(decided, "pdf", structure=long))

    assert (text.count("word"), text.count("rain\n")) == (3000, 90)


@needs_poppler
def test_pdf_spells_out_letters_that_its_font_lacks(one_photo):
    assert "Brücke [U+0E01].png" in pdf_text(write_report(one_photo("Bru\u0308cke \u0e01.png"), "pdf"))


@needs_poppler
def test_pdf_of_a_cable_shows_the_strip_in_feet(cable):
    text = pdf_text(write_report(cable, "pdf", units="imperial"))

    assert all(
        words in text for words in ("Unrolled sheath", "85% of the surface was not seen", "9 ft", "cam0-000007.jpg")
    )


def test_wrapping_keeps_every_letter_within_the_width():
    text = "a few words/then" + "桥" * 40 + " and more"
    lines = wrapped(text, 60)

    assert max(map(measure, lines)) <= 60
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"snbi"}))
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


def test_the_structure_title_and_units_are_kept_for_later_reports(bridge, run, tmp_path):
    (tmp_path / "s.toml").write_text('id = "B-7"\n[[element]]\nname = "Pier"\ntotal = 10\nunit = "m"')
    run(
        "report",
        bridge.folder,
        "-f",
        "geojson",
        "--structure",
        tmp_path / "s.toml",
        "--title",
        "T",
        "--units",
        "imperial",
    )
    (tmp_path / "s.toml").unlink()
    summary = sheet_rows(write_report(store.open_inspection(bridge.folder), "xlsx"), "Summary")

    assert ["Inspection report: T"] in summary and ["Structure no.", "B-7"] in summary
    assert ["Crack length", "19.7 in"] in summary
    assert "B-7" in (bridge.folder / "report.html").read_text(encoding="utf-8")
    assert "length_mm" in read_csv(bridge.folder / "register.csv")[0] and (bridge.folder / "elements.csv").exists()


def test_a_folder_that_cannot_be_written_is_still_reported(bridge, run, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Read-only file system")

    monkeypatch.setattr(store, "save_presentation", refuse)
    status, out, error = run("report", bridge.folder, "-f", "xlsx", "--title", "T", "--out", tmp_path / "client")

    assert status == 0 and "this command only" in error
    assert ["Inspection report: T"] in sheet_rows(out.strip(), "Summary")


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
        "print(*{'reportlab', 'ezdxf', 'xlsxwriter', 'fontTools', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, one_photo().folder], text=True).strip() == ""

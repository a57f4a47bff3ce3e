import contextlib

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from bridgeseg import InputError
from bridgeseg.media.cells import number_of
from bridgeseg.scales import ScaleOptions, ScaleRow, read_table

NAMES = ["pier 1/a.jpg", "pier 1/Brücke.JPG", "pier 2/a.jpg", "17.png"]
EXPECTED = {
    "pier 1/a.jpg": ScaleRow(ScaleOptions(mm_per_px=0.25), "P1"),
    "pier 1/Brücke.JPG": ScaleRow(ScaleOptions(distance_m=2.5), "P1"),
}


def read(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    return read_table(tmp_path / "t.csv", NAMES)


@pytest.mark.parametrize(
    "text",
    [
        "photo,mm_per_px,distance_m,element\npier 1/a.jpg,0.25,,P1\npier 1/Brücke.JPG,,2.5,P1\n",
        "\ufeffsep=;\r\nPhoto;mm/px;Distance (m);Element\r\npier 1\\a.jpg;0,25;;P1\r\nbrücke.jpg;-;2,5 m;P1\r\n;;;\r\n",
        "Survey of May\n\nFile name\tElement\tmm per pixel\tdistance_m\n"
        "D:\\x\\pier 1\\a.jpg\tP1\t2.5E-1\nBru\u0308cke\tP1\t\t2.5",
        'photo, mm_per_px, distance_m, element\n./pier 1/a.jpg, "0,25", n/a, P1\npier 1/, , 2.5, P1\n',
        "photo,mm_per_px,distance_m,element\n,[mm/px],m,\npier 1/a.jpg,0.25,NaN,P1\nBrücke.JPG,NaN,2.5,P1\n",
    ],
    ids=["plain", "German Excel", "pasted", "a folder's row", "a row of units"],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text).rows == EXPECTED


def test_a_workbook_gives_the_values_of_its_formulas(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Notes").write("A1", "Read me")
        sheet = book.add_worksheet()
        sheet.write_row("B3", ["Photo", "mm_per_px", "Element", "Material"])
        sheet.write_row("B4", [17, None, 3, "PC"])
        sheet.write_formula("C4", "=1/8", value=0.125)

    assert read_table(tmp_path / "t.xlsx", NAMES).rows == {"17.png": ScaleRow(ScaleOptions(mm_per_px=0.125), "3", "PC")}


def test_what_is_not_used_is_named(tmp_path):
    warnings = read(tmp_path, "photo,element,weather\n17.png,P1,dry\ngone.jpg,P2,wet\n").warnings

    assert [warning.split(": ", 1)[1] for warning in warnings] == [
        "columns not used: weather.",
        "no such photo: gone.jpg.",
        "no row for: pier 1/a.jpg, pier 1/Brücke.JPG, pier 2/a.jpg.",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row"),
        ("photo,distance\n17.png,3", "with its unit"),
        ("photo,mm_per_px,mm/px\n17.png,1,2", "two columns"),
        ("photo,mm_per_px\na.jpg,0.2", "could be pier 1/a.jpg or pier 2/a.jpg"),
        ("photo,mm_per_px\n17.png,0,2", "row 2: it has more cells"),
        ("photo;focal_px\n17.png;3,600", "could be 3.600 or 3600"),
        ("photo,distance_m\n17.png,30 cm", "'30 cm' is not a number of m"),
        ("photo,mm_per_px\n17.png,-1", "row 2: mm_per_px must be a positive"),
        ("photo,mm_per_px\n17.png,1\n17.PNG,2", "rows 2 and 3"),
        ("photo,mm_per_px\n,1", "names no photo"),
        ("photo,mm_per_px\nother.jpg,1", "no row names any"),
        ('photo,element\n17.png,"P1\npier 1/a.jpg,P2\n', "quotation mark"),
    ],
)
def test_a_doubt_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_damaged_workbook_is_refused(tmp_path):
    (tmp_path / "t.xlsx").write_text("photo,mm_per_px")

    with pytest.raises(InputError, match="not a readable XLSX"):
        read_table(tmp_path / "t.xlsx", NAMES)


@given(st.floats(0.001, 999), st.sampled_from([".", ","]))
def test_a_number_is_read_with_either_decimal_mark(number, mark):
    assert number_of(f"{number:.5f}".replace(".", mark), "m") == pytest.approx(number, abs=1e-5)


@given(text=st.text('17.png,;"\n\\/ e-0\0', max_size=30))
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    with contextlib.suppress(InputError):
        assert set(read(tmp_path_factory.getbasetemp(), f"photo,mm_per_px\n{text}").rows) <= set(NAMES)


@pytest.fixture
def site(tmp_path):
    for name in "0001.jpg", "deck/0001.jpg", "pier/0001.jpg", "pier/0002.jpg", "pier/deck/0003.jpg":
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / name).touch()
    return tmp_path / "site"


@pytest.mark.parametrize("table_at", ["site/t.csv", "t.csv"])
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("deck/0001.jpg,1\npier/0001.jpg,2\n0001.jpg,3", {"0001.jpg": 2}),
        ("deck/0001.jpg,1\npier/0002,2", {"0002.jpg": 2}),
        ("deck/0001.jpg,1", {}),
        ("deck,1\npier,2\n0002.jpg,3", {"0001.jpg": 2, "0002.jpg": 3, "deck/0003.jpg": 2}),
        ("deck,1\npier/0001.jpg,2", {"0001.jpg": 2}),
        ("*,1\nPier\\Deck\\,2", {"0001.jpg": 1, "0002.jpg": 1, "deck/0003.jpg": 2}),
        ("{site}/deck/0001.jpg,1\n{site}/pier/0002.jpg,2", {"0002.jpg": 2}),
        ("D:\\May\\deck\\0001.jpg,1\nD:\\May\\pier\\0002.jpg,2", {"0002.jpg": 2}),
        ("D:\\card\\0001.jpg,1\nD:\\card\\deck\\0003.jpg,2", {"0001.jpg": 1, "deck/0003.jpg": 2}),
        ("0001.jpg,1\n0002.jpg,2\ndeck,3", {"0001.jpg": 1, "0002.jpg": 2, "deck/0003.jpg": 3}),
    ],
)
def test_a_table_of_the_whole_site_serves_one_of_its_folders(site, table_at, rows, expected):
    (path := site.parent / table_at).write_text(f"photo,mm_per_px\n{rows.format(site=site)}\n")
    sources = {file.relative_to(site / "pier").as_posix(): file for file in (site / "pier").rglob("*.jpg")}

    assert {name: row.scale.mm_per_px for name, row in read_table(path, sources).rows.items()} == expected


def test_a_name_alone_means_the_inspected_photo_and_not_its_namesake_in_a_folder_above(site):
    (site / "0003.jpg").touch()
    (site / "pier/t.csv").write_text("photo,mm_per_px\n0003.jpg,1\n")

    table = read_table(site / "pier/t.csv", {"deck/0003.jpg": site / "pier/deck/0003.jpg"})

    assert list(table.rows) == ["deck/0003.jpg"]


@pytest.mark.parametrize("row", ["abutment/0001.jpg", "D:\\May\\abutment\\0001.jpg", "north/pier/0001.jpg"])
def test_a_row_of_another_folder_is_never_taken_for_a_photo_of_the_same_name(site, row):
    (site / "t.csv").write_text(f"photo,mm_per_px\n{row},1\n")

    with pytest.raises(InputError, match="no row names any"):
        read_table(site / "t.csv", {"0001.jpg": site / "pier/0001.jpg"})


def test_a_merged_cell_stands_for_all_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:C1", "Photo list")
        for column, heading in zip("ABC", ["photo", "mm_per_px", "element"], strict=True):
            sheet.merge_range(f"{column}2:{column}3", heading)
        sheet.write_column("A4", NAMES[:3])
        sheet.merge_range("B4:B5", 0.25)
        sheet.merge_range("C4:C6", "P1")

    rows = read_table(tmp_path / "t.xlsx", NAMES).rows

    assert [(row.scale.mm_per_px, row.element) for row in rows.values()] == [(0.25, "P1"), (0.25, "P1"), (None, "P1")]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "gbk"])
def test_other_encodings_read_unless_a_used_cell_is_lost(tmp_path, encoding):
    text = "photo\tmm_per_px\tPrüfer\r\n17.png\t1,250\tMüller\r\npier 1/a.jpg\t0,5\t\r\n"
    (path := tmp_path / "t.txt").write_bytes(text.encode(encoding))
    assert read_table(path, NAMES).rows["17.png"].scale.mm_per_px == 1.25

    path.write_bytes(f"{text}Brücke.jpg\t2\t\r\n".encode(encoding))
    if encoding == "utf-16":
        assert read_table(path, NAMES).rows[NAMES[1]].scale.mm_per_px == 2
    else:
        with pytest.raises(InputError, match=r"row 4: .*CSV UTF-8"):
            read_table(path, NAMES)


def test_a_formula_without_a_value_is_not_taken_for_an_empty_cell(tmp_path):
    book = openpyxl.Workbook()
    for row in ["photo", "mm_per_px", "unused"], ["pier 1/a.jpg", 1, "=1/4"], ["17.png", "=1/8"]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")

    with pytest.raises(InputError, match="row 3: a formula has no value"):
        read_table(tmp_path / "t.xlsx", NAMES)

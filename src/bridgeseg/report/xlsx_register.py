"""The workbook's sheet of defects, worst first and with thumbnails."""

import io
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from bridgeseg.errors import InputError
from bridgeseg.report.columns import REGISTER, Column, RegisterEntry, columns_of
from bridgeseg.report.contents import Report
from bridgeseg.report.fonts import font_bytes, needs_font, one_line
from bridgeseg.report.pictures import halved
from bridgeseg.report.summary import Summary
from bridgeseg.report.xlsx_book import Book

NAME = "Register"
MAX_ROWS = 1_048_575  # What a sheet holds below its heading.
MAX_THUMBNAILS = 2000  # A spreadsheet program lays out every picture on opening, and crawls beyond this.
_CAPTIONED_PX, _CAPTION_PX, _CAPTION_MARGIN_PX = (192, 144), 16, 3
_PLACE = ("defect_id", "element", "class", "state", "along", "clock")
_SIZES = ("max_width", "width", "total_length", "total_area")
_SIZES_IN_PIXELS = ("max_width_px", "width_px", "length_px", "area_px")
_PRINTED = ("photos", "photo", "status", "critical", "action", "priority", "note")
_THEN = ("suggested_state", "decided_by", "reason", "rule", "grade_note", "above_reference", "check_on_site")


def register_columns(summary: Summary) -> list[Column]:
    """List the sheet's columns, after that of the pictures: what a client reads, then all those of register.csv."""
    every = {column.key: column for column in columns_of(REGISTER, bool(summary.report.unrolled))}
    every |= {
        f"total_{key}": replace(every[key], key=f"total_{key}", kind=f"total {key}") for key in ("length", "area")
    }
    every["repair"] = Column("repair", "Counted under Repairs as", "text", _repair_of(summary))
    sizes = _SIZES if any(summary.sources) or not summary.photos else _SIZES_IN_PIXELS
    return [every[key] for key in dict.fromkeys((*_PLACE, *sizes, *_PRINTED, *_THEN, *every)) if key in every]


def _repair_of(summary: Summary) -> Callable[[RegisterEntry], str | None]:
    cracks = {crack.id for crack in summary.takeoff.cracks}
    return lambda entry: "crack" if entry.id in cracks else None


def register(book: Book) -> None:
    entries, columns = book.summary.entries, register_columns(book.summary)
    if len(entries) > MAX_ROWS:
        raise InputError(f"A sheet holds {MAX_ROWS:,} defects, and this inspection has more. Use --format csv.")
    sheet = book.sheet(NAME)
    sheet.write_string(0, 0, "Picture", book.head)
    for place, entry in enumerate(entries[:MAX_THUMBNAILS], 1):
        book.picture(sheet, place, 0, _thumbnail(book.report, entry), "Close-up")
    sheet.print_area(0, 0, len(entries), [column.key for column in columns].index(_PRINTED[-1]) + 1)
    book.listing(sheet, columns, entries, 1, MAX_THUMBNAILS)


def _thumbnail(report: Report, entry: RegisterEntry) -> Image.Image | None:
    if entry.sighting is None:
        return None
    image = halved(report.inspection.picture_path(entry.photo.name, entry.sighting.id))
    if image is None or not needs_font(entry.photo.name):
        return image
    # A workbook cannot carry a font, so a name that the reader's machine may not draw is also in the picture.
    name, font = one_line(entry.photo.name), _caption_font()
    while font.getlength(name) > _CAPTIONED_PX[0] - 2 * _CAPTION_MARGIN_PX:
        name = "…" + name[2:]
    framed = Image.new("RGB", _CAPTIONED_PX, "white")
    framed.paste(image, ((framed.width - image.width) // 2, 0))
    middle = framed.width / 2, framed.height - _CAPTION_MARGIN_PX - _CAPTION_PX / 2
    ImageDraw.Draw(framed).text(middle, name, "black", font, "mm")
    return framed


@cache
def _caption_font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(io.BytesIO(font_bytes()), _CAPTION_PX)

"""Text, tables and pictures flowing down PDF pages. Text is drawn as it is; no markup in it is ever parsed."""

import io
import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate, pairwise
from operator import add
from pathlib import Path

from PIL import Image
from reportlab import rl_config
from reportlab.lib.colors import Color, HexColor, white
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from bridgeseg.report.columns import STATE_COLOURS
from bridgeseg.report.fonts import font_bytes, spelled
from bridgeseg.report.pictures import jpeg

INK, SOFT, LINE, BAND = (HexColor(code) for code in ("#1c2530", "#586474", "#c9d0d8", "#eef1f4"))
MARGIN = 42.0
SIZE = 8.0
_LEADING = 1.3
_PAD = 3.0
_GUTTER = 6.0  # Between figures, which keep right, and the words after them.
_THUMBNAIL = (64.0, 48.0)
_MOST_LINES = 40  # Of one cell, so that a row always fits a page.
_WORDS = re.compile(r"[^ /]*[ /]*")


@cache
def _font() -> TTFont:
    font = TTFont("WenQuanYiMicroHei", io.BytesIO(font_bytes()))
    pdfmetrics.registerFont(font)
    return font


def _legible(text: str) -> str:
    return spelled(text, _font().face.charToGlyph)


def measure(text: str, size: float = SIZE) -> float:
    return _font().stringWidth(_legible(text), size)


def wrapped(text: str, width: float, size: float = SIZE) -> list[str]:
    """Break text at spaces and slashes, and inside a word that is too long for a line."""
    text = _legible(text)
    if len(text) * size <= width or measure(text, size) <= width:
        return [text]
    lines = [""]
    for word in _WORDS.findall(text):
        for piece in word if measure(word.rstrip(), size) > width else [word]:
            if lines[-1] and measure(lines[-1] + piece.rstrip(), size) > width:
                lines.append("")
            lines[-1] += piece
    return [line.rstrip() for line in lines]


class Pages:
    """A PDF being written. `y` is the height, in points, at which the next thing begins."""

    def __init__(self, path: Path, title: str, size: tuple[float, float]) -> None:
        rl_config.useA85 = 0  # It would make every picture a quarter larger, and slowly.
        self.canvas = Canvas(str(path), size, pageCompression=1, initialFontName=_font().fontName, lang="en")
        self.canvas.setTitle(f"{title}: inspection report")
        self.canvas.setCreator("bridgeseg")
        self.width, self._top = size[0] - 2 * MARGIN, size[1] - MARGIN
        self.y = self._top
        self._title = title
        self.subject = ""  # Named at the top of each page that it runs on to.

    def turn(self) -> None:
        """Begin a new page, unless this one is still empty."""
        if self.y == self._top:
            return
        self.put(wrapped(self._title, self.width - 90, 7)[0], MARGIN, 24, 7, SOFT)
        self.put(f"Page {self.canvas.getPageNumber()} of ", MARGIN + self.width - 16, 24, 7, SOFT, right=True)
        self.canvas.doForm("total")
        self.canvas.showPage()
        self.y = self._top

    def close(self) -> None:
        self.turn()
        last = self.canvas.getPageNumber() - 1
        self.canvas.beginForm("total")
        self.put(str(last), MARGIN + self.width - 16, 24, 7, SOFT)
        self.canvas.endForm()
        self.canvas.save()

    def need(self, height: float) -> bool:
        """Turn the page if `height` does not fit on it, and tell whether that happened."""
        if full := self.y - height < MARGIN:
            self.turn()
            if self.subject:
                self.put(wrapped(f"Continued: {self.subject}", self.width)[0], MARGIN, self.y + 6, colour=SOFT)
        return full

    def put(self, text: str, x: float, y: float, size: float = SIZE, colour: Color = INK, right: bool = False) -> None:
        """Draw one line at a place of its own."""
        self.canvas.setFont(_font().fontName, size)
        self.canvas.setFillColor(colour)
        (self.canvas.drawRightString if right else self.canvas.drawString)(x, y, _legible(text))

    def box(self, x: float, y: float, width: float, height: float, colour: Color) -> None:
        self.canvas.setFillColor(colour)
        self.canvas.rect(x, y, width, height, stroke=0, fill=1)

    def picture(self, image: Image.Image, x: float, y: float, width: float, height: float, fit: bool = True) -> None:
        self.canvas.drawImage(ImageReader(jpeg(image)), x, y, width, height, preserveAspectRatio=fit)

    def paragraph(self, text: str, size: float = SIZE, colour: Color = INK, indent: float = 0) -> None:
        for line in wrapped(text, self.width - indent, size):
            self.need(size * _LEADING)
            self.y -= size * _LEADING
            self.put(line, MARGIN + indent, self.y + 0.3 * size, size, colour)

    def heading(self, text: str, note: str = "", level: int = 0, room: float = 90) -> None:
        """Draw a heading with a bookmark, on the next page unless `room` is left on this one."""
        self.subject = ""
        self.need(room)
        self.subject = text
        self.y -= 0 if self.y == self._top else 14
        key = f"{self.canvas.getPageNumber()} {self.y}"
        self.canvas.bookmarkHorizontalAbsolute(key, self.y)
        self.canvas.addOutlineEntry(text, key, level)
        self.paragraph(text, 12)
        if note:
            self.paragraph(note, 7.5, SOFT)
        self.y -= 3

    def facts(self, pairs: Sequence[tuple[str, str]], indent: float = 70) -> None:
        for name, text in pairs:
            self.need(SIZE * _LEADING)
            self.put(name, MARGIN, self.y - SIZE, colour=SOFT)
            self.paragraph(text, indent=indent)
            self.y -= 1

    def table(
        self,
        heads: Sequence[tuple[str, str]],
        rows: Sequence[Sequence[str]],
        thumbnail: Callable[[int], Image.Image | None] | None = None,
    ) -> None:
        """Draw rows under (heading, "text" | "number" | "state"); `thumbnail` gives the picture of row n, if any."""
        indent = _THUMBNAIL[0] + _PAD if thumbnail else 0
        kinds = [kind for _, kind in heads]
        gutters = [_GUTTER * (before == "number" != kind) for before, kind in pairwise(["", *kinds])]
        widths = _column_widths(heads, rows, self.width - indent - sum(gutters))
        lefts = list(accumulate(map(add, gutters, [MARGIN + indent, *widths])))
        columns = list(zip(kinds, lefts, widths, strict=True))
        head, head_height = _broken([name for name, _ in heads], widths)
        for place, row in enumerate(rows):
            image = thumbnail(place) if thumbnail else None
            cells, height = _broken(row, widths)
            height = max(height, _THUMBNAIL[1] + _PAD) if image else height
            if self.need(height + (0 if place else head_height)) or place == 0:
                self.box(MARGIN, self.y - head_height, self.width, head_height, BAND)
                self._row(head, columns, head_height, SOFT)
            if image:
                self.picture(image, MARGIN, self.y - _THUMBNAIL[1] - _PAD / 2, *_THUMBNAIL)
            self._row(cells, columns, height, INK)
            self.box(MARGIN, self.y, self.width, 0.4, LINE)
        self.y -= 6

    def _row(self, cells: list[list[str]], columns: list[tuple[str, float, float]], height: float, ink: Color) -> None:
        base = self.y - _PAD - SIZE + 0.5
        for lines, (kind, x, width) in zip(cells, columns, strict=True):
            colour = ink
            if kind == "state" and (fill := STATE_COLOURS.get(lines[0][-3:])):
                self.box(x + 1, base - 2.5, measure(lines[0]) + 4, SIZE + 3, HexColor(fill))
                colour = white if lines[0].endswith("CS3") else INK
            for place, line in enumerate(filter(None, lines)):
                at = x + width - _PAD if kind == "number" else x + _PAD
                self.put(line, at, base - place * SIZE * _LEADING, colour=colour, right=kind == "number")
        self.y -= height


def _broken(texts: Sequence[str], widths: list[float]) -> tuple[list[list[str]], float]:
    """Return each cell's lines, and the height of the row."""
    cells = [wrapped(text, width - 2 * _PAD + 0.1) for text, width in zip(texts, widths, strict=True)]
    cells = [lines if len(lines) <= _MOST_LINES else [*lines[:_MOST_LINES], "…"] for lines in cells]
    return cells, max(map(len, cells)) * SIZE * _LEADING + 2 * _PAD


def _column_widths(heads: Sequence[tuple[str, str]], rows: Sequence[Sequence[str]], room: float) -> list[float]:
    """Give each column what its content needs. Where that is too much, the widest ones wrap."""
    widths = [
        max(map(measure, {*name.split(), *(row[place] for row in rows)})) + 2 * _PAD
        for place, (name, _) in enumerate(heads)
    ]
    for done, place in enumerate(sorted(range(len(widths)), key=widths.__getitem__)):
        widths[place] = min(widths[place], room / (len(widths) - done))
        room -= widths[place]
    return [width + room / len(widths) for width in widths]

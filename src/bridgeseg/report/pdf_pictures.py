"""Photos and colour keys as Platypus flowables. A picture is read only when its page is drawn."""

import math
from collections.abc import Sequence
from pathlib import Path
from uuid import uuid4

from reportlab.lib.colors import Color, black, white
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, Paragraph

from bridgeseg.classes import Colour
from bridgeseg.report.contents import Report
from bridgeseg.report.maps import Rectangle, scale_bar
from bridgeseg.report.pdf_text import BAND, INK, SOFT, font, legible, measure, note
from bridgeseg.report.pictures import jpeg, reduced

_PX_PER_POINT = 2.4  # 173 to the inch.
TAG_SIZE = 6.5
PALE = Color(1, 1, 1, alpha=0.85)


def colour_key(entries: Sequence[tuple[str, Colour]]) -> Paragraph:
    """Return a line of coloured squares, each with its name."""
    style = ParagraphStyle("key", note("").style, leading=13)
    parts = (
        f'<font size="12" color="#{bytes(colour).hex()}">■</font>&nbsp;{note(name).text.replace(" ", "&nbsp;")}'
        for name, colour in entries
    )
    return Paragraph(" &nbsp; ".join(parts), style)


class PdfPicture(Flowable):
    """A stored picture in a 4:3 frame that is `span_mm` wide on the surface, with a scale bar if that is known."""

    def __init__(self, report: Report, path: Path, width: float, span_mm: float | None, roughly: bool = False) -> None:
        super().__init__()
        self.width, self.height = width, 0.75 * width
        self._report, self._path, self._span_mm, self._roughly = report, path, span_mm, roughly

    def draw(self) -> None:
        draw_box(self.canv, 0, 0, self.width, self.height, BAND)
        if not draw_image(self.canv, self._report, self._path, (0, 0, self.width, self.height), fit=True):
            draw_tag(self.canv, "picture missing", 2, 2, SOFT, BAND)
        elif self._span_mm:
            draw_scale_bar(self.canv, self._report, self._span_mm / self.width, self.width, self._roughly)


def draw_image(canvas: Canvas, report: Report, path: Path, place: Rectangle, fit: bool) -> bool:
    image = reduced(path, (math.ceil(place[2] * _PX_PER_POINT), math.ceil(place[3] * _PX_PER_POINT)))
    if image is not None:
        # By way of a file, whose JPEG ReportLab embeds without decoding it.
        (scratch := report.scratch / f"{uuid4().hex}.jpg").write_bytes(jpeg(image).getvalue())
        canvas.drawImage(str(scratch), *place, preserveAspectRatio=fit)
        scratch.unlink()
    return image is not None


def draw_box(canvas: Canvas, x: float, y: float, width: float, height: float, colour: Color) -> None:
    canvas.setFillColor(colour)
    canvas.rect(x, y, width, height, stroke=0, fill=1)
    canvas.setFillAlpha(1)


def draw_tag(canvas: Canvas, text: str, x: float, y: float, ink: Color, fill: Color) -> None:
    draw_box(canvas, x, y, measure(text, TAG_SIZE) + 4, 8, fill)
    canvas.setFillColor(ink)
    canvas.setFont(font().fontName, TAG_SIZE)
    canvas.drawString(x + 2, y + 1.8, legible(text))


def draw_scale_bar(canvas: Canvas, report: Report, mm_per_point: float, width: float, roughly: bool) -> None:
    mm, text = scale_bar(min(0.3 * width, 110) * mm_per_point, report.units)
    draw_tag(canvas, f"about {text}" if roughly else text, 2, 5.5, INK, PALE)
    draw_box(canvas, 1.5, 1.5, mm / mm_per_point + 1, 3.4, black)
    draw_box(canvas, 2, 2, mm / mm_per_point, 2.4, white)

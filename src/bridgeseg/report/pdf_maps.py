"""Maps as Platypus flowables, with their defects drawn as vectors."""

from collections.abc import Sequence

from reportlab.lib.colors import Color, HexColor, white
from reportlab.pdfgen.canvas import FILL_NON_ZERO, Canvas
from reportlab.platypus import Flowable

from bridgeseg.classes import Colour, colour_of
from bridgeseg.records import Floats
from bridgeseg.report.contents import Report
from bridgeseg.report.labels import Labeller
from bridgeseg.report.maps import UNCERTAIN, Map, Rectangle
from bridgeseg.report.pdf_pictures import PALE, TAG_SIZE, draw_box, draw_image, draw_scale_bar, draw_tag
from bridgeseg.report.pdf_text import BAND, INK, SOFT, WIDTH, font, measure
from bridgeseg.report.schematic import Schematic

_TAG_HEIGHT = 10.0
_HATCH_POINTS = 4
_AMBER = HexColor("#f0a500")


class MapPiece(Flowable):
    """A map, or the `box` of a long one, with its defects, labels and scale bar."""

    def __init__(self, report: Report, drawn: Map, box: Rectangle, tallest: float) -> None:
        super().__init__()
        self._report, self._map, self._box = report, drawn, box
        self._zoom = min(WIDTH / (box[2] - box[0]), tallest / (box[3] - box[1]))
        self.width, self.height = (box[2] - box[0]) * self._zoom, (box[3] - box[1]) * self._zoom
        self.spaceAfter = 4

    def draw(self) -> None:
        canvas, drawn = self.canv, self._map
        self._clip(self._box)
        draw_box(canvas, 0, 0, self.width, self.height, BAND)
        for tile in filter(lambda tile: self._meets(tile.shown), drawn.tiles):
            canvas.saveState()
            self._clip(tile.shown)
            draw_image(canvas, self._report, tile.path, self._on_page(tile.box), fit=False)
            canvas.restoreState()
        _draw_gaps(canvas, [(gap.kind, self._on_page(gap.box)) for gap in drawn.gaps if self._meets(gap.box)], self)
        labeller = Labeller(_TAG_HEIGHT, self.width, self.height)
        self._readings(labeller)
        if drawn.mm_per_px:
            draw_scale_bar(canvas, self._report, drawn.mm_per_px / self._zoom, self.width, not drawn.true_to_scale)
            labeller.reserve(0, self.height - 2 * _TAG_HEIGHT, min(0.3 * self.width, 120), 2 * _TAG_HEIGHT)
        self._marks(labeller)

    def _clip(self, box: Rectangle) -> None:
        border = self.canv.beginPath()
        border.rect(*self._on_page(box))
        self.canv.clipPath(border, stroke=0)

    def _meets(self, box: Sequence[float]) -> bool:
        return box[0] < self._box[2] and self._box[0] < box[2]

    def _from_top(self, points: Floats) -> Floats:
        return (points - self._box[:2]) * self._zoom

    def _on_page(self, box: Rectangle) -> Rectangle:
        """Return (x, y, width, height) in points, with y upwards."""
        left, top, right, bottom = ((value - self._box[place % 2]) * self._zoom for place, value in enumerate(box))
        return left, self.height - bottom, right - left, bottom - top

    def _label(self, labeller: Labeller, text: str, x: float, y: float, ink: Color, fill: Color) -> None:
        """Draw a tag near (x, y), which is measured from the top, with a leader to it."""
        width = measure(text, TAG_SIZE) + 4
        if corner := labeller.place(x, y, width):
            left, middle = corner[0], self.height - corner[1] - _TAG_HEIGHT / 2
            self.canv.setStrokeColor(white)
            self.canv.setLineWidth(0.5)
            self.canv.line(x, self.height - y, min(max(x, left), left + width), middle)
            draw_tag(self.canv, text, left, middle - 4, ink, fill)

    def _readings(self, labeller: Labeller) -> None:
        for at, text in self._map.across:
            if self._box[0] <= at < self._box[2]:
                draw_box(self.canv, x := (at - self._box[0]) * self._zoom, self.height - 14, 0.6, 14, white)
                draw_tag(self.canv, text, x, self.height - 8, INK, PALE)
                labeller.reserve(x, 0, measure(text, TAG_SIZE) + 4, 8)
        for at, text in self._map.down[1:-1]:
            draw_tag(self.canv, text, 0, self.height - at * self._zoom - 4, INK, PALE)
            labeller.reserve(0, at * self._zoom - 4, _TAG_HEIGHT, 8)

    def _marks(self, labeller: Labeller) -> None:
        self.canv.setLineJoin(1)
        self.canv.setLineCap(1)
        self._changes()
        shapes = [
            (self._from_top(points), colour, closed)
            for mark in self._map.marks
            for points, colour, closed in (
                *((ring, colour_of(mark.entry.defect.label), True) for ring in mark.rings),
                *((line, colour, False) for line, colour in mark.lines),
            )
            if self._meets((points[:, 0].min(), 0, points[:, 0].max()))
        ]
        paths = [self._path(points, closed) for points, _, closed in shapes]
        for casing in (True, False):
            for path, (_, colour, closed) in zip(paths, shapes, strict=True):
                self.canv.setStrokeColor(INK if casing else _colour(colour))
                self.canv.setLineWidth((0.8 if closed else 1.2) + 0.6 * casing)
                self.canv.drawPath(path)
        labeller.avoid(points for points, _, _ in shapes)
        for _, text, anchor in self._map.labels():
            x, y = ((value - start) * self._zoom for value, start in zip(anchor, self._box, strict=False))
            if 0 <= x <= self.width:
                self._label(labeller, text, x, y, white, INK)

    def _changes(self) -> None:
        self.canv.saveState()
        self.canv.setLineWidth(7)
        for change in self._map.changes:
            self.canv.setStrokeColor(_colour(change.colour, 0.5))
            for line in change.lines:
                self.canv.drawPath(self._path(self._from_top(line), closed=False))
        self.canv.restoreState()

    def _path(self, points: Floats, closed: bool) -> object:
        path = self.canv.beginPath()
        for place, (x, y) in enumerate(points.round(1).tolist()):
            (path.lineTo if place else path.moveTo)(x, self.height - y)
        if closed:
            path.close()
        return path


class Overview(Flowable):
    """One row of a long member's schematic."""

    def __init__(self, schematic: Schematic, row: int) -> None:
        super().__init__()
        self._schematic, self._zoom = schematic, WIDTH / schematic.width
        self._box = schematic.rows[row][0]
        self._top, self._bottom = self._box[1] - schematic.rows[0][0][1] + 8, self._box[3] + 8
        self.width, self.height = WIDTH, (self._bottom - self._top) * self._zoom

    def draw(self) -> None:
        canvas, sheet = self.canv, self._schematic
        draw_box(canvas, *self._on_page(self._box), BAND)
        _draw_gaps(canvas, [(kind, self._on_page(box)) for kind, box in sheet.gaps if self._holds(box[1])], self)
        for x, y in filter(lambda foot: self._holds(foot[1]), sheet.ticks):
            draw_box(canvas, *self._on_page((x, y - 6, x + 1, y)), SOFT)
        canvas.setFont(font().fontName, TAG_SIZE)
        for x, y, text in filter(lambda text: self._holds(text[1]), sheet.texts):
            canvas.drawString(*self._on_page((x, y, x, y))[:2], text)
        canvas.setLineWidth(0.3)
        for x, y, colour, _ in filter(lambda dot: self._holds(dot[1]), sheet.dots):
            canvas.setFillColor(_colour(colour))
            canvas.circle(*self._on_page((x, y, x, y))[:2], 2, fill=1)

    def _holds(self, y: float) -> bool:
        return self._top <= y < self._bottom

    def _on_page(self, box: Rectangle) -> Rectangle:
        left, top, right, bottom = (value * self._zoom for value in box)
        return left, self._bottom * self._zoom - bottom, right - left, bottom - top


def _draw_gaps(canvas: Canvas, gaps: list[tuple[str, Rectangle]], within: Flowable) -> None:
    """Hatch unseen ground, and rule an amber line over what is uncertain. Each gap is (x, y, width, height)."""
    unseen = canvas.beginPath()
    for kind, (x, y, width, height) in gaps:
        if kind == UNCERTAIN:
            draw_box(canvas, x, y + height - 3, width, 3, _AMBER)
        else:
            unseen.rect(x, y, width, height)
    if any(kind != UNCERTAIN for kind, _ in gaps):
        canvas.saveState()
        canvas.clipPath(unseen, stroke=0, fillMode=FILL_NON_ZERO)
        draw_box(canvas, 0, 0, within.width, within.height, Color(1, 1, 1, alpha=0.5))
        canvas.setStrokeColor(SOFT)
        canvas.setLineWidth(0.5)
        starts = range(-round(within.height), round(within.width), _HATCH_POINTS)
        canvas.lines([(x, 0, x + within.height, within.height) for x in starts])
        canvas.restoreState()


def _colour(colour: Colour, alpha: float = 1) -> Color:
    return Color(*(value / 255 for value in colour), alpha=alpha)

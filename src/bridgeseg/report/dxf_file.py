"""drawing.dxf: a sheet for each surface, at full size in millimetres, with its labels and a title block."""

import math
import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ezdxf import zoom
from ezdxf.layouts import Layout

from bridgeseg.classes import Colour
from bridgeseg.files import replacing
from bridgeseg.records import Floats
from bridgeseg.report import basis
from bridgeseg.report.columns import state_of
from bridgeseg.report.contents import Report, is_lone
from bridgeseg.report.describing import sizes_of
from bridgeseg.report.dxf_document import DxfDocument, text_width
from bridgeseg.report.labels import Labeller
from bridgeseg.report.maps import UNCERTAIN, Map, MapMark, Rectangle, in_one_colour, legend, scale_bar, surface_map
from bridgeseg.report.summary import Summary
from bridgeseg.report.words import some_of

PIXEL_LAYOUT = "No scale (pixels)"
MAX_TABS = 250  # AutoCAD opens no more than 255 layouts.
_LETTERS = {"length": "L", "max width": "Wmax", "median": "W", "area": "A", "diameter": "D"}
_KEY = "L is the length, W the median width, Wmax the largest, A the area, D the diameter."
_LINES_ACROSS = 110  # A surface's longer side is this many heights of text.
_SIDE, _LEADING = 10.0, 2.2  # The room for labels round a surface, and between lines, in heights of text.
_A3 = (420, 297)


def write(report: Report, path: Path) -> None:
    """Write the drawing. Sheets without a scale stay out of the model space, which is in millimetres."""
    summary, document = Summary(report, report.listings()), DxfDocument()
    surfaces = [seen.surface for seen in summary.surfaces if seen.defects or not is_lone(seen.surface)]
    count = len(surfaces)
    sized, unsized = _Shelf(math.ceil(math.sqrt(count))), _Shelf(math.ceil(math.sqrt(count)))
    facts = [f"{name}: {text}" for name, text in basis.identity(summary) if name != basis.COVERAGE]
    for number, surface in enumerate(surfaces, 1):
        report.progress(number, count)
        drawn = surface_map(report, in_one_colour(report.listing(surface, shapes=True, stretches=False)))
        names = [report.title, ", ".join(filter(None, (drawn.title, surface.element))), f"Sheet {number} of {count}"]
        layouts, shelf = document.dxf.layouts, sized if drawn.mm_per_px else unsized
        if not (drawn.mm_per_px or unsized.count):
            layouts.new(PIXEL_LAYOUT)
        layout = document.dxf.modelspace() if drawn.mm_per_px else layouts.get(PIXEL_LAYOUT)
        border = _DrawingSheet(report, document, layout, drawn, shelf).draw([*names, *["DRAFT"] * summary.draft], facts)
        if drawn.mm_per_px and sized.count <= MAX_TABS:
            _add_tab(document, drawn.name, border)
    _add_notes(summary, document, sized, unsized)
    if len(document.dxf.layouts) > 2:  # A new document has an empty tab beside its model space.
        document.dxf.layouts.delete("Layout1")
    with replacing(path) as scratch:
        document.save(scratch)


@dataclass
class _Shelf:
    """Hands out room for sheets, left to right and then downwards."""

    per_row: int
    count: int = 0
    left: float = 0.0
    right: float = 0.0
    top: float = 0.0
    bottom: float = 0.0
    _next: tuple[float, float] = (0.0, 0.0)

    def origin(self, drawn: Map, side: float) -> tuple[float, float]:
        """Return where a surface's top left corner goes, with `side` of room to its left and above it."""
        if not self.count:
            self.left, self.top = drawn.start_mm - side, side
            return drawn.start_mm, 0.0
        x, y = self._next if self.count % self.per_row else (self.left, self.bottom - side)
        return x + side, y - side

    def taken(self, border: Rectangle, gap: float) -> None:
        self.count, self.right, self.bottom = self.count + 1, max(self.right, border[2]), min(self.bottom, border[3])
        self._next = border[2] + gap, border[1]


class _DrawingSheet:
    """One surface being drawn. Its own points are in mm, or pixels, from the surface's top left corner, y downwards."""

    def __init__(self, report: Report, document: DxfDocument, layout: Layout, drawn: Map, shelf: _Shelf) -> None:
        self._report, self._document, self._layout, self._map, self._shelf = report, document, layout, drawn, shelf
        self._step = drawn.mm_per_px or 1.0
        self._width, self._height = drawn.width * self._step, drawn.height * self._step
        self._size = max(drawn.pieces()[0][2] * self._step, self._height) / _LINES_ACROSS
        self._side = _SIDE * self._size
        self._right = max(self._width, _LINES_ACROSS * self._size) + self._side
        self._origin = shelf.origin(drawn, self._side)

    def draw(self, names: list[str], facts: list[str]) -> Rectangle:
        """Draw the sheet, and return its border in the drawing."""
        self._rectangle((0, 0, self._width, self._height), "FRAMES")
        # The labeller's sheet begins at the border.
        labeller = Labeller(_LEADING * self._size, self._right + self._side)
        frame = (0, 0), (self._width, 0), (self._width, self._height), (0, self._height), (0, 0)
        labeller.avoid([np.array(frame) + self._side])
        self._readings(labeller)
        for mark in self._map.marks:
            self._shapes(mark, labeller)
        self._labels(labeller)
        top = max(self._height + self._side, labeller.bottom - self._side + self._size)
        bottom = self._title_block(top, names, facts)
        self._rectangle((-self._side, -self._side, self._right, bottom), "TITLE_BLOCK")
        corners = self._placed(np.array([(-self._side, -self._side), (self._right, bottom)]))
        left, top, right, bottom = corners.ravel().tolist()
        self._shelf.taken((left, top, right, bottom), self._side)
        return left, top, right, bottom

    def _placed(self, points: Floats) -> Floats:
        return points * (1, -1) + self._origin

    def _line(self, points: object, layer: str, closed: bool = False, colour: Colour | None = None) -> None:
        self._document.line(self._layout, self._placed(np.array(points, float)), layer, closed, colour)

    def _rectangle(self, box: Rectangle, layer: str) -> None:
        left, top, right, bottom = box
        self._line([(left, top), (right, top), (right, bottom), (left, bottom)], layer, closed=True)

    def _text(self, text: str, x: float, baseline: float, layer: str, larger: float = 1) -> None:
        at = self._origin[0] + x, self._origin[1] - baseline
        self._document.text(self._layout, text, at, larger * self._size, layer)

    def _readings(self, labeller: Labeller) -> None:
        size, step = self._size, self._step
        for at, text in self._map.across:
            self._line([(at * step, 0), (at * step, -2 * size)], "FRAMES")
            self._text(text, at * step + size / 2, -size, "FRAMES")
            labeller.reserve(self._side + at * step, self._side - 2 * size, text_width(text, size) + size, size)
        for at, text in self._map.down:
            self._text(text, -3 * size, at * step + size / 2, "FRAMES")
            labeller.reserve(self._side - 3 * size, self._side + at * step - size / 2, 3 * size, size)
        unseen = []
        for gap in self._map.gaps:
            left, top, right, bottom = (value * step for value in gap.box)
            self._rectangle((left, top, right, bottom), "POSITION_UNCERTAIN" if gap.kind == UNCERTAIN else "NOT_SEEN")
            corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
            unseen += [] if gap.kind == UNCERTAIN else [self._placed(corners)]
        self._document.hatch(self._layout, unseen, size, "NOT_SEEN")

    def _shapes(self, mark: MapMark, labeller: Labeller) -> None:
        layer = self._document.layer(mark.entry.defect.label)
        for ring in mark.rings:
            self._line(ring * self._step, layer, closed=True)
        for line, colour in mark.lines:
            self._line(line * self._step, layer, colour=colour)
        labeller.avoid(points * self._step + self._side for points in (*mark.rings, *(one for one, _ in mark.lines)))

    def _labels(self, labeller: Labeller) -> None:
        for change in self._map.changes:
            labeller.avoid(line * self._step + self._side for line in change.lines)
            for line in change.lines:
                self._line(line * self._step, "CHANGES", colour=change.colour)
        entries = {mark.entry.id: mark.entry for mark in self._map.marks}
        for id, text, (x, y) in self._map.labels():
            layer = "CHANGES"
            if entry := entries.get(id):
                sizes = (
                    f"{_LETTERS[name]}={size}" for name, size in sizes_of(entry.defect, self._report.units).items()
                )
                state = state_of(entry) + " decided" * bool(entry.physical.assessment.state)
                text += f" {', '.join(filter(None, (*sizes, state)))}"
                layer = f"{self._document.layer(entry.defect.label)}_labels"
            self._callout(text, x * self._step, y * self._step, layer, labeller)

    def _callout(self, text: str, x: float, y: float, layer: str, labeller: Labeller) -> None:
        width = text_width(text, self._size)
        corner = labeller.place(x + self._side, y + self._side, width)
        assert corner is not None  # A sheet grows downwards for as long as it must.
        left, baseline = corner[0] - self._side + 0.3 * self._size, corner[1] - self._side + 1.5 * self._size
        self._text(text, left, baseline, layer)
        under = baseline + 0.4 * self._size
        right = left + 0.8 * width
        self._line([(x, y), (min(max(x, left), right), under), (left, under), (right, under)], layer)

    def _title_block(self, top: float, names: list[str], facts: list[str]) -> float:
        """Draw three cells below the surface: its names, the inspection's facts, and its key. Return their foot."""
        size, left = self._size, -self._side
        cell = (_LINES_ACROSS + 2 * _SIDE) * size / 3
        sizing = "Full size in millimetres." if self._map.mm_per_px else "In pixels: there is no scale."
        key = self._key(left + 2 * cell + size, top)
        foot = (
            max(
                self._lines(names, left + size, top, cell, 1.4),
                self._lines([*facts, *self._map.about, sizing], left + cell + size, top, cell),
                self._lines([_KEY], left + 2 * cell + size, key, cell),
            )
            + 1.5 * size
        )
        self._line([(left, top), (self._right, top)], "TITLE_BLOCK")
        for place in (1, 2):
            self._line([(left + place * cell, top), (left + place * cell, foot)], "TITLE_BLOCK")
        return foot

    def _lines(self, texts: list[str], x: float, y: float, room: float, larger: float = 0.8) -> float:
        for text in texts:
            letters = int((room - 2 * self._size) * len(text) / text_width(text, larger * self._size))
            for line in textwrap.wrap(text, letters, break_on_hyphens=False):
                y += _LEADING * larger * self._size
                self._text(line, x, y, "TITLE_BLOCK", larger)
        return y

    def _key(self, x: float, y: float) -> float:
        size = self._size
        if self._map.mm_per_px:
            y += _LEADING * size
            length, text = scale_bar(25 * size, self._report.units)
            self._rectangle((x, y - 0.8 * size, x + length, y), "TITLE_BLOCK")
            self._text(text, x + length + size, y, "TITLE_BLOCK", 0.8)
        for name, colour in legend(self._map, self._report.units):
            y += _LEADING * 0.8 * size
            self._line([(x, y - 0.4 * size), (x + 4 * size, y - 0.4 * size)], "TITLE_BLOCK", colour=colour)
            self._text(name, x + 5 * size, y, "TITLE_BLOCK", 0.8)
        return y


def _add_tab(document: DxfDocument, name: str, border: Rectangle) -> None:
    """Add a layout that prints one sheet on A3."""
    left, top, right, bottom = border
    paper = _A3 if right - left > top - bottom else _A3[::-1]
    tab = document.dxf.layouts.new(name)
    tab.page_setup(paper, margins=(10, 10, 10, 10), units="mm")
    per_mm = 1.01 * max((right - left) / (paper[0] - 20), (top - bottom) / (paper[1] - 20))
    size = 1.01 * (right - left) / per_mm, 1.01 * (top - bottom) / per_mm
    middle = (paper[0] - 20) / 2, (paper[1] - 20) / 2
    tab.add_viewport(middle, size, ((left + right) / 2, (top + bottom) / 2), size[1] * per_mm)


def _add_notes(summary: Summary, document: DxfDocument, sized: _Shelf, unsized: _Shelf) -> None:
    """Write what holds for the whole inspection above the sheets."""
    report, width = summary.report, max(sized.right - sized.left, 0) or 1000
    lines = [f"{report.title}: damage drawing", basis.draft_note(summary), basis.overview(summary), basis.CAUTION]
    if critical := [entry.id for entry in summary.assessed if entry.physical.assessment.critical]:
        lines.insert(1, f"Critical findings: {some_of(critical, 30)}.")
    if summary.unlinked:
        lines.append(f"Not linked: {some_of([one.placements[0].photo for one in summary.unlinked], 30)}.")
    if unsized.count:
        lines.append(f'Surfaces without a scale ({unsized.count:,}) are in pixels, in the layout "{PIXEL_LAYOUT}".')
        report.notify(lines[-1])
        zoom.window(
            document.dxf.layouts.get(PIXEL_LAYOUT), (unsized.left, unsized.bottom), (unsized.right, unsized.top)
        )
    lines += [f"Warning on {row.photo.name}: {', '.join(row.photo.warnings)}." for row in summary.warned]
    lines += [f"Not inspected: {line}" for line in report.failures()]
    lines = [part for line in lines for part in textwrap.wrap(line, 160, break_on_hyphens=False)]
    size, model = min(width, 3 * (sized.top - sized.bottom) or width) / 160, document.dxf.modelspace()
    for place, line in enumerate(reversed(lines), 1):
        document.text(model, line, (sized.left, sized.top + (place + 1) * _LEADING * size), size, "NOTES")
    zoom.window(model, (sized.left, sized.bottom), (sized.left + width, sized.top + (len(lines) + 3) * _LEADING * size))

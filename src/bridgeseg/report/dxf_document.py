"""A DXF document whose layers and text are safe in any CAD program, whatever letters users' names hold."""

import io
import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from ezdxf.filemanagement import new
from ezdxf.layouts import Layout
from ezdxf.lldxf import const
from ezdxf.path import render_hatches

from bridgeseg.classes import Colour, colour_of
from bridgeseg.records import Floats
from bridgeseg.report.fonts import font_bytes, needs_font, one_line

# With CAD's colour numbers: 7 is black or white, 8 grey and 40 amber.
_LAYERS = dict.fromkeys(("FRAMES", "TITLE_BLOCK", "NOTES", "CHANGES", "NAME_OUTLINES"), 7)
_LAYERS |= {"NOT_SEEN": 8, "POSITION_UNCERTAIN": 40}
_CODE_PAGES = ("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "gbk", "cp932", "cp949")
_NOT_IN_LAYER_NAMES = re.compile(r'[<>/\\":;?*|,=`^%]')
_ANSI31_SPACING = 3.175  # Between the lines of CAD's plain hatching.
_DEFECT_LINEWEIGHT = 50  # Hundredths of a mm on paper.
_LETTER_WIDTH = 0.95  # Over the height of a capital: more than any usual font's average.


def text_width(text: str, size: float) -> float:
    """Return a width that a line of text stays within."""
    return size * _LETTER_WIDTH * (len(text) + sum(map(needs_font, text)) * 0.6 if needs_font(text) else len(text))


class DxfDocument:
    def __init__(self) -> None:
        self.dxf = new("R2004", units=4)  # 4 is millimetres.
        self.dxf.styles.get("Standard").dxf.font = "arial.ttf"
        for name, colour in _LAYERS.items():
            self.dxf.layers.add(name, color=colour)
        self._layers: dict[str, str] = {}
        self._letters: set[str] = set()

    def save(self, path: Path) -> None:
        """Save in a code page that has every letter, if there is one: GDAL misreads the UTF-8 of later versions."""
        letters = "".join(self._letters.union(*self._layers.values()))
        fitting = [page for page in _CODE_PAGES if letters.encode(page, "ignore").decode(page) == letters]
        if fitting:
            self.dxf.encoding = fitting[0]
        else:
            self.dxf.dxfversion = "R2013"
        self.dxf.saveas(path)

    def layer(self, label: str) -> str:
        """Return a class's layer. Its labels are on the layer whose name adds "_labels"."""
        if label not in self._layers:
            name = _NOT_IN_LAYER_NAMES.sub("_", one_line(label))[:200]
            while name in self.dxf.layers or f"{name}_labels" in self.dxf.layers:
                name += "_"
            self.dxf.layers.add(name, lineweight=_DEFECT_LINEWEIGHT).rgb = colour_of(label)
            self.dxf.layers.add(f"{name}_labels")
            self._layers[label] = name
        return self._layers[label]

    def line(
        self, layout: Layout, points: Floats, layer: str, closed: bool = False, colour: Colour | None = None
    ) -> None:
        polyline = layout.add_lwpolyline([], close=closed, dxfattribs={"layer": layer})
        vertices = np.zeros((len(points), 5))  # Adding points one by one takes quadratic time.
        vertices[:, :2] = points.round(3)
        polyline.lwpoints.set(vertices)
        if colour:
            polyline.rgb = colour

    def hatch(self, layout: Layout, rings: list[Floats], spacing: float, layer: str) -> None:
        for ring in rings:
            hatch = layout.add_hatch(const.BYLAYER, dxfattribs={"layer": layer})
            hatch.set_pattern_fill("ANSI31", const.BYLAYER, scale=spacing / _ANSI31_SPACING)
            hatch.paths.add_polyline_path(ring.round(3).tolist())

    def text(self, layout: Layout, text: str, at: tuple[float, float], size: float, layer: str) -> None:
        text = one_line(text).replace("²", "2").replace("±", "+/-")  # Which few code pages have.
        self._letters.update(text)
        layout.add_text(_literal(text), height=size, dxfattribs={"layer": layer, "insert": at})
        if needs_font(text):  # A drawing cannot carry a font, so the letters are also drawn, just above.
            for letter in _letter_shapes(text, (at[0], at[1] + 1.25 * size), 0.7 * size):
                render_hatches(
                    layout, letter, edge_path=False, distance=size / 50, dxfattribs={"layer": "NAME_OUTLINES"}
                )


def _literal(text: str) -> str:
    """Defuse the codes that CAD programs expand in text: %%d, ^I and \\U+0041."""
    text = re.sub(r"\\(?=[UuMm]\+)", r"\\U+005C", text)
    return re.sub("%%+", lambda run: "%%%" * len(run[0]), text).replace("^", "^ ")


@cache
def _font() -> Any:
    from fontTools.ttLib import TTFont

    return TTFont(io.BytesIO(font_bytes()), lazy=True)


def _letter_shapes(text: str, at: tuple[float, float], size: float) -> list[list[Any]]:
    """Return the outline of each letter as ezdxf paths; `size` is the height of a capital."""
    from ezdxf.fonts.ttfonts import TTFontRenderer
    from ezdxf.math import Matrix44

    move = Matrix44.translate(*at, 0)
    letters = TTFontRenderer(_font()).get_text_glyph_paths(text, size)
    return [[letter.to_path().transform(move)] for letter in letters]

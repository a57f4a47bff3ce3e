"""What the readers of drawing tools share: looking shapes over, and listing the photos that they were drawn on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bridgeseg.datasets.listing import LabelEntry, Listing
from bridgeseg.datasets.names import BACKGROUND, canonical
from bridgeseg.datasets.samples import Plane, Size, Split
from bridgeseg.datasets.shapes import LINES, NO_AREA, ONLY_BOXES, Shape, planes_of
from bridgeseg.errors import InputError

NO_PHOTO = "Labels without a photo are left out (--photos names another folder)"


@dataclass(frozen=True)
class Drawing:
    """One photo's shapes as a source of labels."""

    photo: Path
    file: Path
    shapes: tuple[Shape, ...]
    size: Size | None = None
    split: Split | None = None
    classes: tuple[str, ...] = ()  # This and the rest are the same for the whole dataset.
    scribbles: bool = False
    line_width_px: float = 3.0

    def planes(self, size: Size) -> dict[str, Plane]:
        complete = dict.fromkeys(self.classes, not self.scribbles)
        return planes_of(f"{self.file}: {self.photo.name}", self.shapes, size, complete, self.line_width_px)


def usable(listing: Listing, path: Path, shapes: Sequence[Shape]) -> list[Shape]:
    """Return the shapes that have an area. Raises InputError, without the path, for one that would mislead."""
    drawn = [shape for shape in shapes if shape.is_drawn]
    if len(drawn) < len(shapes):
        listing.warn(NO_AREA, path)
    for shape in drawn:
        name, value = shape.meaning
        if name == "":
            raise InputError(f"a {shape.kind} has no label. Give it one.")
        if shape.kind == "box" and value == 1 and not listing.options.boxes and _is_wanted(listing, name):
            raise InputError(ONLY_BOXES)
        if shape.kind in LINES and value == 1:
            width = f"{listing.options.line_width_px:g} px (--line-width-px)"
            listing.warn(f"The line width is assumed to be {width}, so widths learned from lines mean nothing", path)
    return drawn


def _is_wanted(listing: Listing, name: str | None) -> bool:
    """A box round something that the options leave out, such as a ruler, stops nothing."""
    options = listing.options
    kept = next((canonical(new) for old, new in options.rename.items() if canonical(old) == name), name)
    return kept != BACKGROUND and (not options.keep or kept in {*map(canonical, options.keep)})


def add_drawings(listing: Listing, drawings: Sequence[Drawing]) -> None:
    """List a whole dataset's drawings. Its classes are those that anything is drawn for."""
    options = listing.options
    named = (shape.meaning[0] for drawing in drawings for shape in drawing.shapes)
    classes = tuple(dict.fromkeys([*map(canonical, options.classes), *filter(None, named)]))
    listing.classes += classes
    for each in drawings:
        source = replace(each, classes=classes, scribbles=bool(options.scribbles), line_width_px=options.line_width_px)
        listing.entries.append(LabelEntry(each.photo, each.file, source, each.size, each.split))

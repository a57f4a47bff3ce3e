"""Reading one mask: index, palette, colour or black and white."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from bridgeseg.datasets.listing import some_of
from bridgeseg.datasets.names import BACKGROUND, UNJUDGED, Colour
from bridgeseg.datasets.samples import Plane, Size
from bridgeseg.errors import InputError
from bridgeseg.media.photo import open_image
from bridgeseg.records import IGNORE

VOC_VOID = (224, 224, 192)
PLAINER = {"1": "L", "LA": "RGBA", "CMYK": "RGB"}


@dataclass(frozen=True)
class MaskPicture:
    """A decoded mask: (H, W) values, or (H, W, 3) where it has real colours."""

    pixels: NDArray[Any]
    used: tuple[Any, ...]  # Its values, or its colours.
    palette: tuple[int, ...] = ()
    lossy: bool = False

    @property
    def coloured(self) -> bool:
        return self.pixels.ndim == 3

    def colour(self, value: Any) -> Any:
        return value if self.coloured else self.palette[3 * value : 3 * value + 3] if self.palette else (value,) * 3


def decode_mask(path: Path) -> MaskPicture:
    """Read a mask upright. Palette indices stay as they are, and what is transparent is background."""
    with open_image(path) as image:
        lossy = image.format in ("JPEG", "MPO")
        ImageOps.exif_transpose(image, in_place=True)
        palette = tuple(image.getpalette() or ()) if image.mode == "P" else ()
        pixels = np.asarray(image.convert(PLAINER[image.mode]) if image.mode in PLAINER else image)
    if pixels.ndim == 3 and pixels.shape[2] == 4:
        colours, alpha = pixels[..., :3], pixels[..., 3]
        in_alpha = not colours.any() and alpha.min() < 255
        pixels = alpha if in_alpha else colours * (alpha > 0)[..., None]
    if pixels.ndim == 3 and (pixels[..., 0] == pixels[..., 1]).all() and (pixels[..., 1] == pixels[..., 2]).all():
        pixels = pixels[..., 0]
    pixels = np.ascontiguousarray(pixels if pixels.dtype == np.uint8 else _narrowed(pixels, path))
    counted = Image.fromarray(pixels).getcolors(1 << 12) or Image.fromarray(pixels).getcolors(1 << 24) or []
    return MaskPicture(pixels, tuple(sorted(value for _, value in counted)), palette, lossy)


def _narrowed(pixels: NDArray[Any], path: Path) -> NDArray[np.uint8]:
    """Bring deep values to 8 bits: class numbers stay, and 16-bit white becomes 255."""
    narrow = pixels // 257 if pixels.max() > 32767 else pixels
    if narrow.min() < 0 or narrow.max() > 255 or (narrow % 1).any():
        raise InputError(f"{path}: holds values from {pixels.min()} to {pixels.max()}. Save class numbers in 8 bits.")
    return narrow.astype(np.uint8)


@dataclass(frozen=True)
class MaskKey:
    """How to read the masks of one folder."""

    values: tuple[tuple[int, str], ...]
    colours: tuple[tuple[Colour, str], ...] = ()
    binary: bool = False  # Bright is the one class.

    @property
    def classes(self) -> tuple[str, ...]:
        names = dict.fromkeys(name for _, name in (*self.values, *self.colours))
        return tuple(name for name in names if name not in (BACKGROUND, UNJUDGED))


@dataclass(frozen=True)
class MaskFile:
    """One mask as a source of labels."""

    path: Path
    key: MaskKey
    absent: tuple[str, ...] = ()  # Classes that are nowhere in the photo unless the key names them.

    def planes(self, size: Size | None = None) -> dict[str, Plane]:
        picture = decode_mask(self.path)
        empty = {name: np.zeros(picture.pixels.shape[:2], np.uint8) for name in self.absent}
        return empty | self._shown(picture)

    def _shown(self, picture: MaskPicture) -> dict[str, Plane]:
        key = self.key
        if key.binary and not (1 in picture.used and set(picture.used) <= {0, 1, IGNORE} and not picture.lossy):
            return {key.classes[0]: _bright(picture).view(np.uint8)}
        codes, names = self._by_colour(picture) if picture.coloured else (picture.pixels, self._by_value(picture))
        planes = {}
        for name in key.classes:
            table = np.zeros(256, np.uint8)
            for code, meaning in names.items():
                table[code] = IGNORE if meaning == UNJUDGED else meaning == name
            planes[name] = cv2.LUT(codes, table) if table.any() else np.zeros(codes.shape, np.uint8)
        return planes

    def _by_value(self, picture: MaskPicture) -> dict[int, str]:
        values, colours = {IGNORE: UNJUDGED} | dict(self.key.values), self._colours()
        if self.key.colours and all(picture.colour(value) in colours for value in picture.used):
            return {value: colours[picture.colour(value)] for value in picture.used}
        if picture.lossy and picture.used != (0,):
            raise InputError(f"{self.path}: JPEG changes class numbers. Export the masks again as PNG.")
        if unknown := [str(value) for value in picture.used if value not in values]:
            known = ", ".join(f"{value} {name}" for value, name in self.key.values)
            raise InputError(f"{self.path}: value {some_of(unknown)} is not a class ({known}). Add it to classes.txt.")
        return {value: values[value] for value in picture.used}

    def _by_colour(self, picture: MaskPicture) -> tuple[Plane, dict[int, str]]:
        colours = self._colours()
        if picture.lossy and self.key.colours:
            listed = dict(self.key.colours)
            return _nearest_colour(picture.pixels, list(listed)), dict(enumerate(listed.values()))
        if unknown := [str(colour) for colour in picture.used if colour not in colours]:
            raise InputError(f"{self.path}: colour {some_of(unknown)} is no class. List it in labelmap.txt.")
        codes = np.zeros(picture.pixels.shape[:2], np.uint8)
        for code, colour in enumerate(picture.used):
            codes |= cv2.inRange(picture.pixels, colour, colour) & code
        return codes, {code: colours[colour] for code, colour in enumerate(picture.used)}

    def _colours(self) -> dict[Colour, str]:
        return {(0, 0, 0): BACKGROUND, VOC_VOID: UNJUDGED} | dict(self.key.colours)


def _bright(picture: MaskPicture) -> NDArray[np.bool_]:
    if not picture.coloured:
        return picture.pixels > 127
    # One colour on black: half of that colour's strength, which need not be 255.
    strongest = max(max(colour) for colour in picture.used)
    return picture.pixels.max(2) > max(strongest // 2, 32)


def _nearest_colour(pixels: NDArray[np.uint8], colours: list[Colour]) -> Plane:
    codes, least = np.zeros(pixels.shape[:2], np.uint8), np.full(pixels.shape[:2], np.inf, np.float32)
    for code, colour in enumerate(colours):
        distance = np.square(pixels - np.array(colour, np.float32)).sum(2)
        codes[distance < least] = code
        least = np.minimum(least, distance)
    return codes

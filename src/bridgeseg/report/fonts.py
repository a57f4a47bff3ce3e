"""The font that travels inside the reports, so that names stay legible whatever the reader's machine has.

It is WenQuanYi Micro Hei: Latin, Greek, Cyrillic, Chinese, Japanese and Korean.
"""

import io
import lzma
import unicodedata
from collections.abc import Container, Iterable
from functools import cache
from pathlib import Path

from bridgeseg.errors import printable

ASSETS = Path(__file__).with_name("assets")
_FIRST_CJK = "\u2e80"  # Every system can draw the common scripts below this.


@cache
def font_bytes() -> bytes:
    """Return the TrueType file."""
    return lzma.decompress((ASSETS / "wqy-microhei.ttf.xz").read_bytes())


def needs_font(text: str) -> bool:
    """Tell whether `text` has letters for which a machine may have no font."""
    return not text.isascii() and max(text) >= _FIRST_CJK


def one_line(text: str) -> str:
    """Compose accents, which macOS stores apart, and turn control characters into spaces."""
    if text.isascii() and text.isprintable():
        return text
    return printable(unicodedata.normalize("NFC", text))


def spelled(text: str, codes: Container[int]) -> str:
    """Return one line in which a letter that is not among a font's `codes` is its code, not an empty box."""
    text = one_line(text)
    if text.isascii():
        return text
    return "".join(letter if ord(letter) in codes else f"[U+{ord(letter):04X}]" for letter in text)


def web_font(letters: Iterable[str]) -> bytes:
    """Return a WOFF font of just these letters."""
    from fontTools import subset
    from fontTools.ttLib import TTFont

    font = TTFont(io.BytesIO(font_bytes()), lazy=True)
    cutter = subset.Subsetter(subset.Options(hinting=False))
    cutter.populate(text=unicodedata.normalize("NFC", "".join(letters)))
    cutter.subset(font)
    font.flavor = "woff"
    font.save(file := io.BytesIO())
    return file.getvalue()

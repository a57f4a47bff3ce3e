"""The inspection's stored pictures, cut and reduced for a page."""

import io
from pathlib import Path

from PIL import Image

from bridgeseg.errors import InputError
from bridgeseg.media.photo import open_image
from bridgeseg.records import Box


def reduced(path: Path, size: tuple[int, int], window: Box | None = None) -> Image.Image | None:
    """Return a stored picture, or its `window`, within (width, height). None if it is lost: the figures still count."""
    try:
        with open_image(path) as stored:
            if window is None:
                zoom = min(size[0] / stored.width, size[1] / stored.height)
                stored.draft("RGB", (max(round(stored.width * zoom), 1), max(round(stored.height * zoom), 1)))
            image = (stored.crop(window) if window else stored).convert("RGB")
    except InputError:
        return None
    image.thumbnail(size, Image.Resampling.HAMMING)
    return image


def jpeg(image: Image.Image) -> io.BytesIO:
    """Encode with full colour resolution, or one-pixel outlines would fade."""
    image.save(file := io.BytesIO(), "JPEG", quality=75, subsampling=0)
    file.seek(0)
    return file

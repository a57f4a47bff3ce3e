"""The inspection's stored pictures, cut and reduced for a page."""

import io
import math
from pathlib import Path

import simplejpeg
from PIL import Image

from bridgeseg.errors import InputError
from bridgeseg.media.photo import open_image
from bridgeseg.records import Box


def reduced(path: Path, size: tuple[int, int], window: Box | None = None) -> Image.Image | None:
    """Return a stored picture, or its `window`, within (width, height). None if it is lost: the figures still count."""
    try:
        with open_image(path) as stored:
            width = stored.width
            left, top, right, bottom = window or (0, 0, *stored.size)
            zoom = min(size[0] / (right - left), size[1] / (bottom - top))
            stored.draft("RGB", (math.ceil(width * zoom), math.ceil(stored.height * zoom)))  # JPEG decodes smaller.
            decoded = stored.width / width
            image = stored.crop((left * decoded, top * decoded, right * decoded, max(bottom * decoded, 1))).convert(
                "RGB"
            )
    except InputError:
        return None
    image.thumbnail(size, Image.Resampling.HAMMING)
    return image


def halved(path: Path) -> Image.Image | None:
    """Return a stored JPEG at half of its size, in a fraction of `reduced`'s time. None if it is lost."""
    try:
        content = path.read_bytes()
        height, width, *_ = simplejpeg.decode_jpeg_header(content)
        return Image.fromarray(
            simplejpeg.decode_jpeg(content, min_width=max(width // 2, 1), min_height=max(height // 2, 1))
        )
    except (OSError, ValueError):
        return None


def jpeg(image: Image.Image) -> io.BytesIO:
    """Encode with full colour resolution, or one-pixel outlines would fade."""
    image.save(file := io.BytesIO(), "JPEG", quality=75, subsampling=0)
    file.seek(0)
    return file

"""Finding photos that show the same picture: resized, saved again, brightened, mirrored or turned."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bridgeseg.datasets.samples import photo_source
from bridgeseg.media.photo import open_image

SIDE_PX = 64
TERMS = 16  # Cosine terms along each side.
ALIKE = 0.8  # The correlation from which two photos are one.
BLOCK = 256

Fingerprint = NDArray[np.float32]


def fingerprint(photo: Path) -> Fingerprint:
    """Return the photo's coarse pattern of light and dark as (TERMS, TERMS) of length 1, or 0 if it is blank."""
    with open_image(photo_source(photo)) as image:
        image.draft("L", (SIDE_PX, SIDE_PX))
        grey = image.convert("F" if image.mode.startswith(("I", "F")) else "L")
        small = np.asarray(grey.resize((SIDE_PX, SIDE_PX), Image.Resampling.BOX), np.float32)
    # Weighting by frequency keeps a shadow, or a crack across the middle, from making two photos alike.
    terms = cv2.dct(small)[:TERMS, :TERMS] * np.hypot(*np.ogrid[:TERMS, :TERMS], dtype=np.float32)
    # Roots likewise keep the few large terms of one straight edge from deciding.
    terms = np.sign(terms) * np.sqrt(np.abs(terms))
    return terms / np.linalg.norm(terms) if small.std() > 0.05 else terms * 0


def families(prints: Sequence[Fingerprint]) -> list[int]:
    """Give each photo the index of the first photo that it is linked to by a chain of near duplicates."""
    stack = np.array(prints, np.float32).reshape(-1, TERMS, TERMS)
    flat, family = stack.reshape(-1, TERMS * TERMS), np.arange(len(stack))
    mirror = np.where(np.arange(TERMS) % 2, -1, 1).astype(np.float32)  # Mirroring negates the odd terms.
    for start in range(0, len(stack), BLOCK):
        block = stack[start : start + BLOCK]
        earlier = flat[: start + len(block)]
        alike = np.zeros((len(block), len(earlier)), bool)
        for side in block, block.transpose(0, 2, 1):
            for turned in side, side * mirror, side * mirror[:, None], side * mirror * mirror[:, None]:
                alike |= turned.reshape(len(block), -1) @ earlier.T > ALIKE
        for row in np.flatnonzero(np.count_nonzero(alike, axis=1) > 1):
            linked = np.zeros(len(family), bool)
            linked[family[: len(earlier)][alike[row]]] = True
            family[linked[family]] = linked.argmax()
    return family.tolist()

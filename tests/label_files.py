"""A small photo with known labels, and ways to save it as labelling tools do."""

import io
import json

import cv2
import numpy as np
from PIL import Image

from bridgeseg.datasets import ReadOptions, load_sample, read_dataset

WIDTH, HEIGHT = 96, 64
NAMES = "background\ncrack\nspalling\n"
COLOURS = np.array([[0, 0, 0], [128, 0, 0], [0, 128, 0]] + [[224, 224, 192]] * 253, np.uint8)
RINGS = {"crack": [(10, 8), (70, 8), (70, 12), (10, 12)], "spalling": [(40, 30), (80, 30), (80, 56), (40, 56)]}
TRUTH = np.zeros((HEIGHT, WIDTH), np.uint8)
TRUTH[8:12, 10:70], TRUTH[30:56, 40:80] = 1, 2
CRACK = (TRUTH == 1).astype(np.uint8)


def texture(seed, size=(WIDTH, HEIGHT)):
    """A bright surface that no other seed resembles."""
    coarse = np.random.default_rng(seed).integers(130, 230, (16, 24), np.uint8)
    return np.dstack([cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)] * 3)


def encode(picture, kind="PNG", **options):
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(np.ascontiguousarray(picture))
    image.save(buffer := io.BytesIO(), kind, quality=92, **options)
    return buffer.getvalue()


def paletted(values):
    (image := Image.fromarray(values)).putpalette(COLOURS.tobytes())
    return image


def tagged(stored, orientation):
    """A JPEG whose EXIF block says how to turn it."""
    (exif := Image.Exif())[0x0112] = orientation
    return encode(stored, "JPEG", exif=exif.tobytes())


def write(root, files):
    """Write text, bytes, JSON or pictures below `root`; None leaves a file out."""
    for name, content in files.items():
        if isinstance(content, np.ndarray | Image.Image):
            content = encode(content, "JPEG" if name.endswith(".jpg") else "PNG")
        content = json.dumps(content, ensure_ascii=False) if isinstance(content, dict) else content
        if content is not None:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def photos(folder="images"):
    return {f"{folder}/pier.jpg": texture(1), f"{folder}/sound.jpg": texture(2)}


def mask_set(root, files=None):
    masks = {"masks/pier.png": TRUTH, "masks/sound.png": TRUTH * 0, "classes.txt": NAMES}
    return write(root, photos() | masks | (files or {}))


def shape(label, points=None, kind="polygon", **more):
    return {"label": label, "points": RINGS[label] if points is None else points, "shape_type": kind, **more}


def labelme(shapes, photo="pier.jpg", **more):
    return {"shapes": shapes, "imagePath": photo, "imageWidth": WIDTH, "imageHeight": HEIGHT, **more}


def planes_of(root, name="pier", **options):
    samples = read_dataset(root, ReadOptions(**options)).samples
    return load_sample(next(sample for sample in samples if name in sample.name))[1]


def flat(planes):
    """Give planes the values of TRUTH."""
    values = np.zeros((HEIGHT, WIDTH), np.uint8)
    for value, name in (2, "spalling"), (1, "crack"):
        if name in planes:
            values[planes[name] == 1], values[planes[name] == 255] = value, 255
    return values

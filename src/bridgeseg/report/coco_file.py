"""COCO pre-annotations: the photos, and one JSON file of run-length masks, which keep holes and every pixel."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from pycocotools.mask import frPyObjects

from bridgeseg.errors import InputError
from bridgeseg.files import write_atomic
from bridgeseg.geometry import fill
from bridgeseg.records import Defect, Photo, Region
from bridgeseg.report.annotated import CHECKSUM, checksum, corrected, finish, photos_copied
from bridgeseg.report.contents import Report

FILE_NAME = "_annotations.coco.json"
MAX_PIXELS = 2**32 - 1  # COCO counts runs in 32 bits.


def write(report: Report, folder: Path) -> None:
    """Write the folder, unless its annotations have been corrected since an earlier export."""
    path = folder / FILE_NAME
    if corrected(path, "annotations"):
        raise InputError(f"{path}: changed since it was exported, so it is kept. Delete it, or give another --out.")
    categories = {label: number for number, label in enumerate(report.inspection.classes, 1)}
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    problems: list[str] = []
    for photo, name in photos_copied(report, folder, problems):
        if photo.width * photo.height > MAX_PIXELS:
            problems.append(f"{photo.name}: more than the {MAX_PIXELS:,} pixels that COCO can count.")
            continue
        images.append({"id": len(images) + 1, "file_name": str(name), "width": photo.width, "height": photo.height})
        for defect in photo.defects:
            category = categories.setdefault(defect.label, len(categories) + 1)
            numbers = {"id": len(annotations) + 1, "image_id": len(images), "category_id": category}
            annotations.append(numbers | _annotation(photo, defect))
    document = {
        "info": {"description": f"{report.title}: pre-annotations"},
        CHECKSUM: checksum(annotations),
        "licenses": [],
        "categories": [{"id": number, "name": name, "supercategory": "defect"} for name, number in categories.items()],
        "images": images,
        "annotations": annotations,
    }
    write_atomic(path, msgspec.json.encode(document))
    finish(report, folder, problems)


def _annotation(photo: Photo, defect: Defect) -> dict[str, Any]:
    region = fill(defect.outline, (photo.height, photo.width))
    size = [photo.height, photo.width]
    packed = frPyObjects({"size": size, "counts": run_lengths(region, *size)}, *size)
    return {
        "segmentation": {"size": size, "counts": packed["counts"].decode()},
        "area": int(region.mask.sum()),
        "bbox": [region.x, region.y, *region.mask.shape[::-1]],
        "iscrowd": 0,
        **({} if defect.confidence is None else {"score": defect.confidence}),
        "attributes": {"number": defect.id, "status": defect.status, "note": defect.note},
    }


def run_lengths(region: Region, height: int, width: int) -> list[int]:
    """Return the lengths of the runs down the photo's columns, empty first, without an array of the photo's size."""
    columns, rows = np.nonzero(np.diff(region.mask.T, prepend=False, append=False))
    changes, counts = np.unique((columns + region.x) * height + rows + region.y, return_counts=True)
    # A run that goes on from the foot of one column to the head of the next does not change there.
    changes = changes[(counts == 1) & (changes < height * width)]
    return np.diff(changes, prepend=0, append=height * width).tolist()

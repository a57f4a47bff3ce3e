"""LabelMe pre-annotations: beside each photo a JSON file of polygons, which X-AnyLabeling opens too."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from bridgeseg.files import write_atomic
from bridgeseg.records import Photo, Point, Polygon
from bridgeseg.report.annotated import CHECKSUM, checksum, corrected, finish, photos_copied
from bridgeseg.report.contents import Report


def write(report: Report, folder: Path) -> None:
    """Write the folder. A file that has been corrected in LabelMe since an earlier export is kept."""
    problems: list[str] = []
    for photo, name in photos_copied(report, folder, problems):
        path = folder / name.with_suffix(".json")
        if corrected(path, "shapes"):
            problems.append(f"{path}: changed since it was exported, so it is kept. Delete it to replace it.")
            continue
        shapes = _shapes(photo)
        document: dict[str, Any] = {
            "version": "5.0.1",
            "flags": {},
            "shapes": shapes,
            "imagePath": name.name,
            "imageData": None,
            "imageHeight": photo.height,
            "imageWidth": photo.width,
            CHECKSUM: checksum(shapes),
        }
        write_atomic(path, msgspec.json.encode(document))
    finish(report, folder, problems)


def _shapes(photo: Photo) -> list[dict[str, Any]]:
    return [
        {
            "label": defect.label,
            "points": one_ring(polygon),
            "group_id": defect.id,
            "description": ": ".join(filter(None, (defect.status, defect.note))),
            "shape_type": "polygon",
            "flags": {},
        }
        for defect in photo.defects
        for polygon in defect.outline
    ]


def one_ring(polygon: Polygon) -> list[Point]:
    """Join each hole to the outer ring, as LabelMe's polygons have no holes.

    The joint goes there and back along pixel edges, so it covers no pixel's centre and changes no filled pixel.
    """
    outer, *holes = polygon
    if not holes:
        return list(outer)
    corners = np.array(outer)
    detours: dict[int, list[Point]] = defaultdict(list)
    for hole in holes:
        nearest = int(np.abs(corners - hole[0]).sum(axis=1).argmin())
        bend = (hole[0][0], outer[nearest][1])
        detours[nearest] += [bend, *hole, hole[0], bend, outer[nearest]]
    return [point for place, corner in enumerate(outer) for point in (corner, *detours.get(place, ()))]

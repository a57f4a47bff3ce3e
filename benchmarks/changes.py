"""What `changes` says of real walls: python benchmarks/changes.py DATA --work FOLDER [CHECK ...]

The checks are unchanged, beam, repairs, growth and scaling. The inspections are kept in FOLDER, so a second run only
compares.
"""

import argparse
import sys
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import bridgeseg
from bridgeseg.changes import find_changes
from bridgeseg.geometry import fill, paint, stroke
from bridgeseg.measuring import measure_regions
from bridgeseg.measuring.shapes import array_of, distances_along, normals_of
from bridgeseg.records import Defect
from bridgeseg.store.changes import InspectionComparison

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import walls

SCALING_PHOTOS = 10, 100
# Views of one wall, as an earlier and a later inspection.
SPLITS = {
    "walls": ((390, 422, 417, 446, 632, 641, 640), (473, 501, 648, 653, 659)),
    "flash": ((640, 659), (662,)),
    "after flash": ((662,), (640, 659)),
}
SPALL = (3, 86, 150, 185), (41, 113, 170, 195)
GROWTH_PHOTOS, GROWTH_SIDE_PX = (390, 417, 455, 502, 582, 610, 628, 636, 654, 661), 1600


def field_photo(data: Path, number: int) -> Path:
    return next(data.glob(f"research/*/**/images/image_{number:07}.jpg"))


def compared(work: Path, before: list[Path], after: list[Path]) -> InspectionComparison:
    for name, photos in ("before", before), ("after", after):
        if not (work / name / "report.html").exists():
            started = time.perf_counter()
            bridgeseg.inspect(photos, work / name, notify=len)
            (work / name / "seconds").write_text(f"{time.perf_counter() - started:.2f}")
    started = time.perf_counter()
    comparison = find_changes(work / "before", work / "after")
    share = (time.perf_counter() - started) / float((work / "after/seconds").read_text())
    print(f"{work.name}: {dict(Counter(one.change for one in comparison.changes))}; {share:.2f} of the time to inspect")
    return comparison


def unchanged(data: Path, work: Path) -> None:
    sets = {name: [[field_photo(data, one) for one in side] for side in sides] for name, sides in SPLITS.items()}
    sets["spall"] = [[data / f"research/repeat-views/spall/{one}.jpg" for one in side] for side in SPALL]
    for name, (before, after) in sets.items():
        changes = compared(work / name, before, after).changes
        both_saw = [one for one in changes if "do not show this place" not in one.reason]
        false = sum(one.change in ("new", "grown", "gone") for one in changes)
        same = sum(one.change == "unchanged" for one in changes)
        print(
            f"  {false} false changes in {len(changes)} defects; {same} unchanged of the {len(both_saw)} that both saw"
        )


def beam(data: Path, work: Path) -> None:
    sides = ([data / "research/repeat-views/beam" / name] for name in ("before", "after"))
    for one in compared(work / "beam", *sides).changes:
        print(f"  {one.defect_id}, {one.after.length_px or one.after.area_px} px: {one.change}. {one.reason}")


def repairs(data: Path, work: Path) -> None:
    folder = data / "research/repeat-views/repairs"
    for name, sides, wanted in ("repairs", ("before", "after"), "gone"), ("swapped", ("after", "before"), "new"):
        comparison = compared(work / name, *([folder / side] for side in sides))
        cracked = bridgeseg.open_inspection(work / name / ("before", "after")[sides.index("before")])
        found = {one.defect_id: one.change for one in comparison.changes}
        coated = Counter[str]()
        for crack in cracked.register().defects():
            mask = np.asarray(
                Image.open(folder / "changed" / Path(crack.photos[0]).with_suffix(".png").name).convert("L")
            )
            sighting = next(one for one in cracked.photo(crack.photos[0]).defects if one.id == crack.sightings[0].id)
            own = paint([fill(sighting.outline, mask.shape)], mask.shape)
            if crack.defect.label == "crack" and (mask[own] > 127).mean() > 0.5:
                coated[found.get(crack.id, "still listed")] += 1
        print(f"  {coated[wanted]} of {coated.total()} coated cracks are {wanted}: {dict(coated)}")


def retaken(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the picture from another place, under another light, through another camera."""
    height, width = rgb.shape[:2]
    frame = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    zoom = rng.uniform(0.75, 1.0)
    moved = (frame + rng.uniform(-0.07, 0.07, (4, 2)) * (width, height)) * zoom
    homography, size = (
        cv2.getPerspectiveTransform(frame, moved.astype(np.float32)),
        (round(width * zoom), round(height * zoom)),
    )
    seen = (
        cv2.warpPerspective(cv2.GaussianBlur(rgb, (0, 0), 0.5), homography, size, borderMode=cv2.BORDER_REFLECT) / 255
    )
    shade = np.linspace(*rng.uniform(0.75, 1.1, 2), size[0])[:, None] * rng.uniform(0.93, 1.07, 3)
    return np.uint8(np.clip(255 * seen ** rng.uniform(0.85, 1.15) * shade + rng.normal(0, 2, seen.shape), 0, 255))


def shortened(rgb: np.ndarray, crack: Defect) -> tuple[np.ndarray, np.ndarray]:
    """Return the photo before and after its crack grew by a fifth: a sixth of it is covered with the wall beside it."""
    before, left_px, width_px = rgb, crack.length_px / 6, crack.max_width_px or 2
    for line in map(array_of, crack.centreline):
        line = line[distances_along(line) <= left_px]
        if len(line) > 1:
            left_px -= distances_along(line)[-1]
            cover = paint([stroke(line, 3 * width_px + 8, rgb.shape)], rgb.shape)
            sideways = np.round(normals_of(line[-1] - line[0]) * (6 * width_px + 24)).astype(int)
            weight = cv2.GaussianBlur(cover.astype(np.float32), (0, 0), 1.5)[..., None]
            before = np.uint8(before * (1 - weight) + np.roll(rgb, sideways, (1, 0)) * weight)
    return before, rgb


def widened(rgb: np.ndarray, crack: Defect) -> tuple[np.ndarray, np.ndarray]:
    """Return the photo before and after its crack opened by half: the ground across it is stretched."""
    far = np.ones(rgb.shape[:2], np.uint8)
    cv2.polylines(far, [np.int32(array_of(line)) for line in crack.centreline], False, 0)
    distance, nearest = cv2.distanceTransformWithLabels(far, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    places = np.dstack(np.meshgrid(np.arange(rgb.shape[1]), np.arange(rgb.shape[0]))).astype(np.float32)
    towards = places[far == 0][nearest - 1] - places
    reach = 1.5 * ((crack.width_px or 2) / 2 + 3)
    pull = np.interp(distance, (0, reach, 4 * reach), (0, reach / 3, 0)) / np.maximum(distance, 1)
    return rgb, cv2.remap(rgb, np.float32(places + towards * pull[..., None]), None, cv2.INTER_CUBIC)


def growth(data: Path, work: Path) -> None:
    rng, model = np.random.default_rng(0), bridgeseg.load_model("crack")
    for name, change in ("longer", shortened), ("wider", widened):
        folder = work / name
        for number in () if folder.exists() else GROWTH_PHOTOS:
            with Image.open(field_photo(data, number)) as image:
                image.thumbnail((GROWTH_SIDE_PX, GROWTH_SIDE_PX), Image.Resampling.LANCZOS)
                rgb = np.asarray(image.convert("RGB"))
            cracks = measure_regions(rgb, model.find(rgb))
            if cracks:
                before, after = change(rgb, max(cracks, key=lambda one: one.length_px))
                for side, picture in ("old", retaken(before, rng)), ("new", after):
                    (folder / side).mkdir(parents=True, exist_ok=True)
                    Image.fromarray(picture).save(folder / side / f"{side}-{number}.jpg", quality=90)
        changes = [
            one for one in compared(folder, [folder / "old"], [folder / "new"]).changes if one.listed != "before"
        ]
        longest = {one.photo: one for one in sorted(changes, key=lambda one: one.after.length_px or 0)}
        print(f"  {sum(one.change == 'grown' for one in longest.values())} of {len(longest)} cracks are grown")


def rendered_visits(folder: Path, count: int) -> None:
    """Inspect `count` small walls twice, from two places and under other names. Masks stand in for the models."""
    size = 640, 480
    for number in range(count):
        wall, rng = walls.concrete(number, (900, 700)), np.random.default_rng(number)
        lines = [np.cumsum(rng.uniform((10, -15), (30, 15), (15, 2)), 0) + np.array([250, y]) for y in (220, 350, 480)]
        cracks = paint([stroke(line, 3, wall.shape) for line in lines], wall.shape)
        wall[cracks] //= 4
        for side, tilt in ("before", 0), ("after", 15):
            camera = walls.camera((450, 350), 640, size, tilt, rng.uniform(0, 360))
            mask = np.uint8(cv2.warpPerspective(np.float32(cracks), camera, size) > 0.5)
            for path, picture in (
                (f"photos/{side}{number}.jpg", walls.shoot(wall, camera)),
                (f"masks/{side}{number}.png", mask),
            ):
                (folder / side / path).parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(picture).save(folder / side / path)
    for side in folder / "before", folder / "after":
        (side / "masks/classes.txt").write_text("background\ncrack\n")
        bridgeseg.inspect(side / "photos", side / "out", masks=side / "masks", notify=len)


def scaling(data: Path, work: Path) -> None:
    for count in SCALING_PHOTOS:
        if not (folder := work / f"scaling-{count}").exists():
            rendered_visits(folder, count)
        started = time.process_time()
        changes = find_changes(folder / "before/out", folder / "after/out").changes
        each_ms = 1000 * (time.process_time() - started) / count
        print(f"{count} photos a side: {each_ms:.0f} ms of CPU a photo; {dict(Counter(one.change for one in changes))}")


def main() -> None:
    checks = {check.__name__: check for check in (unchanged, beam, repairs, growth, scaling)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("checks", nargs="*", default=list(checks))
    parser.add_argument("--work", type=Path, required=True)
    arguments = parser.parse_intermixed_args()
    for name in arguments.checks:
        checks[name](arguments.data, arguments.work)


if __name__ == "__main__":
    main()

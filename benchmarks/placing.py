"""Score and time the placing of photos.

placing.py real DATA       the repeat views, and the links among photos that mostly do not overlap
placing.py views DATA      simulated views of real walls: what is linked, what must not be, and the carried scale
placing.py slant           a plain scale on a slanted photo, carried along two to four photos
placing.py scaling         200 and 2,000 photos of rendered walls, then ten more; and one wall of 2,000

Times are CPU seconds on one thread. `inspect_speed.py` gives those of all of `inspect`.
"""

import argparse
import resource
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, product
from pathlib import Path

import cv2
import numpy as np

from bridgeseg.geometry import transformed
from bridgeseg.media.photo import read_photo
from bridgeseg.media.pixels import shrink, shrink_factor
from bridgeseg.placing import View, arrange, describe, find_overlaps, overlap_of
from bridgeseg.placing.planes import jacobian, zoom_at
from bridgeseg.records import Photo, Rgb, Scale

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import walls

SIZE = (1600, 1200)


def view_of(rgb: Rgb) -> View:
    height, width = rgb.shape[:2]
    return describe(shrink(rgb, (0, 0, width, height), shrink_factor(max(width, height), 2400)), (width, height))


def placed(title: str, paths: list[Path]) -> list:
    """Place some photos, and print the surfaces of more than one."""
    views, seconds = {}, 0.0
    for path in paths:
        rgb = read_photo(path)
        seconds -= time.process_time()
        views[path.stem.removeprefix("image_0000")] = view_of(rgb)
        seconds += time.process_time()
    start = time.process_time()
    overlaps = find_overlaps(list(views), views, views.__getitem__)
    surfaces = [own for own, _ in arrange([Photo(name, name, *view.size) for name, view in views.items()], overlaps)]
    rest = time.process_time() - start
    print(f"{title}: {len(views)} photos; a photo takes {seconds / len(views):.3f} s + {rest / len(views):.3f} s")
    for surface in surfaces:
        if len(surface.placements) > 1:
            print("   ", *(placement.photo for placement in surface.placements))
    return surfaces


def real(data: Path) -> None:
    repeats = data / "research/repeat-views"
    field = [*repeats.glob("field/images/*"), *data.glob("research/field-cracks/images/*")]
    placed("field", sorted(field, key=lambda path: path.name))
    placed("spall", sorted(repeats.glob("spall/*")))
    first, *others = placed("brick-wall", sorted(repeats.glob("brick-wall/*.jpg")))[0].placements
    grid = np.mgrid[: first.width : 20, : first.height : 20].reshape(2, -1).T
    for other in others:
        true = transformed(np.loadtxt(repeats / f"brick-wall/1-to-{other.photo}.txt"), grid) + 0.5
        seen = ((true > 0) & (true < (other.width, other.height))).all(1)
        gaps = np.hypot(*(other.to_photo(first.to_surface(grid + 0.5)) - true)[seen].T)
        print(f"    view {other.photo}: {gaps.mean():.2f} px from the published homography, at most {gaps.max():.1f}")
    for name in "cast-walls", "tunnel-photos":
        placed(name, sorted(data.glob(f"open/{name}/images/*.jpg")))


def pairs_of(wall: Rgb, other: Rgb, gauge: Rgb, random: np.random.Generator) -> Iterator[tuple[str, View, View]]:
    """Yield pairs of views of one wall, then of two walls that bear the same things."""
    middle, span = np.divide(wall.shape[1::-1], 2), min(wall.shape[1], wall.shape[0] * 4 / 3)

    def photo(at: np.ndarray, share: float, tilt: float, of: Rgb = wall) -> Rgb:
        camera = walls.camera(at, share * span, SIZE, tilt, random.uniform(0, 360), random.uniform(-15, 15))
        return walls.shoot(of, camera, SIZE, random.integers(1000))

    general = view_of(photo(middle, 0.95, 5))
    for zoom, tilt in (3, 45), (5, 0), (5, 30), (7, 10):
        at = middle * random.uniform(0.5, 1.5, 2)
        yield f"one wall, zoom {zoom}, tilt {tilt}", general, view_of(photo(at, 0.95 / zoom, tilt))
    for share, tilt in (0.15, 5), (0.6, 50):
        step = np.array([0.2 * span * (1 - share), 0])
        views = view_of(photo(middle - step, 0.4, 5)), view_of(photo(middle + step, 0.4, tilt))
        yield f"one wall, {share:.0%} overlap, tilt {tilt}", *views
    both = photo(middle, 0.5, 5), photo(np.divide(other.shape[1::-1], 2), 0.5, 5, other)
    for name, thing in ("gauge", gauge), ("marker", walls.marker_sheet()), ("ruler", walls.ruler()):
        views = (view_of(walls.pasted(rgb, thing, random.uniform(0.25, 0.9), random.random(2))) for rgb in both)
        yield f"two walls, one {name}", *views
    yield "two walls, one stamp", *(view_of(walls.pasted(rgb, walls.stamp(), 0.9, (1, 1))) for rgb in both)
    yield "two walls, one formwork", *(view_of(walls.with_formwork(rgb)) for rgb in both)


def carried_errors(wall: Rgb, random: np.random.Generator) -> Iterator[tuple[float, float, float]]:
    """Yield the worst errors of length and area, and the stated one, in slanted views beyond one with a scale."""
    height, width = wall.shape[:2]
    places = [(x * width, y * height) for y, way in ((0.38, 1), (0.6, -1)) for x in (0.2, 0.4, 0.6, 0.8)[::way]]
    tilts = [0, *random.uniform(15, 40, len(places) - 1)]
    cameras = [
        walls.camera(at, width / 3, SIZE, tilt, random.uniform(0, 360)) for at, tilt in zip(places, tilts, strict=True)
    ]
    views = {str(at): view_of(walls.shoot(wall, camera, SIZE, at)) for at, camera in enumerate(cameras)}
    photos = [
        Photo(name, name, *SIZE, scale=Scale(width / 3 / SIZE[0], "given") if name == "0" else None) for name in views
    ]
    for name, scale in arrange(photos, find_overlaps(list(views), views, views.__getitem__))[0][1].items():
        wall_to_mm, at = np.reshape(scale.homography, (3, 3)) @ cameras[int(name)], places[int(name)]
        lengths = np.linalg.svd(jacobian(wall_to_mm, at), compute_uv=False)
        yield np.abs(lengths - 1).max(), abs(zoom_at(wall_to_mm, at) ** 2 - 1), scale.relative_error


def simulated(data: Path, count: int) -> None:
    random, linked, errors = np.random.default_rng(0), defaultdict(list), []
    photo = read_photo(data / "research/field-cracks/images/image_0000648.jpg")
    gauge = photo[int(0.38 * len(photo)) : int(0.68 * len(photo)), int(0.12 * photo.shape[1]) :]
    paths = sorted(data.glob("open/cast-walls/images/*"))[2::4][: count + 1]
    for other, wall in pairwise(map(read_photo, paths)):
        for title, first, second in pairs_of(wall, other, gauge, random):
            linked[title].append(overlap_of(("first", "second"), first, second) is not None)
        errors += carried_errors(wall, random)
    for title, outcomes in linked.items():
        print(f"{title}: {sum(outcomes)} of {len(outcomes)} linked")
    print(f"a scale reached {len(errors)} of {7 * (len(paths) - 1)} slanted views")
    for title, own in zip(("length error", "area error", "stated error"), np.transpose(errors), strict=True):
        print(f"    {title}: median {np.median(own):.2%}, largest {own.max():.2%}")


def scaling(most: int) -> None:
    """Place walls of five stamped photos each, with their views read from disk as `inspect` does."""
    with tempfile.TemporaryDirectory() as folder:
        names, describing = [str(at) for at in range(most + 10)], []
        for at, name in enumerate(names):
            if at % 5 == 0:
                wall = walls.concrete(at, (2200, 700))
            rgb = walls.shoot(wall, walls.camera((400 + at % 5 * 350, 350), 640, tilt=15, towards=at * 77), seed=at)
            start = time.process_time()
            Path(folder, name).write_bytes(view_of(walls.pasted(rgb, walls.stamp(), 0.4, (1, 1))).to_bytes())
            describing.append(time.process_time() - start)

        def load(name: str) -> View:
            return View.from_bytes(Path(folder, name).read_bytes())

        overlaps: list = []
        for old, count in (0, most // 10), (0, most), (most, most + 10):
            start = time.process_time()
            overlaps = find_overlaps(names[:count], names[old:count], load, known=overlaps if old else ())
            surfaces = arrange([Photo(name, name, 640, 480) for name in names[old:count]], overlaps)
            seconds = time.process_time() - start + sum(describing[old:count])
            peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            walls_found = f"{len(surfaces)} surfaces of {(count - old) // 5} walls"
            print(f"{count - old} photos added to {old}: {seconds:.1f} s, {peak_gb:.2f} GB so far, {walls_found}")


def long_wall(count: int) -> None:
    photos, overlaps, cameras = walls.surveyed(count)
    start = time.process_time()
    scales = arrange(photos, overlaps)[0][1]
    print(f"one wall of {count} photos: arranged in {time.process_time() - start:.1f} s")
    for at in 10, count // 10, count - 1:
        scale = scales[photos[at].name]
        true = zoom_at(np.linalg.inv(cameras[at]), (800, 600))
        error = zoom_at(np.reshape(scale.homography, (3, 3)), (800, 600)) / true - 1
        print(f"    photo {at}: its scale is {error:+.1%} off, and states {scale.relative_error:.1%}")


def slanted_scales(rows: int = 10) -> None:
    """Carry a plain scale along rows of photos through any usual lens, with a pixel of noise on their points."""
    for count, tilt in product((2, 3, 4), (0, 10, 20)):
        random, errors = np.random.default_rng(1), []
        for _ in range(rows):
            focal, tilts = random.uniform(1.1, 2.4), [tilt, *random.uniform(0, 25, count - 1)]
            cameras = [
                walls.camera((450 * at, 0), 1000, SIZE, own, random.uniform(0, 360), focal=focal)
                for at, own in enumerate(tilts)
            ]
            photos = [
                Photo(str(at), "", *SIZE, scale=None if at else Scale(1000 / SIZE[0], "given")) for at in range(count)
            ]
            overlaps = [
                walls.overlap_between((str(at), str(at + 1)), cameras[at : at + 2], SIZE, random, 1.0)
                for at in range(count - 1)
            ]
            scale = arrange(photos, overlaps)[0][1][photos[-1].name]
            wall_to_mm = np.reshape(scale.homography, (3, 3)) @ cameras[-1]
            lengths = np.linalg.svd(jacobian(wall_to_mm, (450 * (count - 1), 0)), compute_uv=False)
            errors.append((np.abs(lengths - 1).max(), scale.relative_error))
        true, stated = np.transpose(errors)
        print(
            f"{count} photos, slanted by {tilt}: the last is {np.median(true):.1%} off at the median, at most "
            f"{true.max():.1%}; {(true > 2 * stated).sum()} of {rows} are beyond twice their stated error"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["real", "views", "slant", "scaling"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--walls", type=int, default=9)
    parser.add_argument("--photos", type=int, default=2000)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    if options.what == "scaling":
        scaling(options.photos)
        long_wall(options.photos)
    elif options.what == "slant":
        slanted_scales()
    elif options.data is None:
        parser.error("give the data folder")
    elif options.what == "real":
        real(options.data)
    else:
        simulated(options.data, options.walls)


if __name__ == "__main__":
    main()

"""Check that `inspect` keeps flat memory and linear time on large mosaics and on very many photos.

    python benchmarks/inspect_size.py PHOTOS... [--mosaics 0.1 0.4] [--counts 2000 20000] [--model M]

PHOTOS are folders with real JPEGs of 12 MP or more, from which the inputs are pieced together. Each pair of sizes is
run so that their rates and peaks can be compared. The many photos are small, are not linked, and go to a model that
merely marks dark pixels: a network's cost is the same for each, and would hide any growth in the rest.
"""

import argparse
import math
import sys
import tempfile
from pathlib import Path

import rasterio
from inspect_runs import Run, compile_package, large_photos, patchwork, print_table, run_inspect, write_crops
from rasterio.transform import from_origin

import bridgeseg

BLOCK_PX = 2048
SMALL_PX = 96
DARK_LEVEL = 45
DISTINCT_PHOTOS = 200


def write_mosaic(sources: list[Path], path: Path, side_px: int) -> None:
    """Write a square, tiled, JPEG-compressed GeoTIFF with one corner block masked as no-data."""
    photos = [bridgeseg.read_photo(source) for source in sources]
    layout = {"tiled": True, "blockxsize": 512, "blockysize": 512, "compress": "JPEG", "photometric": "YCBCR"}
    place = {"crs": "EPSG:32633", "transform": from_origin(500_000, 5_000_000, 0.0002, 0.0002)}
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
        rasterio.open(path, "w", "GTiff", side_px, side_px, 3, dtype="uint8", bigtiff="YES", **layout, **place) as file,
    ):
        for top in range(0, side_px, BLOCK_PX):
            for left in range(0, side_px, BLOCK_PX):
                rgb = patchwork(photos, left, top, min(BLOCK_PX, side_px - left), min(BLOCK_PX, side_px - top))
                window = rasterio.windows.Window(left, top, rgb.shape[1], rgb.shape[0])
                file.write(rgb.transpose(2, 0, 1), window=window)
                file.write_mask(bool(top or left), window=window)


def row_of(title: str, run: Run, rate: str, out: Path) -> list[str]:
    defects = sum(len(photo.defects) for photo in bridgeseg.open_inspection(out).photos(shapes=False))
    return [title, f"{defects:,}", f"{run.seconds:.1f}", rate, f"{run.peak_mb:.0f}"]


def check_mosaic(sources: list[Path], gigapixels: float, models: list[str], scratch: Path) -> list[list[str]]:
    side_px = round(math.sqrt(gigapixels * 1e9))
    write_mosaic(sources, scratch / "mosaic.tif", side_px)
    run = run_inspect(scratch / "mosaic.tif", scratch / "out", models)
    return [row_of(f"{side_px:,} px square GeoTIFF", run, f"{run.seconds / gigapixels:.1f} ms/MP", scratch / "out")]


def check_count(sources: list[Path], count: int, scratch: Path) -> list[list[str]]:
    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    from fakes import dark_model

    models = [str(dark_model(scratch / "dark.onnx", level=DARK_LEVEL))]
    write_crops(sources, scratch / "crops", DISTINCT_PHOTOS, SMALL_PX, SMALL_PX)
    for number in range(count):
        (folder := scratch / "photos" / str(number // 1000)).mkdir(parents=True, exist_ok=True)
        jpeg = (scratch / "crops" / f"{number % DISTINCT_PHOTOS}.jpg").read_bytes()
        (folder / f"{number}.jpg").write_bytes(jpeg + b"%d" % number)  # An exact copy would not be inspected again.
    rows = []
    for title in f"{count:,} photos of {SMALL_PX} px", "The same again, all done":
        run = run_inspect(scratch / "photos", scratch / "out", models, "--no-overlap")
        rows.append(row_of(title, run, f"{1000 * run.seconds / count:.2f} ms/photo", scratch / "out"))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--mosaics", nargs="*", type=float, default=[0.1, 0.4], metavar="GIGAPIXELS")
    parser.add_argument("--counts", nargs="*", type=int, default=[2000, 20_000])
    parser.add_argument("--model", action="append", default=[], help="for the mosaics")
    options = parser.parse_args()

    compile_package()
    sources, rows = large_photos(options.photos), []
    for gigapixels in options.mosaics:
        with tempfile.TemporaryDirectory() as scratch:
            rows += check_mosaic(sources, gigapixels, options.model, Path(scratch))
    for count in options.counts:
        with tempfile.TemporaryDirectory() as scratch:
            rows += check_count(sources, count, Path(scratch))
    print_table(["Input", "Defects", "Seconds", "Rate", "Peak MB"], rows)


if __name__ == "__main__":
    main()

"""What measuring costs: python benchmarks/measuring.py PHOTOS [--model M]

Prints its CPU time for each photo of a folder and for a photo with 5,000 defects, and its share of that of `inspect`.
"""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import bridgeseg
from bridgeseg.measuring import measure_regions
from bridgeseg.measuring.quality import photo_warnings
from bridgeseg.media.find import find_photos


def share_of_inspect(folder: Path, model: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        start = time.process_time()
        bridgeseg.inspect(folder, out=out, models=[model], mm_per_px=0.2)
        whole = time.process_time() - start
    segmenter, measuring, count = bridgeseg.load_model(model), 0.0, 0
    for path in find_photos(folder):
        rgb = bridgeseg.read_photo(path)
        regions = segmenter.candidates(rgb)
        start = time.thread_time()
        count += len(measure_regions(rgb, regions))
        photo_warnings(rgb)
        measuring += (own := time.thread_time() - start)
        print(f"{path.name}: {rgb.size / 3e6:.0f} MP, {len(regions)} candidates, {1000 * own:.0f} ms")
    print(f"{count} defects: measuring takes {measuring:.2f} of inspect's {whole:.2f} CPU s ({measuring / whole:.0%})")


def crowded_photo() -> None:
    """Measure 5,000 cracks 40 px long, at all angles, on 16 MP."""
    mask = np.zeros((3456, 4608), np.uint8)
    for number in range(5000):
        centre = np.array([number % 80, number // 80]) * 54 + 27
        half = 20 * np.array([np.cos(number), np.sin(number)])
        cv2.line(mask, (centre - half).astype(int), (centre + half).astype(int), 1, 3)
    rgb = cv2.cvtColor(160 - 130 * mask, cv2.COLOR_GRAY2RGB)
    start = time.process_time()
    count = len(bridgeseg.measure(rgb, {"crack": mask}, mm_per_px=0.2))
    print(f"{count} cracks on one photo: {time.process_time() - start:.1f} CPU s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--model", default="default")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)  # Work handed to other threads would escape the count.
    share_of_inspect(arguments.photos, arguments.model)
    crowded_photo()

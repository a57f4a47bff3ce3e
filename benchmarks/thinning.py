"""Our thinning beside scikit-image's, which must be installed for this: python benchmarks/thinning.py MASKS...

MASKS are folders of PNG masks. Both thin each connected patch within its own box.
"""

import argparse
import importlib
import time
from pathlib import Path

import cv2
import numpy as np

from bridgeseg.geometry import regions_of
from bridgeseg.geometry.thinning import PackedMasks

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    paths = [path for folder in parser.parse_args().folders for path in sorted(folder.glob("*.png"))]
    start = time.process_time()
    skeletonize = importlib.import_module("skimage.morphology").skeletonize
    importing = time.process_time() - start
    ours, theirs = [], []
    for path in paths:
        if regions := regions_of("", cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) > 0):
            start = time.process_time()
            PackedMasks(regions).thin()
            ours.append(time.process_time() - start)
            start = time.process_time()
            for region in regions:
                skeletonize(region.mask)
            theirs.append(time.process_time() - start)
    print(f"On {len(ours)} masks scikit-image takes {sum(theirs) / sum(ours):.1f} times as long.")
    print(f"Importing it takes as long as we take for {importing / np.mean(ours):.0f} masks.")

"""Time `bridgeseg check` on many photos, against decoding the same files with Pillow alone.

Usage: check_dataset.py DATA [PHOTOS]
DATA holds images/, masks/ (PNG) and classes.txt. Its photos are linked again and again to make PHOTOS (10,000).
"""

import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from PIL import Image

from bridgeseg.datasets import read_dataset

PEER_SHARE = 10  # Pillow decodes one photo in this many.


def main(data: Path, count: int) -> None:
    samples = read_dataset(data).samples
    with tempfile.TemporaryDirectory() as scratch:
        root, files = Path(scratch) / "set", []
        for index, sample in enumerate(islice(cycle(samples), count)):
            mask = (data / "masks" / sample.name).with_suffix(".png").resolve()
            for folder, source in ("images", sample.photo), ("masks", mask):
                (root / folder).mkdir(parents=True, exist_ok=True)
                (root / folder / f"{index}{source.suffix}").symlink_to(source)
                files += [source] * (index % PEER_SHARE == 0)
        shutil.copy(data / "classes.txt", root)
        started = time.perf_counter()
        command = [sys.executable, "-m", "bridgeseg", "check", root, "--json", "--sheet", Path(scratch) / "sheet.jpg"]
        found = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        wall_s, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    started = time.process_time()
    for file in files:
        with Image.open(file) as image:
            image.load()
    peer_s, cpu_s = (time.process_time() - started) * PEER_SHARE, used.ru_utime + used.ru_stime
    width, height = samples[0].size
    print(f"check, {found['photos']:,} photos of {width}x{height} px: {wall_s:.1f} s, {used.ru_maxrss / 1024:.0f} MB")
    print(f"CPU time {cpu_s:.1f} s, {cpu_s / peer_s:.1f} times that of decoding alone ({peer_s:.1f} s)")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) == 3 else 10_000)

"""What the two benchmarks of `inspect` share: inputs cut from real photos, and timed runs of the command."""

import compileall
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

import bridgeseg
from bridgeseg.media.find import find_photos
from bridgeseg.media.photo import photo_size, read_photo
from bridgeseg.records import Rgb
from bridgeseg.store.staleness import digest_of

# A process starts with its parent's peak memory on record, so the command is started from an almost empty one.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e6)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def run_command(*arguments: object) -> Run:
    """Run `bridgeseg` in a new process."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "bridgeseg", *map(str, arguments)]
    return Run(*map(float, subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split()))


def run_inspect(photos: Path, out: Path, models: list[str], *options: str) -> Run:
    named = (f"--model={name}" for name in models)
    return run_command("inspect", photos, "--out", out, "--mm-per-px", 0.2, *named, *options)


def compile_package() -> None:
    """Compile bridgeseg's source, as an installer does. Where Python may not store that, every start repeats it."""
    compileall.compile_dir(Path(bridgeseg.__file__).parent, quiet=1)


def large_photos(folders: list[Path]) -> list[Path]:
    """List the JPEGs of 12 MP and more. Of several with the same bytes, `inspect` would do only one."""
    jpegs = [path for folder in folders for path in find_photos(folder) if path.suffix.lower() in (".jpg", ".jpeg")]
    distinct = {digest_of(path): path for path in jpegs if np.prod(photo_size(path)) >= 12e6}
    if not distinct:
        sys.exit(f"No JPEG of 12 MP or more in {', '.join(map(str, folders))}.")
    return list(distinct.values())


def patchwork(photos: list[Rgb], left: int, top: int, width: int, height: int) -> Rgb:
    """Return a window of an endless wall that is papered with the photos at their own resolution."""
    down, across = (min(photo.shape[axis] for photo in photos) for axis in (0, 1))
    rgb = np.empty((height, width, 3), np.uint8)
    for row in range(top // down, (top + height - 1) // down + 1):
        for column in range(left // across, (left + width - 1) // across + 1):
            y, x = row * down - top, column * across - left
            part = photos[(row + column) % len(photos)][
                max(-y, 0) : min(down, height - y), max(-x, 0) : min(across, width - x)
            ]
            rgb[max(y, 0) : max(y, 0) + part.shape[0], max(x, 0) : max(x, 0) + part.shape[1]] = part
    return rgb


def write_crops(sources: list[Path], folder: Path, count: int, width: int, height: int) -> None:
    """Write JPEGs cut from random places of the wall."""
    photos, rng = [read_photo(path) for path in sources], np.random.default_rng(0)
    folder.mkdir(parents=True)
    for number in range(count):
        left, top = rng.integers(0, 20_000, 2).tolist()
        Image.fromarray(patchwork(photos, left, top, width, height)).save(folder / f"{number}.jpg", quality=90)


def print_table(head: list[str], rows: list[list[str]]) -> None:
    """Print a Markdown table."""
    widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]
    for row in head, ["-" * width for width in widths], *rows:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
    print(flush=True)

"""Time the commands that have no benchmark of their own, on each of some datasets.

    python benchmarks/commands.py DATA... [--without-training]

Each is labelled and shows cracks. The peer is Pillow decoding the same photos on one core.
"""

import argparse
import tempfile
from pathlib import Path

from inspect_floor import seconds_of
from inspect_runs import compile_package, print_table, run_command
from PIL import Image

from bridgeseg.datasets import read_dataset

COMPARISON = '[train]\nsteps = 20\nvalidations = 1\n[[arm]]\nnet = "compact"\n'


def decode(photos: list[Path]) -> None:
    for path in photos:
        with Image.open(path) as image:
            image.load()


def time_commands(data: Path, scratch: Path, training: bool) -> None:
    samples, run = read_dataset(data).samples, scratch / "run"
    (scratch / "arms.toml").write_text(COMPARISON)
    commands = {
        "info": ("info",),
        "check": ("check", data),
        "evaluate --split all": ("evaluate", data, "--split", "all"),
    }
    with_torch = {
        "train --steps 20": ("train", data, "--out", run, "--steps", 20),
        "export": ("export", run),
        "export --int8": ("export", run, "--int8"),
        "compare, one arm of 20 steps": ("compare", scratch / "arms.toml", "--data", data, "--out", scratch / "arms"),
    }
    commands |= with_torch if training else {}
    peer = seconds_of(lambda: decode([each.photo for each in samples]))
    megapixels = sum(width * height for width, height in (each.size for each in samples)) / 1e6
    print(f"{data.name}: {len(samples)} photos, {megapixels:.0f} MP, decoded in {peer:.2f} s\n")
    runs = {title: run_command(*arguments) for title, arguments in commands.items()}
    rows = [[title, f"{r.seconds:.1f}", f"{r.seconds / peer:.1f}", f"{r.peak_mb:.0f}"] for title, r in runs.items()]
    print_table(["Command", "Seconds", "Times decoding", "Peak MB"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("datasets", type=Path, nargs="+")
    parser.add_argument("--without-training", action="store_true", help="leave out train, export and compare")
    options = parser.parse_args()
    compile_package()
    for dataset in options.datasets:
        with tempfile.TemporaryDirectory() as folder:
            time_commands(dataset, Path(folder), not options.without_training)

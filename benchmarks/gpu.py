"""Check a CUDA machine, time `inspect`, and compare the papers' networks: slim first, then at full size.

    python3 tasks.py gpu --pack DATA    # once, on a machine with the data and a connection
    python3 tasks.py gpu                # on the GPU's machine, offline; repeat it until it no longer says "Paused"

Each call ends within nine minutes. `--rehearse --device cpu` goes the whole way with a few photos and steps.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

BENCHMARKS = Path(__file__).resolve().parent
ROOT = BENCHMARKS.parent
PIECE_MINUTES = 9.0
COMPARISON_MINUTES = 7.0  # At most six of training, and one to load and to score.
CHECKED = ("compact", "trans-dcn", "pid-mhenet")
SETS, SEEDS = ("sheath", "concrete"), (0, 1, 2)
UNUSED_WEIGHTS = ("blocks.4.", "conv_head.", "norm_head.", "classifier.")
REHEARSAL_PHOTOS, REHEARSAL_FRAMES, REHEARSAL_STEPS = 8, 28, 2

Command = Sequence[object]


@dataclass(frozen=True)
class Stage:
    """Commands that run side by side, by the names of their logs."""

    commands: dict[str, Command]
    minutes: float


def pack(data: Path, folder: Path) -> None:
    """Write what cannot be made offline: the concrete set, and the slim networks' encoder as a Hugging Face cache."""
    from huggingface_hub import hf_hub_download
    from paper_sets import write_concrete
    from safetensors.torch import load_file, save_file

    from bridgeseg.nets.backbone import MOBILENET

    write_concrete(data, folder / "concrete")
    weights = Path(hf_hub_download(f"timm/{MOBILENET}", "model.safetensors"))
    copy = folder / "hub" / weights.relative_to(weights.parents[3])
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copytree(weights.parents[2] / "refs", copy.parents[2] / "refs", dirs_exist_ok=True)
    used = {name: tensor for name, tensor in load_file(weights).items() if not name.startswith(UNUSED_WEIGHTS)}
    save_file({name: tensor.half() if tensor.ndim > 1 else tensor for name, tensor in used.items()}, copy)


def thinned(dataset: Path, copy: Path) -> Path:
    """Copy a few photos of each split."""

    def left_out(folder: str, names: list[str]) -> set[str]:
        return set(names) - set(sorted(names)[:: max(1, len(names) // REHEARSAL_PHOTOS)])

    return shutil.copytree(dataset, copy, ignore=left_out, dirs_exist_ok=True)


def stages_of(options: argparse.Namespace) -> list[Stage]:
    out, concrete = options.out, options.packed / "concrete"
    data = {"sheath": out / "sheath-frames", "concrete": concrete}
    steps, frames = (), ()
    if options.rehearse:
        data["concrete"] = thinned(concrete, out / "concrete-photos")
        steps, frames = ("--steps", REHEARSAL_STEPS), ("--frames", REHEARSAL_FRAMES)
    device = ("--device", options.device, *steps)

    def compare(name: str, *more: object) -> Command:
        file, folders = ROOT / "comparisons" / f"{name}.toml", ("--data", data[name.split("-")[0]], "--out", out / name)
        return "-m", "bridgeseg", "compare", file, *folders, *device, "--no-latency", *more

    def trials(names: Sequence[str], seeds: Sequence[int]) -> Stage:
        commands = {f"{name}.seed{seed}": compare(name, "--seed", seed) for seed in seeds for name in names}
        return Stage(commands, COMPARISON_MINUTES)

    check, slim = BENCHMARKS / "device_check.py", [f"{name}-slim" for name in SETS]
    checks = {f"check-{net}": (check, net, data["concrete"], out / "checks" / net, *device) for net in CHECKED}
    inspect = ("-m", "bridgeseg", "inspect", data["concrete"] / "images" / "val", "--out", out / "inspection")
    seeds = SEEDS[:1] if options.rehearse else SEEDS
    return [
        Stage(checks | {"sheath-frames": (BENCHMARKS / "paper_sets.py", "sheath", data["sheath"], *frames)}, 2),
        Stage({"inspect": inspect}, 0.5),
        trials(slim, seeds),
        *(trials([name], [seed]) for seed in seeds for name in SETS),
        Stage({f"{name}.table": compare(name, "--no-train") for name in (*slim, *SETS)}, 0.5),
    ]


def run_logged(name: str, command: Command, options: argparse.Namespace) -> bool:
    """Run one command and tell whether it passed. Its log gets the ending .log only if it did."""
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str((options.packed / "hub").resolve())}
    variables = os.environ | offline | {"OMP_NUM_THREADS": "1", "PYTHONUNBUFFERED": "1"}
    log, began = options.out / "logs" / f"{name}.unfinished", time.monotonic()
    with log.open("w") as file:
        words = [sys.executable, *map(str, command)]
        passed = subprocess.run(words, stdout=file, stderr=subprocess.STDOUT, env=variables).returncode == 0
        verdict = f"{name}: {'passed' if passed else 'FAILED'} after {time.monotonic() - began:.1f} s"
        print(verdict, file=file)
    print(verdict if passed else log.read_text()[-1500:], flush=True)
    if passed:
        log.replace(log.with_suffix(".log"))
    return passed


def run_piece(options: argparse.Namespace) -> str | None:
    """Run the unfinished stages that fit in the time. Return what to say if not all is done."""
    (options.out / "logs").mkdir(parents=True, exist_ok=True)
    began, failed, started = time.monotonic(), [], False
    for stage in stages_of(options):
        chosen = (name for name in stage.commands if any(fnmatch(name, pattern) for pattern in options.only))
        waiting = [name for name in chosen if not (options.out / "logs" / f"{name}.log").exists()]
        if not waiting:
            continue
        ends_after = (time.monotonic() - began) / 60 + (0 if options.rehearse else stage.minutes)
        if started and ends_after > options.minutes:
            print("Paused. Repeat the command to go on.")
            break
        with ThreadPoolExecutor(len(waiting)) as pool:
            runs = {name: pool.submit(run_logged, name, stage.commands[name], options) for name in waiting}
        failed, started = failed + [name for name, run in runs.items() if not run.result()], True
    return f"Failed: {', '.join(failed)}. See {options.out / 'logs'}." if failed else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pack", type=Path, metavar="DATA", help="only write --packed, from the public datasets")
    parser.add_argument("--packed", type=Path, default=ROOT / "out" / "gpu-data", help="default: out/gpu-data")
    parser.add_argument("--out", type=Path, help="default: out/gpu, or out/gpu-rehearsal")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--minutes", type=float, default=PIECE_MINUTES, help="begin no stage that would end later")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN", help="of the logs' names, as check-*")
    parser.add_argument("--rehearse", action="store_true")
    options = parser.parse_args()
    options.out = options.out or ROOT / "out" / ("gpu-rehearsal" if options.rehearse else "gpu")
    if options.pack:
        return pack(options.pack, options.packed)
    if not (options.packed / "hub").is_dir():
        sys.exit(f"{options.packed} holds no packed data. Run this with --pack DATA first, and bring that folder.")
    from bridgeseg.errors import UsageError
    from bridgeseg.training.device import device_named

    try:
        device_named(options.device)
    except UsageError as error:
        sys.exit(str(error))
    sys.exit(run_piece(options))


if __name__ == "__main__":
    main()

"""Score and time `bridgeseg cable` on simulated climbs.

cables.py accuracy FOLDER [--family first|second] [--first-seed N] [--climbs N] [--length-m M]
cables.py speed FOLDER

The climbs are written to FOLDER and used again by later runs. `speed` compares the command with the recording's
length and with decoding alone, on a climb and on the same videos played ten times in a row.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import av
import msgspec
import numpy as np
from other_sheaths import simulate_other

from bridgeseg.cable.rig import read_rig
from bridgeseg.cable.run import inspect_cable
from bridgeseg.cable.simulator.climb import PERIOD_MM, Climb, simulate
from bridgeseg.cable.simulator.scoring import DefectOutcome, score
from bridgeseg.cable.simulator.surface import TrueDefect
from bridgeseg.media.video import Video

FPS = 12.5  # Of the scored climbs: half the usual frames, which halves the work and is harder to follow.


def recorded(folder: Path, climb: Climb) -> None:
    if not (folder / "truth.json").exists():
        simulate(folder, climb)


def scored_climb(folder: Path, family: str, seed: int, length_m: float) -> Path:
    """Simulate a climb, unless it is there already, and return its folder."""
    here = folder / f"{family}{seed}-{length_m:g}m"
    if family == "first":
        # Every fourth rig is tilted, and the direction of travel and of the clock take turns.
        tilt = {"tilt_deg": 30, "distance_mm": 105} if seed % 4 == 3 else {}
        ways = {"up_the_frame": seed % 3 > 0, "clockwise": seed % 2 == 0}
        recorded(here, Climb(seed, length_m, defects_per_m=8, fps=FPS, **ways, **tilt))
    elif not (here / "truth.json").exists():
        simulate_other(here, seed, length_m, FPS)
    return here


def accuracy(climbs: Iterable[Path], length_m: float, model: str) -> None:
    outcomes, false_alarms, doubtful, kept = list[DefectOutcome](), list[int](), 0, 0
    for here in climbs:
        truth = msgspec.json.decode((here / "truth.json").read_bytes(), type=list[TrueDefect])
        inspection = inspect_cable(here / "rig.toml", here / "out", [model], notify=print)
        found = [one for photo in inspection.photos(doubtful=True) for one in photo.defects]
        listed, diameter_mm = (
            [one for one in found if one.status != "doubtful"],
            read_rig(here / "rig.toml").diameter_mm,
        )
        own, false = score(truth, listed, diameter_mm)
        with_doubtful = score(truth, found, diameter_mm)[0]
        kept += sum(bool(wider.found) and not one.found for one, wider in zip(own, with_doubtful, strict=True))
        print(f"{here.name}: {sum(len(one.found) == 1 for one in own)} of {len(own)} once, {len(false)} false alarms")
        outcomes, doubtful = outcomes + own, doubtful + len(found) - len(listed)
        false_alarms.append(len(false))
    once, metres = [one for one in outcomes if len(one.found) == 1], length_m * len(false_alarms)
    print(f"{len(once)} of {len(outcomes)} defects listed once ({len(once) / len(outcomes):.1%}) in {metres:g} m")
    print(f"missed {sum(not one.found for one in outcomes)}, split {sum(len(one.found) > 1 for one in outcomes)}")
    print(f"false alarms {sum(false_alarms)} ({10 * sum(false_alarms) / metres:.2f} in 10 m)")
    print(f"most on one sheath {max(false_alarms)}; sheaths with any {np.count_nonzero(false_alarms)}")
    print(f"doubtful candidates {doubtful}, which hold {kept} of the missed defects")
    print(f"right class {np.mean([one.found[0].label == one.true.label for one in once]):.1%}")
    for name, errors, limit in (
        ("along, mm", [one.along_error_mm for one in once], 5),
        ("along, % of the way", [one.along_error_mm / one.true.along_m / 10 for one in once], 1),
        ("clock, hours", [one.clock_error for one in once], 0.5),
        ("length of lines, %", [100 * one.size_error for one in once if one.true.length_mm], 10),
        ("area of patches, %", [100 * one.size_error for one in once if not one.true.length_mm], 10),
    ):
        sizes = np.abs(errors)
        within = np.mean(sizes <= limit)
        print(f"{name}: median {np.median(sizes):.2f}, worst {sizes.max():.2f}, {within:.1%} within {limit}")


def speed(folder: Path, model: str) -> None:
    # One period of the sheath's pattern, without twist, so that the videos join up when they are repeated.
    short, long = folder / "short", folder / "long"
    with ProcessPoolExecutor(1) as apart:  # A child's peak memory starts from its parent's.
        apart.submit(recorded, short, Climb(100, (PERIOD_MM - 5.4) / 1000, halts=False, twist_deg_m=0)).result()
    long.mkdir(exist_ok=True)
    (long / "rig.toml").write_bytes((short / "rig.toml").read_bytes())
    for video in short.glob("*.mp4"):
        repeat(video, long / video.name, 10)
    started = time.perf_counter()
    frames = [sum(1 for _ in Video(video)) for video in short.glob("*.mp4")]
    decoding_s = time.perf_counter() - started
    for here, times in (short, 1), (long, 10):
        command = [
            sys.executable,
            "-m",
            "bridgeseg",
            "cable",
            here / "rig.toml",
            "--out",
            here / "out",
            "--model",
            model,
        ]
        started = time.perf_counter()
        _, status, used = os.wait4(subprocess.Popen(command).pid, 0)
        wall_s, recorded_s = time.perf_counter() - started, times * frames[0] / 25
        if status:
            sys.exit("The command failed.")
        print(
            f"{recorded_s:.1f} s recorded: {wall_s:.1f} s ({recorded_s / wall_s:.2f} times real time, "
            f"{wall_s / times / decoding_s:.1f} times decoding on one core), "
            f"CPU {used.ru_utime + used.ru_stime:.1f} s, {used.ru_maxrss / 1024:.0f} MB"
        )


def repeat(source: Path, target: Path, times: int) -> None:
    """Copy a video's packets several times over, which is far quicker than simulating a long climb."""
    with av.open(source) as first, av.open(target, "w") as out:
        stream, length = out.add_stream_from_template(first.streams.video[0]), first.streams.video[0].duration
        for turn in range(times):
            with av.open(source) as again:
                for packet in (packet for packet in again.demux() if packet.size):
                    packet.pts, packet.dts, packet.stream = (
                        packet.pts + turn * length,
                        packet.dts + turn * length,
                        stream,
                    )
                    out.mux(packet)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("accuracy", "speed"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--family", choices=("first", "second"), default="first")
    parser.add_argument("--first-seed", type=int, default=4000)
    parser.add_argument("--climbs", type=int, default=48)
    parser.add_argument("--length-m", type=float, default=1.0)
    parser.add_argument("--model", default="sheath")
    options = parser.parse_args()
    if options.what == "speed":
        speed(options.folder, options.model)
    else:
        seeds = range(options.first_seed, options.first_seed + options.climbs)
        climbs = (scored_climb(options.folder, options.family, seed, options.length_m) for seed in seeds)
        accuracy(climbs, options.length_m, options.model)

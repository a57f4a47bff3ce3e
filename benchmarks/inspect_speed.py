"""Time the whole of `inspect`, JPEG to report, beside other networks' bare forward passes and beside the floor.

    python benchmarks/inspect_speed.py PHOTOS... [--sizes 16mp ...] [--peers unet-resnet18 ...] [--model M]

PHOTOS are folders with real JPEGs of 12 MP or more. They are the "16mp" size as they are; the other sizes are cut or
pieced together from them at their own resolution. The peers need the "train" extra the first time, and are then cached.
"""

import argparse
import math
import platform
import shutil
import statistics
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import bridgeseg  # isort: skip  (it turns the runtime's telemetry off)
import numpy as np
import onnxruntime
from inspect_floor import CORES, Counted, count_networks, floor_seconds, matrix_rates, seconds_of
from inspect_runs import compile_package, large_photos, print_table, run_command, run_inspect, write_crops

from bridgeseg.media.find import find_photos
from bridgeseg.media.photo import photo_size

PEERS = ("unet-resnet18", "segformer-b0")
PEER_PX = 512
# Count, width and height.
CROPS = {"tile": (200, 224, 224), "frame": (40, 960, 540), "2mp": (16, 1632, 1224), "200mp": (1, 16320, 12240)}
SIZES = ("tile", "frame", "2mp", "16mp", "200mp")
LARGE_COUNT = 12
TURNS = {"2mp": 5, "16mp": 5}  # The command and the peers take this many turns, and the medians are given.


def export_peer(name: str, path: Path) -> None:
    """Write a network with random weights, which cost the same time as trained ones."""
    import torch

    net = bridgeseg.nets.build(name, classes=2, pretrained=False).eval()
    net = getattr(net, "for_export", lambda: net)()  # The quicker form, where a network has one.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        example = (torch.zeros(1, 3, PEER_PX, PEER_PX),)
        torch.onnx.export(net, example, path.with_suffix(".part"), input_names=["x"], opset_version=18, dynamo=False)
    path.with_suffix(".part").replace(path)


def peer_seconds_per_mp(path: Path) -> float:
    """Time a bare forward pass in the quicker of two ways: all cores on one image, or one image on each core."""
    feed = {"x": np.random.default_rng(0).standard_normal((1, 3, PEER_PX, PEER_PX), np.float32)}

    def seconds_per_image(threads: int, images: int) -> float:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        with ThreadPoolExecutor(images) as pool:

            def forward() -> object:
                return list(pool.map(lambda _: session.run(None, feed), range(images)))

            return seconds_of(forward, repeats=5 if seconds_of(forward) < 0.8 else 3) / images

    return min(seconds_per_image(CORES, 1), seconds_per_image(1, CORES)) / (PEER_PX**2 / 1e6)


def exported_peers(names: list[str], cache: Path) -> list[Path]:
    cache.mkdir(parents=True, exist_ok=True)
    missing = [name for name in names if not (cache / f"{name}.onnx").exists()]
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # Keeps torch and its threads out of the timings.
        list(pool.map(export_peer, missing, [cache / f"{name}.onnx" for name in missing]))
    return [cache / f"{name}.onnx" for name in names]


def make_photos(size: str, sources: list[Path], folder: Path) -> None:
    if size in CROPS:
        write_crops(sources, folder, *CROPS[size])
        return
    folder.mkdir()
    for number, source in enumerate(sources[:LARGE_COUNT]):
        shutil.copyfile(source, folder / f"{number}{source.suffix}")


def time_size(
    size: str, sources: list[Path], models: list[str], rates: np.ndarray, networks: list[Counted], peers: list[Path]
) -> list[str]:
    """Return a table row. The peers are timed after each run of the command, since a machine's speed drifts."""
    with tempfile.TemporaryDirectory() as name:
        scratch, folder = Path(name), Path(name, "photos")
        make_photos(size, sources, folder)
        sizes = [photo_size(path) for path in find_photos(folder)]
        megapixels = sum(map(math.prod, sizes)) / 1e6
        runs, leads = [], []
        for turn in range(TURNS.get(size, 1)):
            runs.append(run_inspect(folder, scratch / f"command-{turn}", models))
            leads.append([peer_seconds_per_mp(peer) * megapixels / runs[-1].seconds for peer in peers])
        command = sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
        for network in networks:
            network.forget()
        api = seconds_of(lambda: bridgeseg.inspect(folder, scratch / "api", models=models, mm_per_px=0.2))
        floor = floor_seconds(folder, networks, rates, scratch)
    row = [size, str(len(sizes)), f"{command.seconds:.2f}", f"{len(sizes) / command.seconds:.2f}"]
    row += [f"{1000 * seconds / megapixels:.1f}" for seconds in (command.seconds, api, floor)]
    row += [f"{command.seconds / floor:.1f}", f"{command.cpu_seconds / command.seconds:.2f}", f"{command.peak_mb:.0f}"]
    return row + [f"{lead:.1f}" for lead in np.median(leads, axis=0)]


def time_cold_starts(sources: list[Path], models: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        write_crops(sources, Path(name, "photos"), 1, 640, 480)
        helps = [run_command("--help").seconds for _ in range(3)]
        colds = [run_inspect(Path(name, "photos"), Path(name, str(turn)), models).seconds for turn in range(3)]
        bridgeseg.inspect(
            Path(name, "photos"), Path(name, "warm"), models=models
        )  # The API is timed after its imports.
    print(f"--help: {statistics.median(helps):.2f} s. One 640x480 photo, cold: {statistics.median(colds):.2f} s.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--peers", nargs="*", default=PEERS, help="any of the networks that `train` knows")
    parser.add_argument("--model", action="append", default=[])
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "bridgeseg" / "peers")
    options = parser.parse_args()

    compile_package()
    networks = count_networks()
    sources, rates = large_photos(options.photos), matrix_rates()
    provider = bridgeseg.load_model(*options.model).provider
    print(f"{platform.machine()}, {CORES} cores, {rates[0] / 1e9:.0f} GMAC/s in float32, {rates[1] / 1e9:.0f} in int8.")
    print(f"ONNX Runtime {onnxruntime.__version__}: ours on {provider}, the peers on CPU.")
    time_cold_starts(sources, options.model)
    peers = exported_peers(list(options.peers), options.cache)
    rows = [time_size(size, sources, options.model, rates, networks, peers) for size in options.sizes]
    head = ["Size", "Photos", "Command, s", "Photos/s", "Command, ms/MP", "API, ms/MP", "Floor, ms/MP"]
    print_table([*head, "Over floor", "Cores busy", "Peak MB", *(f"Times {name}" for name in options.peers)], rows)


if __name__ == "__main__":
    main()

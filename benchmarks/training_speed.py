"""Count the crops that a training step gets through in a second of one core, by CPU time.

    python benchmarks/training_speed.py [NET ...] [--against OTHER/src] [--crop-px 256] [--float32]

With --against, another checkout's networks take turns with this one's, and the ratio is printed.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

OWN_SOURCE = Path(__file__).parent.parent / "src"
CLASSES, BATCH, TIMED_STEPS, TURNS = 2, 4, 2, 2


def crops_per_second(name: str, crop_px: int, mixed: bool) -> float:
    """Time the forward pass, the loss, the backward pass and the optimiser, as `train` runs them."""
    import torch

    from bridgeseg import nets
    from bridgeseg.training.config import Loss, Optimiser
    from bridgeseg.training.losses import total_loss
    from bridgeseg.training.optimiser import make_optimiser

    torch.set_num_threads(1)
    net = nets.build(name, CLASSES, pretrained=False).to(memory_format=torch.channels_last).train()
    optimiser, seconds = make_optimiser(net, Optimiser()), []
    images = torch.randn(BATCH, crop_px, crop_px, 3).permute(0, 3, 1, 2)
    targets = torch.randint(2, (BATCH, CLASSES, crop_px, crop_px), dtype=torch.uint8)
    for _ in range(1 + TIMED_STEPS):  # The first also allocates, and is never the best.
        began = time.process_time()
        with torch.autocast("cpu", torch.bfloat16, mixed):
            output = net(images)
        total_loss(output, targets, Loss(), exclusive=False).backward()
        optimiser.step()
        optimiser.zero_grad()
        seconds.append(time.process_time() - began)
    return BATCH / min(seconds)


def in_checkout(source: Path, name: str, options: argparse.Namespace) -> float:
    command = [sys.executable, __file__, name, "--crop-px", str(options.crop_px), *["--float32"] * options.float32]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(source)}, text=True)
    return float(printed.split()[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("nets", nargs="*", default=["trans-dcn", "pid-mhenet"])
    parser.add_argument("--against", type=Path)
    parser.add_argument("--crop-px", type=int, default=256)
    parser.add_argument("--float32", action="store_true", help="as on a processor without bfloat16")
    options = parser.parse_args()
    for name in options.nets:
        if options.against is None:
            print(f"{name}: {crops_per_second(name, options.crop_px, not options.float32):.3f} crops a second")
            continue
        turns = [[in_checkout(source, name, options) for source in (OWN_SOURCE, options.against)] for _ in range(TURNS)]
        ours, theirs = map(max, zip(*turns, strict=True))
        print(f"{name}: {ours:.2f} crops a second against {theirs:.2f}, {ours / theirs:.2f} times")


if __name__ == "__main__":
    main()

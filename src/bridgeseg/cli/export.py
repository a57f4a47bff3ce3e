"""`bridgeseg export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bridgeseg.cli.console import complain


def export(
    run: Annotated[Path, Argument(help="A finished run's folder.")],
    int8: Annotated[bool, Option("--int8", help="Write model.int8.onnx, and say what it loses per class.")] = False,
) -> None:
    """Write a run's model as one ONNX file, checked against the network."""
    from bridgeseg import training

    result = training.export(run, int8)
    complain(f"On real tiles the float32 graph is within {result.difference:.1g} of the network's probabilities.")
    for label, (before, after) in result.int8_iou.items():
        complain(f"{label}: IoU {before:.3f} in float32, {after:.3f} in int8 ({after - before:+.3f}).")
    print(result.path)

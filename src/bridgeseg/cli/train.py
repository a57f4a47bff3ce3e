"""`bridgeseg train`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bridgeseg.cli import labels
from bridgeseg.cli.console import complain, progress_bar


@labels.with_label_options
def train(
    out: Annotated[Path, Option(metavar="RUN", help="The run's folder. The same command resumes a broken run.")],
    data: Annotated[list[Path] | None, Argument(help="Labelled datasets or reviewed inspection folders.")] = None,
    net: Annotated[str | None, Option(help="compact (default), few-shot, trans-dcn, pid-mhenet or a baseline.")] = None,
    minutes: Annotated[float | None, Option(help="Training time. Default: 10, or 2 for few-shot.")] = None,
    epochs: Annotated[float | None, Option(help="In place of --minutes: crops per training photo.")] = None,
    steps: Annotated[int | None, Option(help="In place of --minutes: optimiser steps.")] = None,
    start: Annotated[str | None, Option(help="Fine-tune default, crack, area, sheath or a run; or 'encoder'.")] = None,
    pretrained: Annotated[bool | None, Option(help="Whether to start from pretrained weights (default).")] = None,
    preset: Annotated[
        str | None, Option(help="A recipe: trans-dcn, pid-mhenet, trans-dcn-slim or pid-mhenet-slim.")
    ] = None,
    config: Annotated[Path | None, Option(metavar="FILE.toml", help="Any other settings.")] = None,
    batch: Annotated[int | None, Option(help="Crops in a step, per process.")] = None,
    seed: Annotated[int | None, Option(help="Fixes the split, the crops and the first weights.")] = None,
    device: Annotated[str | None, Option(help="auto (default), cpu, cuda, cuda:1, mps or xpu.")] = None,
    *,
    label_settings: labels.LabelSettings,
) -> None:
    """Train a model on your labels. Ends with RUN/model.onnx."""
    from bridgeseg import training
    from bridgeseg.training.config import read_settings

    options: dict[str, Any] = {"net": net, "minutes": minutes, "epochs": epochs, "steps": steps, "start": start}
    options |= {"pretrained": pretrained, "preset": preset, "batch": batch, "seed": seed}
    options |= {"device": device, "read": label_settings}
    given = {key: value for key, value in options.items() if value is not None}
    settings = training.make_config(read_settings(config) if config else {}, given)
    with progress_bar("Training") as progress:
        training.train(data or [], out, settings, progress=progress, say=complain)
    print(out / "model.onnx")

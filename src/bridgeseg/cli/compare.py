"""`bridgeseg compare`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from bridgeseg.cli.console import complain, progress_bar
from bridgeseg.errors import InputError


def compare(
    file: Annotated[Path, typer.Argument(help="A TOML file that lists the arms, their seeds and their budget.")],
    out: Annotated[Path, typer.Option(help="The folder for runs, results, the table and the plots.")],
    data: Annotated[Path | None, typer.Option(help="The dataset, in place of the file's.")] = None,
    arm: Annotated[list[str] | None, typer.Option(help="Train only this arm. May be repeated.")] = None,
    seed: Annotated[list[int] | None, typer.Option(help="Train only with this seed. May be repeated.")] = None,
    steps: Annotated[int | None, typer.Option(help="Each arm's budget, in place of the file's.")] = None,
    minutes: Annotated[float | None, typer.Option(help="The same, as training time.")] = None,
    no_pretrained: Annotated[
        bool, typer.Option("--no-pretrained", help="Start every arm from random weights.")
    ] = False,
    device: Annotated[str | None, typer.Option(help="auto (default), cpu, cuda, cuda:1, mps or xpu.")] = None,
    stop_after: Annotated[float | None, typer.Option(min=0.1, help="Pause after this many minutes.")] = None,
    no_train: Annotated[bool, typer.Option("--no-train", help="Only report the results that --out holds.")] = False,
    no_latency: Annotated[bool, typer.Option("--no-latency", help="Do not time the networks here.")] = False,
    photo: Annotated[Path | None, typer.Option(help="Draw the networks' insides on this photo.")] = None,
) -> None:
    """Train several networks on the same data with the same budget, and compare them. Repeat it to resume."""
    from bridgeseg.media.photo import read_photo
    from bridgeseg.training.compare import TrialsOutcome, read_comparison, run_trials, write_report

    given = {"steps": steps, "minutes": minutes, "device": device, "pretrained": False if no_pretrained else None}
    comparison = read_comparison(file, data, {key: value for key, value in given.items() if value is not None})
    trials, outcome = comparison.trials(arm or (), seed or ()), TrialsOutcome()
    if not no_train:
        with progress_bar("Comparing") as progress:
            outcome = run_trials(
                comparison,
                trials,
                out,
                stop_after_minutes=stop_after or math.inf,
                photo=None if photo is None else read_photo(photo),
                progress=progress,
                say=complain,
            )
    if page := write_report(comparison, out, measure_latency=not (no_latency or outcome.paused)):
        print(page, end="")
    elif no_train:
        raise InputError(f"{out / 'results'} holds no result of this comparison.")
    for line in outcome.failures:
        complain(line)
    if outcome.paused:
        complain("Paused. Repeat the command to go on.")
    if outcome.failures:
        raise typer.Exit(1)

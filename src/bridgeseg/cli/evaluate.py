"""`bridgeseg evaluate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bridgeseg.cli import labels
from bridgeseg.cli.console import complain, progress_bar
from bridgeseg.errors import UsageError

if TYPE_CHECKING:
    from bridgeseg.evaluation import Scores


@labels.with_label_options
def evaluate(
    data: Annotated[Path, Argument(help="The folder that a labelling tool exported.")],
    split: Annotated[str | None, Option(help="train, val, test or all. Default: test, else val, else all.")] = None,
    model: Annotated[
        list[str] | None, Option(help="An .onnx file, a run folder or 'default'. Repeat it to combine models.")
    ] = None,
    predictions: Annotated[Path | None, Option(help="An inspection folder, or masks named like the photos.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
    html: Annotated[Path | None, Option(help="Write a page with the heat map, curves and worst photos.")] = None,
    seed: Annotated[int, Option(help="For --split val where the set has none: the seed that training used.")] = 0,
    threads: Annotated[int | None, Option(help="Cores for the network. Default: all that are allowed.")] = None,
    *,
    label_settings: labels.LabelSettings,
) -> None:
    """Score a model, or any tool's saved masks, against labels."""
    options = labels.read_options(label_settings)
    if model and predictions:
        raise UsageError("Give either --model or --predictions.")
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{html}: the page's name must end in .html.")
    from bridgeseg.datasets import read_dataset
    from bridgeseg.datasets.splits import MAX_SEED
    from bridgeseg.evaluation.choice import choose_photos, open_predictions
    from bridgeseg.evaluation.run import Tally, from_model, from_saved
    from bridgeseg.segment import load_model
    from bridgeseg.segment.cores import allowed_cores

    if not 0 <= seed <= MAX_SEED:
        raise UsageError(f"--seed must be from 0 to {MAX_SEED}.")
    dataset = read_dataset(data, options)
    saved = open_predictions(predictions, dataset) if predictions else None
    split, samples = choose_photos(dataset, split, seed, saved)
    if saved:
        saved.reserve([sample.name for sample in samples])
    predict = (
        from_saved(saved) if saved else from_model(load_model(*model or (), threads=threads), probabilities=bool(html))
    )
    tally = Tally(samples)
    with progress_bar("Scoring") as progress:
        tally.add_all(samples, predict, progress, threads or allowed_cores())
    scores, warnings = tally.scores(), [*dataset.warnings, *(saved.warnings if saved else ()), *tally.warnings()]
    if as_json:
        print(json.dumps(scores.as_dict() | {"split": split, "warnings": warnings}, indent=1))
    elif scores.photos:
        _summarise(scores, split)
    for line in *(f"Warning: {warning}" for warning in warnings), *scores.failures:
        complain(line)
    if html and scores.photos:
        from bridgeseg.evaluation.page import write_page

        scored = ", ".join(Path(name).name for name in ([predictions] if predictions else model or ["default"]))
        write_page(
            html, f"{scored} on {dataset.root.name} ({split})", scores, tally.histograms, samples, predict, warnings
        )
        complain(f"Page: {html}")
    if scores.failures:
        raise typer.Exit(1)


def _summarise(scores: "Scores", split: str) -> None:
    from bridgeseg.evaluation.tables import class_rows, overall

    print(f"Photos: {scores.photos:,} ({split})")
    labels.print_table(class_rows(scores))
    print("; ".join(f"{name} {value}" for name, value in overall(scores).items()))

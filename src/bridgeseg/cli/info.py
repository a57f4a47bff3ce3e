"""`bridgeseg info`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bridgeseg.errors import printable

if TYPE_CHECKING:
    from bridgeseg.segment import ModelCard


def describe(card: "ModelCard") -> Iterator[str]:
    working = card.working
    scale = f"a whole view of about {working.view_px} px" if working.view_px else f"{working.zoom:g} x native size"
    yield f"{card.net} ({card.precision}), at {scale}; model format {card.format_version}"
    for label, rule in card.rules.items():
        yield f"  {label}: threshold {rule.threshold:g}" + (f", only on {rule.needs}" if rule.needs else "")
    yield f"  Trained on: {', '.join(card.training_data) or 'not stated'}"
    yield f"  Terms: {card.terms or 'not stated'}"
    for name, score in card.scores.items():
        yield f"  {name}: {score:.3f}"


def info(
    model: Annotated[str, Argument(help="default, sheath, a run folder or an .onnx file.")] = "default",
    as_json: Annotated[bool, Option("--json", help="Print the cards as JSON.")] = False,
) -> None:
    """Show a model's classes, thresholds, training data, terms and scores."""
    from importlib.metadata import version

    import msgspec

    from bridgeseg.segment import load_model
    from bridgeseg.segment.cores import allowed_cores

    segmenter = load_model(model)
    if as_json:
        print(msgspec.json.encode(segmenter.cards).decode())
        return
    print(f"bridgeseg {version('bridgeseg')}, on {segmenter.provider} with {allowed_cores()} cores")
    for card in segmenter.cards:
        print("", *map(printable, describe(card)), sep="\n")

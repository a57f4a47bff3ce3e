"""`bridgeseg check`."""

import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bridgeseg.cli import labels
from bridgeseg.cli.console import complain, progress_bar
from bridgeseg.errors import UsageError

if TYPE_CHECKING:
    from bridgeseg.datasets import Dataset
    from bridgeseg.datasets.survey import Survey


@labels.with_label_options
def check(
    data: Annotated[Path, Argument(help="The folder that a labelling tool exported.")],
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
    sheet: Annotated[Path | None, Option(help="Where to save the contact sheet. Default: a temporary file.")] = None,
    *,
    label_settings: labels.LabelSettings,
) -> None:
    """Count a dataset's labels, draw a contact sheet, and find what would spoil training."""
    options = labels.read_options(label_settings)
    import msgspec

    from bridgeseg.datasets.read import scan_dataset
    from bridgeseg.datasets.survey import survey

    if sheet and sheet.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise UsageError(f"{sheet}: the contact sheet's name must end in .jpg or .png.")
    dataset = scan_dataset(data, options)
    if sheet and _among_inputs(sheet, dataset, [options.masks, *options.extra_masks]):
        raise UsageError(f"{sheet} would lie among the dataset's own files. Save the contact sheet elsewhere.")
    with progress_bar("Checking") as progress:
        found = survey(dataset, progress, weak=options.boxes)
    sheet = _draw(dataset, found.examples, sheet) if found.examples else None
    if as_json:
        print(json.dumps(msgspec.to_builtins(found) | {"sheet": sheet and str(sheet)}, indent=1))
    elif found.photos:
        _summarise(found)
        print(f"Contact sheet: {sheet}")
    for line in *(f"Warning: {warning}" for warning in found.warnings), *found.faults:
        complain(line)
    if found.faults:
        raise typer.Exit(1)


def _among_inputs(sheet: Path, dataset: "Dataset", mask_folders: list[str | None]) -> bool:
    folders = {dataset.root, *(sample.photo.parent for sample in dataset.samples)}
    folders |= {base / name for base in (dataset.root, Path()) for name in mask_folders if name}
    return any(sheet.resolve().is_relative_to(folder.resolve()) for folder in folders)


def _draw(dataset: "Dataset", names: list[str], path: Path | None) -> Path:
    from PIL import Image

    from bridgeseg.datasets.sheet import contact_sheet
    from bridgeseg.files import replacing

    by_name = {sample.name: sample for sample in dataset.samples}
    picture = Image.fromarray(contact_sheet([by_name[name] for name in names], dataset.classes))
    path = path or Path(tempfile.mkdtemp(prefix="bridgeseg-")) / "contact-sheet.jpg"
    with replacing(path) as scratch:
        picture.save(scratch, quality=88, subsampling=0)
    return path


def _summarise(found: "Survey") -> None:
    splits = ", ".join(f"{count:,} {name}" for name, count in found.splits.items() if name != "none")
    print(f"Photos: {found.photos:,} ({splits or 'no split given'}); layout: {found.layout}; groups: {found.groups:,}")
    print(f"With no outline: {found.photos_without_defects:,}; near duplicates of another: {found.repeats:,}")
    rows = [
        (name, f"{found.photos_with[name]:,}", f"{pixels:,}", f"{pixels / max(found.judged_pixels[name], 1):.2%}")
        for name, pixels in found.pixels.items()
    ]
    labels.print_table([("class", "photos", "pixels", "share"), *rows])

"""`bridgeseg cable`."""

import time
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bridgeseg.cli.console import complain, progress_bar


def cable(
    rig: Annotated[Path, Argument(metavar="RIG.toml", help="The cable, the cameras round it and their videos.")],
    out: Annotated[Path, Option(help="Folder for the results.")],
    model: Annotated[
        list[str] | None, Option(help="An .onnx file, a run folder or 'sheath' (default). Repeat it to combine models.")
    ] = None,
    check: Annotated[bool, Option("--check", help="Only draw the modelled cable on the first frames.")] = False,
    threads: Annotated[int | None, Option(min=1, help="Cores to use. Default: all that are allowed.")] = None,
) -> None:
    """Map the defects of a stay cable's sheath from a climbing robot's videos."""
    from bridgeseg.cable.run import RIG_PICTURE, check_rig, inspect_cable
    from bridgeseg.store.sheath import read_sheath

    if check:
        print(f"The outline should lie on the cable's edges: {check_rig(rig, out)}")
        return
    started = time.monotonic()
    with progress_bar("Unrolling") as progress:
        inspection = inspect_cable(rig, out, model or (), threads=threads, progress=progress, notify=complain)
    sheath = read_sheath(inspection.folder)
    if sheath and sheath.placed:
        start_m, end_m = sheath.stretches[0].start_m, sheath.stretches[-1].end_m
        print(f"Mapped the sheath from {start_m:.2f} to {end_m:.2f} m in {time.monotonic() - started:.1f} s.")
    defects = [defect for photo in inspection.photos(shapes=False, doubtful=True) for defect in photo.defects]
    found = Counter(defect.label for defect in defects if defect.status != "doubtful")
    print(f"Defects: {', '.join(f'{count:,} {label}' for label, count in found.most_common()) or 'none'}.")
    if doubtful := len(defects) - found.total():
        print(f"Doubtful candidates, not counted: {doubtful:,}. See them with bridgeseg review.")
    print(f"Rig check: {inspection.folder / RIG_PICTURE}\nReport: {inspection.folder / 'report.html'}")
    if inspection.failures:
        raise typer.Exit(1)

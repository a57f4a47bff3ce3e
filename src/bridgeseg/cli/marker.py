"""`bridgeseg marker`"""

from pathlib import Path
from typing import Annotated

import typer

from bridgeseg.errors import UsageError


def marker(
    out: Annotated[Path, typer.Option(help="The PDF file to write.")] = Path("marker.pdf"),
    size_mm: Annotated[float, typer.Option("--size-mm", "--marker-mm", help="The side of the black square.")] = 100,
    paper: Annotated[str, typer.Option(help="a4, letter or a3.")] = "a4",
) -> None:
    """Make a marker to print, which gives photos their scale and corrects their tilt."""
    from bridgeseg.files import write_atomic
    from bridgeseg.scales.sheet import marker_pdf

    if out.suffix.lower() != ".pdf":
        raise UsageError(f"{out}: the marker is a PDF, so its name must end in .pdf.")
    page = marker_pdf(size_mm, paper)
    if out.exists() and b"bridgeseg scale marker" not in out.read_bytes():
        raise UsageError(f"{out} exists and is not a marker. Choose another --out.")
    write_atomic(out, page)
    print(f"Wrote {out}. Print it at 100%, then inspect with --marker-mm {size_mm:g}")

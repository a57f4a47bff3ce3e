"""The page on which a marker is printed."""

import io

from reportlab.lib import pagesizes
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import FILL_NON_ZERO, Canvas

from bridgeseg.errors import UsageError
from bridgeseg.scales.marker import marker_cells

PAPERS = {"a4": pagesizes.A4, "letter": pagesizes.LETTER, "a3": pagesizes.A3}
MIN_SIDE_MM = 10
WHITE_RIM = 1 / 6  # Of the side, all round: the detector needs it.


def marker_pdf(side_mm: float, paper: str) -> bytes:
    """Return a page with a marker whose black square has this side when it is printed at 100%."""
    if paper.lower() not in PAPERS:
        raise UsageError(f"Unknown paper {paper!r}. Choose one of: {', '.join(PAPERS)}.")
    width, height = PAPERS[paper.lower()]
    largest = int(width / mm / (1 + 2 * WHITE_RIM))
    if not MIN_SIDE_MM <= side_mm <= largest:
        raise UsageError(f"On {paper} paper the marker's side must be from {MIN_SIDE_MM} to {largest} mm.")
    file = io.BytesIO()
    page = Canvas(file, (width, height), invariant=True)
    page.setTitle(f"bridgeseg scale marker, {side_mm:g} mm")
    page.setViewerPreference("PrintScaling", "None")
    cells = marker_cells()
    cell, left, top = side_mm * mm / len(cells), (width - side_mm * mm) / 2, (height + side_mm * mm) / 2
    black = page.beginPath()  # One path, so that no hairline shows between cells.
    for row, column in zip(*(~cells).nonzero(), strict=True):
        black.rect(left + column * cell, top - (row + 1) * cell, cell, cell)
    page.drawPath(black, stroke=0, fill=1, fillMode=FILL_NON_ZERO)
    page.setFont("Helvetica", 10)
    lines = (
        f"Print at 100% and check with a ruler: the black square must be {side_mm:g} mm on each side.",
        "Fix it flat on the surface, beside the defect, and keep white paper all round it.",
        f"bridgeseg inspect PHOTOS --out DIR --marker-mm {side_mm:g}",
    )
    for number, line in enumerate(lines):
        page.drawCentredString(width / 2, (28 - 5 * number) * mm, line)
    page.save()
    return file.getvalue()

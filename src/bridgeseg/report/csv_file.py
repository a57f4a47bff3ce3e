"""defects.csv: one row per defect, for spreadsheets and scripts alike."""

import csv
import shutil
import tempfile
from pathlib import Path

from bridgeseg.files import replacing
from bridgeseg.report.columns import Row, defect_columns, reader
from bridgeseg.report.job import Job

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# What keeps a spreadsheet from running a cell. A path that gains "./" still names the same file.
_GUARDS = {"path": "./", "text": "'", "class": "'"}


def write(job: Job, path: Path) -> None:
    """Write the register, in the photos' order."""
    columns = defect_columns(cable=job.sheath is not None)
    cells_of = reader(columns, job.units)
    guards = [(place, _GUARDS[column.kind]) for place, column in enumerate(columns) if column.kind in _GUARDS]
    plain = True
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as body:
        table = csv.writer(body)
        table.writerow(column.name(job.units) for column in columns)
        for photo in job.photos(shapes=False):
            for defect in photo.defects:
                cells = cells_of(Row(photo, defect))
                for place, guard in guards:
                    if isinstance(text := cells[place], str):
                        plain = plain and text.isascii()
                        cells[place] = guard + text if text.startswith(_FORMULA_STARTS) else text
                table.writerow(cells)
        body.seek(0)
        # Excel garbles other letters without a byte order mark; a file that needs none is easier on scripts.
        encoding = "utf-8" if plain else "utf-8-sig"
        with replacing(path) as scratch, scratch.open("w", encoding=encoding, newline="") as file:
            shutil.copyfileobj(body, file)

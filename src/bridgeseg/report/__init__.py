"""The deliverables of an inspection. Each format's module, with its library, is imported only when asked for."""

import gc
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from bridgeseg.errors import UsageError
from bridgeseg.report.failures import Failures, writing
from bridgeseg.report.formats import FORMATS, TABLES, table_name
from bridgeseg.report.units import UNITS, Units

if TYPE_CHECKING:
    from bridgeseg.report.contents import Report
    from bridgeseg.store import Inspection
    from bridgeseg.structure import Structure

__all__ = ["FORMATS", "write_defaults", "write_report"]

_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # Python's own 700 is less than one photo's outlines.


def write_report(
    inspection: "Inspection",
    format: str,
    out: str | Path | None = None,
    *,
    units: str | None = None,
    no_overlap: bool = False,
    standalone: bool = False,
    title: str | None = None,
    structure: "Structure | None" = None,
    notify: Callable[[str], None] = lambda message: None,
    progress: Callable[[float, float], None] = lambda done, total: None,
) -> Path:
    """Write one deliverable, as reviewed and without rejected defects, and return its path.

    `out` is the file, or the folder to put it in. `units`, `title` and `structure` replace, for this report alone,
    those that the inspection stores. `no_overlap` declares that photos which are not linked do not overlap.
    `standalone` puts the pictures inside an HTML report. `notify` hears of anything that was left out.
    """
    from bridgeseg.store.stale_pictures import redraw_reviewed

    if format not in FORMATS:
        raise UsageError(f"Unknown format {format!r}. Choose from: {', '.join(FORMATS)}.")
    path = _place(inspection.folder, format, units_named(units), out)
    chosen = _report(inspection, format, notify, progress, standalone, no_overlap, units, title, structure)
    with writing(path), chosen as report:
        if format in ("html", "pdf", "xlsx"):
            redraw_reviewed(inspection, notify)
        import_module(f"bridgeseg.report.{format}_file").write(report, path)
    return path


def write_defaults(inspection: "Inspection", notify: Callable[[str], None] = lambda message: None) -> Path:
    """Write the tables and report.html, set outdated reports aside, and return the path of the page.

    A file that cannot be replaced does not hold the others back: the InputError that names it comes last.
    """
    import msgspec

    from bridgeseg.report import csv_file, html_file, outdated
    from bridgeseg.store.stale_pictures import redraw_reviewed

    folder, failures = inspection.folder, Failures()
    sightings, page = folder / FORMATS["csv"], folder / FORMATS["html"]
    redraw_reviewed(inspection, notify)
    with (
        _report(inspection, "html", notify, lambda done, total: None, outdated.is_standalone(page)) as report,
        csv_file.Tables(report) as tables,
    ):
        with failures.noted(), writing(page):
            html_file.write(report, page, tables.passing(report.listings()))  # One reading serves both.
        with failures.noted(), writing(sightings):
            tables.save(sightings)
        with failures.noted():
            if failures.lines:
                outdated.set_aside(folder, notify)
            else:
                rest = msgspec.json.encode([inspection.failures, report.structure])
                outdated.set_aside_if_changed(folder, [folder / name for name in TABLES], rest, notify)
    failures.raise_any()
    return page


def units_named(name: str | None) -> Units:
    """Return a system of units; metric for None."""
    if name not in (None, *UNITS):
        raise UsageError(f"Unknown units {name!r}. Choose from: {', '.join(UNITS)}.")
    return UNITS[name or "metric"]


@contextmanager
def _report(
    inspection: "Inspection",
    format: str,
    notify: Callable[[str], None],
    progress: Callable[[float, float], None],
    standalone: bool,
    no_overlap: bool = False,
    units: str | None = None,
    title: str | None = None,
    structure: "Structure | None" = None,
) -> Iterator["Report"]:
    from bridgeseg.report.contents import Report

    stored = inspection.presentation
    structure = structure or stored.structure
    with _collecting_seldom(), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        yield Report(
            inspection=inspection,
            register=inspection.register(profiles=format == "html"),
            structure=structure,
            units=units_named(units or stored.units),
            data_units=units_named(units),
            title=title or stored.title or structure.name or inspection.folder.name,
            # Format 1 keeps this for the whole folder, and later ones for each photo.
            no_overlap=no_overlap or (inspection.format == 1 and bool(inspection.settings.get("no_overlap"))),
            standalone=standalone,
            scratch=Path(scratch),
            notify=notify,
            progress=progress,
        )


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Reports make millions of tuples and hardly a cycle, so the usual search for cycles takes a fifth of the time."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < _OBJECTS_BETWEEN_COLLECTIONS:  # The program, or another thread's report, has seen to it.
        yield
        return
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _place(folder: Path, format: str, units: Units, out: str | Path | None) -> Path:
    name = Path(table_name(FORMATS[format], units))
    if out is None:
        return folder / name
    out = Path(out).absolute()
    if out.suffix.lower() == name.suffix and name.suffix:
        return out
    if out.is_file() or (name.suffix and out.suffix and not out.is_dir()):
        wanted = f"a name that ends in {name.suffix}, or a folder" if name.suffix else "a folder"
        raise UsageError(f"{out} cannot take the {format} report. Give {wanted}.")
    return out / name

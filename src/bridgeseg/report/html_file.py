"""report.html: the summary's sections, then one line of data per surface, from which the page draws what is in view."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TextIO

import jinja2
from markupsafe import Markup

from bridgeseg.files import replacing
from bridgeseg.report import basis, change_tables, tables
from bridgeseg.report.contents import Report, SurfaceListing, is_lone
from bridgeseg.report.fonts import ASSETS, needs_font, web_font
from bridgeseg.report.html_data import json_text, map_data, setup_data, surface_data
from bridgeseg.report.html_pictures import Embedded, PictureLinks, address_of, data_url
from bridgeseg.report.map_pictures import pictured_map
from bridgeseg.report.maps import Map
from bridgeseg.report.repair_table import repair_quantities
from bridgeseg.report.stitched import forget_others
from bridgeseg.report.summary import Summary
from bridgeseg.report.tables import Table
from bridgeseg.report.unrolled_tables import not_seen, per_metre
from bridgeseg.store.changes import picture_paths

# The worst lone photos have their cracks coloured by width, up to this many defects. The rest show their overlay.
LONE_DEFECTS_DRAWN = 400
_CHANGE_PX = 640
_SCRIPTS = ("parts.js", "map.js", "cards.js", "report.js", "print.js")


def _statements(summary: Summary) -> Markup:
    return _parts().statements(basis.statements(summary), basis.identity(summary))


def _changes(summary: Summary) -> Markup:
    report, changed = summary.report, []
    if report.comparison is None:
        return Markup()
    for change in change_tables.changed(report.comparison)[: change_tables.MAX_PICTURED]:
        paths = picture_paths(report.inspection.folder, change.defect_id) if change.has_pictures else ()
        views = zip(change_tables.CAPTIONS, (address_of(report, path, _CHANGE_PX) for path in paths), strict=False)
        named = change_tables.title_of(report, change), change_tables.account_of(report, change)
        changed.append((*named, [(caption, address) for caption, address in views if address]))
    return _parts().changes(change_tables.TITLE, change_tables.introduction(report.comparison), changed)


def _maps(summary: Summary) -> Markup:
    return _parts().maps()


def _cards(summary: Summary) -> Markup:
    return _parts().cards()


def _method(summary: Summary) -> Markup:
    return _parts().method(basis.basis(summary), basis.method(summary), bool(summary.report.unrolled))


# In reading order. A section returns a table, which is left out if it has no rows, or its own markup.
SECTIONS: list[Callable[[Summary], Table | Markup]] = [
    tables.critical_findings,
    tables.not_inspected,
    _statements,
    tables.totals_by_class,
    tables.element_quantities,
    tables.decisions,
    _changes,
    change_tables.lesser_changes,
    change_tables.to_photograph_again,
    tables.photo_warnings,
    _maps,
    not_seen,
    _cards,
    tables.defects_by_element,
    tables.total_quantities,
    per_metre,
    repair_quantities,
    tables.unlinked_photos,
    _method,
]


def write(report: Report, path: Path, listings: Iterable[SurfaceListing] | None = None) -> None:
    """Write the page. One that lies outside the inspection folder cannot link to its pictures, so it holds them."""
    inside = path.parent.resolve() == report.inspection.folder
    linked = inside and not report.standalone
    report = report if linked else replace(report, standalone=True)
    pictures, summary = PictureLinks(report) if linked else Embedded(report), Summary(report)
    letters, tiles = set(report.title), list[Path]()
    with tempfile.TemporaryFile("w+", encoding="utf-8") as data:

        def add(kind: str, content: object) -> None:
            line = json_text(content)
            letters.update("" if line.isascii() else line)
            data.write(f'<script type="application/json" class="{kind}">{line}</script>\n')

        for listing in listings or report.listings():
            summary.add(listing)
            add("surface", surface_data(report, listing, pictures))
        for drawn in _maps_of(report, summary, keep=inside):
            tiles += [tile.path for tile in drawn.tiles]
            add("map", map_data(report, drawn, pictures))
        add("setup", setup_data(summary, linked))
        with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
            file.writelines(_page(summary, letters, data))
    if inside:
        forget_others(report.inspection.folder, tiles)


def _maps_of(report: Report, summary: Summary, keep: bool) -> Iterator[Map]:
    allowance = LONE_DEFECTS_DRAWN
    for seen in sorted(summary.surfaces, key=lambda seen: (not is_lone(seen.surface), seen.severity), reverse=True):
        lone = is_lone(seen.surface)
        if not lone or (seen.defects and allowance > 0):
            allowance -= seen.defects * lone
            yield pictured_map(report, report.listing(seen.surface, shapes=True), keep=keep)


def _page(summary: Summary, letters: set[str], data: TextIO) -> Iterator[str]:
    report, logo = summary.report, summary.report.structure.logo
    sections = [_markup(section(summary), report) for section in SECTIONS]
    rare = "".join(sorted(filter(needs_font, letters.union(*sections))))
    data.seek(0)
    return _template("report.html.jinja").generate(
        title=report.title,
        logo=logo and data_url("image/png", logo),
        headline=summary.headline(),
        draft=basis.draft_note(summary),
        sections=sections,
        font=rare and data_url("font/woff", web_font(rare)),
        style=_asset("report.css"),
        script="\n".join(map(_asset, _SCRIPTS)),
        data=data,
    )


def _markup(section: Table | Markup, report: Report) -> Markup:
    if not isinstance(section, Table):
        return section
    columns = [
        (one.heading(report.units), "number" if one.kind in report.units else one.kind) for one in section.columns
    ]
    rows = list(zip(*(one.texts(section.rows, report.units) for one in section.columns), strict=True))
    return _parts().table(section, columns, rows) if rows else Markup()


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _template(name: str) -> jinja2.Template:
    return jinja2.Template(_asset(name), autoescape=True, trim_blocks=True, lstrip_blocks=True)


@cache
def _parts() -> Any:
    return _template("sections.html.jinja").module

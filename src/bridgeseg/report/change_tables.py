"""What has changed since the last inspection, as tables and in words."""

from collections import Counter
from collections.abc import Callable
from operator import attrgetter
from typing import Literal

from bridgeseg.grading.wording import in_imperial
from bridgeseg.report.columns import Column
from bridgeseg.report.contents import Report
from bridgeseg.report.describing import change_sizes
from bridgeseg.report.summary import Summary
from bridgeseg.report.tables import Table, table_of
from bridgeseg.report.units import Units, is_imperial
from bridgeseg.report.words import class_text, sentence
from bridgeseg.store.changes import KINDS, Change, InspectionComparison, Observation

TITLE = "Since last time"
CAPTIONS = ("Before", "Now", "Now, with the change marked")
MAX_PICTURED = 100  # Changes. The lesser ones are listed without their pictures.
_SIZES: tuple[tuple[str, Literal["length_mm", "width_mm", "area_mm2"]], ...] = (
    ("length", "length_mm"),
    ("width", "width_mm"),
    ("area", "area_mm2"),
)


def change_columns(comparison: InspectionComparison, units: Units) -> list[Column]:
    """List the columns of changes.csv. A width is the largest."""

    def per_year(size: Literal["length_mm", "width_mm", "area_mm2"]) -> Callable[[Change], float | None]:
        return lambda change: change.per_year(size, comparison.years)

    def both(key: str, field: str, kind: str, suffix: str = "") -> list[Column]:
        return [
            Column(f"{key}_{when}{suffix}", f"{key.capitalize()} {when}", kind, attrgetter(f"{when}.{field}"))
            for when in ("before", "after")
        ]

    in_pixels = (("length", "pixels"), ("width", "fine pixels"), ("area", "pixels"))
    return [
        Column("defect_id", "Defect", "text", attrgetter("defect_id")),
        Column("class", "Class", "class", attrgetter("label")),
        Column("change", "Change", "text", attrgetter("change")),
        *(column for key, field in _SIZES for column in both(key, field, key)),
        *(column for key, kind in in_pixels for column in both(key, f"{key}_px", kind, "_px")),
        *(
            Column(f"{key}_ratio", f"{key.capitalize()} ratio", "share", attrgetter(f"{key}_ratio"))
            for key, _ in _SIZES
        ),
        *(Column(f"yearly_{key}", f"{key.capitalize()} per year", key, per_year(field)) for key, field in _SIZES),
        Column("reason", "Reason", "sentence", attrgetter("reason")),
        Column("before_ids", "Listed before as", "text", lambda change: " ".join(change.before_ids)),
        Column("element", "Element", "text", attrgetter("element")),
        Column("surface", "Surface", "text", attrgetter("surface")),
        Column("photo", "Photo", "path", attrgetter("photo")),
        Column("found", "The photos show", "text", attrgetter("found")),
        Column("verdict", "The engineer's verdict", "text", _verdict),
        Column("history", "History", "text", lambda change: _history(change, units)),
    ]


def introduction(comparison: InspectionComparison) -> str:
    """Say what was compared, and count each kind of change."""
    counts = Counter(change.change for change in comparison.changes)
    dated = f" of {comparison.before_date[:10]}" if comparison.before_date else ""
    apart = f", {comparison.years:.1f} years earlier" if comparison.years and comparison.years >= 0.1 else ""
    found = ", ".join(f"{counts[kind]:,} {kind}" for kind in KINDS if counts[kind]) or "no defect in either"
    opening = f'Compared with the inspection "{comparison.before_title}"{dated}{apart}: {found}.'
    method = "Each defect is judged on the ground that both inspections saw, at the coarser resolution of the two."
    return " ".join((opening, method, *comparison.notes))


def changed(comparison: InspectionComparison) -> list[Change]:
    """List the defects that have grown, are new or have gone, worst first."""
    return [change for change in comparison.changes if change.change in ("grown", "new", "gone")]


def title_of(report: Report, change: Change) -> str:
    where = f", {report.element_name(change.element)}" if change.element else ""
    return f"{change.defect_id} {class_text(change.label)}{where}: {change.change}"


def account_of(report: Report, change: Change) -> list[str]:
    """Return the sentences that go with a change's pictures."""
    verdict, history = _verdict(change), _history(change, report.units) if len(change.history) > 2 else ""
    reason = in_imperial(change.reason) if is_imperial(report.units) else change.reason
    sizes = change_sizes(report, change)
    said = reason, "" if "%" in sizes and "%" in reason else sizes, verdict, history and f"History: {history}"
    return [sentence(text) for text in said if text]


def lesser_changes(summary: Summary) -> Table:
    report = summary.report
    rest = changed(report.comparison)[MAX_PICTURED:] if report.comparison else []
    rows = [[title_of(report, change), " ".join(account_of(report, change))] for change in rest]
    return table_of("Further changes", "", [("Defect", "text"), ("Change", "text")], rows)


def to_photograph_again(summary: Summary) -> Table:
    report, rows = summary.report, []
    changes = report.comparison.to_photograph_again if report.comparison else ()
    for change in sorted(changes, key=lambda change: change.listed == "now"):  # Last time's defects come first.
        photo = change.photo and change.photo + " (last time)" * (change.listed == "before")
        rows.append(
            [change.defect_id, change.label, report.element_name(change.element), photo, sentence(change.reason)]
        )
    heads = [("Defect", "text"), ("Class", "class"), ("Element", "text"), ("Photo", "text"), ("Why", "sentence")]
    note = (
        "These could not be compared, and may or may not have changed. Where only the earlier photos fall short, "
        "photograph the place again at the next inspection."
    )
    return table_of("To photograph again", note, heads, rows)


def _verdict(change: Change) -> str:
    if change.verdict is None:
        return ""
    how = "confirmed" if change.verdict.change == change.found else f'changed from "{change.found}"'
    by = f" by {change.verdict.by}" if change.verdict.by else ""
    return ": ".join(filter(None, (how + by, change.verdict.reason)))


def _history(change: Change, units: Units) -> str:
    def visit(seen: Observation) -> str:
        sizes = ((key, getattr(seen.sizes, field)) for key, field in _SIZES)
        found = [f"{key} {units[key].text(size)}" for key, size in sizes if size]
        return (
            f"{(seen.date or '')[:10] or seen.inspection}: {', '.join(filter(None, (seen.change, *found))) or 'listed'}"
        )

    return "; ".join(map(visit, change.history))

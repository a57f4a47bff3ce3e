"""The tables of a surface that has axes: what was not seen, and the damage in each metre."""

from bridgeseg.classes import top_first
from bridgeseg.mapping.unrolled import shortfalls
from bridgeseg.report.columns import Cell
from bridgeseg.report.summary import Summary
from bridgeseg.report.tables import Table, table_of
from bridgeseg.report.words import class_text

_SPAN = [("From", "along"), ("To", "along")]


def not_seen(summary: Summary) -> Table:
    lines = [line for surface in summary.report.unrolled for line in shortfalls(surface)]
    rows = [[line.start_m, line.end_m, line.kind, line.hours] for line in lines]
    return table_of("Not seen or not placed", "", [*_SPAN, ("Problem", "text"), ("Hours", "text")], rows)


def per_metre(summary: Summary) -> Table:
    labels = top_first(sorted({label for bay in summary.bays for label in bay.areas_mm2}))
    rows: list[list[Cell]] = []
    for bay in summary.bays:
        # Where nothing was seen the damage is unknown, which is not the same as none.
        damage = [bay.areas_mm2.get(label, 0.0 if bay.seen_share else None) for label in labels]
        rows.append([bay.start_m, bay.end_m, bay.seen_share, *damage, bay.blind_hours])
    areas = [(class_text(label).capitalize(), "area") for label in labels]
    heads = [*_SPAN, ("Seen", "percent"), *areas, ("Not seen at", "text")]
    return table_of("Damaged area per metre", "The area inside the defects' outlines.", heads, rows)

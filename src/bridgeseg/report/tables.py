"""The tables that the HTML, PDF and XLSX reports share. Each is made from the summary, and may have no rows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter, itemgetter
from typing import Any

from bridgeseg.classes import top_first
from bridgeseg.media.find import natural_key
from bridgeseg.report.columns import REGISTER, Cell, Column, RegisterEntry, range_text
from bridgeseg.report.contents import Report, worst_first
from bridgeseg.report.describing import decisions_on, place_text, sizes_of
from bridgeseg.report.elements import rounded_up
from bridgeseg.report.summary import Summary, SummaryGroup, Total, worst_state
from bridgeseg.report.words import class_text, counted, sentence

WORST_LISTED = 10
_STATES = (1, 2, 3, 4, None)
_STATE_HEADS = (*((f"CS{state}", "count") for state in _STATES[:-1]), ("Not graded", "count"))
_RANGES = "A range of states counts as its worse end."
_NAMES_PER_ROW = 24
_PRIORITIES = ("urgent", "high", "medium", "low", "")


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    columns: Sequence[Column]
    rows: Sequence[Any]
    alert: bool = False  # Something that a reader must not miss.


def table_of(title: str, note: str, heads: Sequence[tuple[str, str]], rows: Sequence[Sequence[Cell]]) -> Table:
    """Make a table from (heading, kind of column) and rows of stored values."""
    columns = [Column(name, name, kind, itemgetter(place)) for place, (name, kind) in enumerate(heads)]
    return Table(title, note, columns, rows)


def _in_state(place: int) -> Callable[[Any], Cell]:
    return lambda row: row.states and row.states[place]


# The columns of elements.csv. Its numbers are not rounded again, so that the states still sum to the total.
ELEMENT = (
    Column("element", "Element", "text", attrgetter("element.name")),
    Column("number", "No.", "count", attrgetter("element.number")),
    Column("unit", "Unit", "text", attrgetter("element.unit")),
    Column("total", "Total", "count", attrgetter("element.total")),
    *(Column(f"cs{place + 1}", f"CS{place + 1}", "count", _in_state(place)) for place in range(4)),
    Column("covered", "Photographed", "percent", attrgetter("covered")),
    Column("note", "Note", "text", lambda row: " ".join((row.problem, *row.notes)).strip()),
)


def element_quantities(summary: Summary) -> Table:
    note = (
        f"Defects that overlap count once, in the worst state. {_RANGES} What the photos do not show is counted as "
        f"CS1. {summary.report.left_out_of_elements()}"
    )
    columns = [replace(one, kind="quantity") if one.key.startswith(("total", "cs")) else one for one in ELEMENT]
    columns[1] = replace(columns[1], kind="text", get=lambda row: str(row.element.number or ""))
    columns[2] = replace(columns[2], get=lambda row: (row.element.unit or "").replace("2", "²"))
    rows = [
        replace(row, states=row.states and rounded_up(row.states, 2)) for row in summary.report.element_quantities[0]
    ]
    return Table("Element quantities", note.strip(), columns, rows)


def critical_findings(summary: Summary) -> Table:
    critical = [entry for entry in summary.assessed if entry.physical.assessment.critical]
    columns = [*_naming(summary.report), _said(summary.report)]
    return Table("Critical findings", "", columns, worst_first(critical), alert=True)


def decisions(summary: Summary) -> Table:
    """List the engineer's other decisions and recommended actions, the most urgent first."""
    entries = worst_first([entry for entry in summary.assessed if not entry.physical.assessment.critical])
    entries.sort(key=lambda entry: _PRIORITIES.index(entry.physical.assessment.priority))
    return Table("The engineer's decisions and actions", "", [*_naming(summary.report), _said(summary.report)], entries)


def worst_defects(summary: Summary) -> Table:
    units = summary.report.units

    def sizes(entry: RegisterEntry) -> str:
        named = [f"{name} {text}" for name, text in sizes_of(entry.defect, units).items()]
        return ", ".join(filter(None, (*named, place_text(entry, units))))

    columns = [*_naming(summary.report), Column("sizes", "Sizes", "text", sizes), REGISTER["status"]]
    return Table("The worst defects", "", columns, summary.entries[:WORST_LISTED])


def _naming(report: Report) -> list[Column]:
    element = replace(REGISTER["element"], get=lambda entry: report.element_name(entry.physical.element))
    return [REGISTER["defect_id"], element, REGISTER["class"], REGISTER["state"]]


def _said(report: Report) -> Column:
    def said(entry: RegisterEntry) -> str:
        remarks = {**decisions_on(entry, report.units), "Note": entry.defect.note}
        return "\n".join(f"{name}: {text}" for name, text in remarks.items() if text)

    return Column("decision", "Decision", "text", said)


def _by(summary: Summary, key: Callable[[SummaryGroup], Any]) -> dict[Any, list[tuple[SummaryGroup, Total]]]:
    groups = defaultdict(list)
    for group, total in summary.totals.items():
        groups[key(group)].append((group, total))
    return groups


def _counts(members: list[tuple[SummaryGroup, Total]]) -> list[Cell]:
    by_state: Counter[int | None] = Counter()
    for group, total in members:
        by_state[group.state[1]] += total.count
    return [by_state.total(), *(by_state[state] for state in _STATES)]


def _sizes(members: list[tuple[SummaryGroup, Total]]) -> list[Cell]:
    totals = [total for _, total in members]
    return [sum(one.length_mm for one in totals) or None, sum(one.area_mm2 for one in totals) or None]


def _sums_note(summary: Summary) -> str:
    unsized = sum(total.unsized for total in summary.totals.values())
    left_out = f" Lengths and areas leave out {counted(unsized, 'defect')} without a scale." if unsized else ""
    if any(surface.may_repeat for surface in summary.report.unrolled):
        return f"The views could not be placed against each other, so a defect may be counted twice.{left_out}"
    return f"Each defect counts once, however many linked photos show it.{left_out}"


def totals_by_class(summary: Summary) -> Table:
    groups = _by(summary, attrgetter("label"))
    rows = [[class_text(name), *_counts(groups[name]), *_sizes(groups[name])] for name in top_first(sorted(groups))]
    rows += [["all", *_counts(list(summary.totals.items())), None, None]] if len(rows) > 1 else []
    heads = [("Class", "text"), ("Defects", "count"), *_STATE_HEADS, ("Length", "total length"), ("Area", "total area")]
    return table_of("Totals by class", f"{_sums_note(summary)} {_RANGES}", heads, rows)


def defects_by_element(summary: Summary) -> Table:
    groups = _by(summary, attrgetter("element"))
    states = {name: worst_state(group.state for group, _ in groups[name]) for name in {*summary.photos, *groups}}
    names = sorted(states, key=lambda name: (-(states[name][1] or 0), -(states[name][0] or 0), natural_key(name)))
    rows = [[name, summary.photos[name], *_counts(groups[name]), range_text(*states[name])] for name in names]
    heads = [("Element", "text"), ("Photos", "count"), ("Defects", "count"), *_STATE_HEADS, ("Worst state", "state")]
    return table_of("Defects by element", "", heads, rows)


def total_quantities(summary: Summary) -> Table:
    groups, rows = _by(summary, lambda group: (group.element, group.label, group.state[1])), []
    for key in sorted(groups, key=lambda key: (natural_key(key[0]), key[1], -(key[2] or 0))):
        (element, label, state), members = key, groups[key]
        widest = max(total.max_width_mm for _, total in members) or None
        named = element, class_text(label), range_text(state, state) or "not graded"
        rows.append([*named, _counts(members)[0], widest, *_sizes(members)])
    heads = [("Element", "text"), ("Class", "text"), ("State", "state"), ("Defects", "count"), ("Max width", "width")]
    heads += [("Length", "total length"), ("Area", "total area")]
    return table_of("Total quantities", f"{_sums_note(summary)} {_RANGES}", heads, rows)


def not_inspected(summary: Summary) -> Table:
    rows = [[line] for line in summary.report.failures()]
    table = table_of("Not inspected", "These inputs could not be read in full.", [("Input and cause", "text")], rows)
    return replace(table, alert=True)


def photo_warnings(summary: Summary) -> Table:
    warned = sorted(summary.warned, key=attrgetter("number"))
    table = table_of(
        "Photos that cannot be relied on",
        "They may hide defects, and no crack width is graded from them. Take them again if they matter.",
        [("Photo", "text"), ("Warning", "text")],
        [[f"{row.photo.name} (photo {row.number})", sentence(", ".join(row.photo.warnings))] for row in warned],
    )
    return replace(table, alert=True)


def unlinked_photos(summary: Summary) -> Table:
    report, names = summary.report, defaultdict(list)
    for surface in sorted(summary.unlinked, key=lambda surface: report.numbers[surface.placements[0].photo]):
        names[report.element_name(surface.element)].append(surface.placements[0].photo)
    rows = [
        [element, ", ".join(some[start : start + _NAMES_PER_ROW])]
        for element, some in names.items()
        for start in range(0, len(some), _NAMES_PER_ROW)
    ]
    note = "No overlap with another photo was found. If one of these repeats a defect, the totals count it twice."
    return table_of("Photos that could not be linked", note, [("Element", "text"), ("Photos", "text")], rows)

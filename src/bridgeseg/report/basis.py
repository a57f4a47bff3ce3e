"""What a report says of itself: whose it is, what it rests on, and its limits. Each part is (name, text) pairs."""

from collections import Counter
from datetime import date

from bridgeseg.grading import explain
from bridgeseg.mapping.unrolled import coverage_text
from bridgeseg.records import Grade
from bridgeseg.report.describing import SCALE_SOURCES, about_unrolled
from bridgeseg.report.summary import Summary
from bridgeseg.report.units import CRACK_BAND_MM
from bridgeseg.report.words import class_text, counted, sentence
from bridgeseg.segment.model import SHIPPED

Facts = list[tuple[str, str]]

CAUTION = (
    "A state is suggested from the photos unless it is marked as decided. A photo shows no depth, hollow areas or "
    "section loss, and CS4 is never suggested. The engineer who signs decides."
)
COVERAGE = "Coverage"
STATES = "CS1 is good, CS2 fair, CS3 poor and CS4 severe, which warrants a structural review."


def draft_note(summary: Summary) -> str:
    """Say why the report is a draft, if it is one."""
    waiting = summary.statuses["unreviewed"]
    return f"DRAFT: {waiting:,} of {counted(summary.defects, 'defect')} not yet reviewed." if waiting else ""


def identity(summary: Summary) -> Facts:
    """Say which structure was inspected, when, by whom and for whom."""
    structure = summary.report.structure
    return _filled(
        {
            "Structure": structure.name if structure.name != summary.report.title else "",
            "Structure no.": structure.id,
            "Location": structure.location,
            "Client": structure.client,
            "Inspected on": structure.date,
            "Photos taken": "" if structure.date else _days(summary),
            COVERAGE: " ".join(map(coverage_text, summary.report.unrolled)).strip(),
            "Weather": structure.weather,
            "Firm": structure.firm,
            "Inspector": structure.inspector,
            "Checker": structure.checker,
        }
    )


def statements(summary: Summary) -> Facts:
    """Return the engineer's own words."""
    structure = summary.report.structure
    return _filled({"Summary": structure.summary, "Recommendations": structure.recommendations})


def overview(summary: Summary) -> str:
    """Say in a few sentences what was found, and how far the totals can be trusted."""
    elements = {group.element for group in summary.totals}
    found = f"{counted(summary.defects, 'defect')} listed" if summary.defects else "No defect is listed"
    where = f", on {counted(len(elements), 'element')}" if len(elements) > 1 else ""
    return " ".join(filter(None, (f"{found}{where}.", _linking(summary), STATES)))


def basis(summary: Summary) -> Facts:
    """Say what this inspection's figures rest on."""
    from importlib.metadata import version

    statuses = summary.statuses
    scales = (
        f"{SCALE_SOURCES[source] if source else 'none, so sizes are in pixels'} ({counted(count, 'photo')})"
        for source, count in summary.sources.most_common()
    )
    review = ", ".join(f"{statuses[name]:,} {name}" for name in ("accepted", "drawn", "unreviewed"))
    doubtful = f" and {counted(statuses['doubtful'], 'doubtful candidate')}" if statuses["doubtful"] else ""
    clauses = (explain(Grade(None, None, citation)).clause for citation, _ in summary.rules.most_common())
    return _filled(
        {
            "Photos": _linking(summary),
            "Scale": sentence("; ".join(scales)),
            "Review": f"{review}; {statuses['rejected']:,} rejected{doubtful} left out.",
            "Looked for": sentence(_looked_for(summary)),
            "Found with": sentence(_found_with(summary)),
            "Graded by": sentence("; ".join(dict.fromkeys(clauses))),
            "Written": f"{date.today().isoformat()} with bridgeseg {version('bridgeseg')}.",
        }
    )


def method(summary: Summary) -> Facts:
    """Say how the figures are arrived at, and what they cannot show."""
    band = summary.report.units["length"].text(CRACK_BAND_MM)
    joining = "Photos that overlap are joined into one surface, and a defect that several show is listed once. "
    elements = (
        f"On an element counted by area, a crack takes a strip {band} wide. On one counted by length, a defect takes "
        f"its extent along the member, and a crack at least {band}. Separate surfaces are added up. Where members are "
        "counted, each surface or subfolder of photos is one member, in the state of its worst defect."
    )
    return _filled(
        {
            "Defects": f"{'' if summary.report.unrolled else joining}Each defect has a lasting id, such as P1-C03: "
            "surface 1, crack 3.",
            "Sizes": "A crack's length includes its branches. Its maximum width is that of its widest stretches, "
            "without chips and air holes. A size measured on site replaces the photo's.",
            "States": f"{STATES} A range such as CS2-CS3 means that the evidence allows either. {CAUTION}",
            "Element quantities": elements if summary.report.structure.elements else "",
            "Limits": "Only what the photos show has been inspected. Fine cracks can be missed, and marks taken for "
            "defects, so the list needs an engineer's review. The grading limits are taken from published copies of "
            "the manuals; a reference width is a guide, and changes no state.",
        }
    )


def _filled(facts: dict[str, str]) -> Facts:
    return [(name, text) for name, text in facts.items() if text]


def _days(summary: Summary) -> str:
    """Give the photos' dates only where most of them have one."""
    dated, photos, days = summary.days.total(), summary.photos.total(), sorted(summary.days)
    if 2 * dated <= photos:
        return ""
    span = " to ".join(dict.fromkeys((days[0], days[-1])))
    return span if dated == photos else f"{span} ({photos - dated:,} of {photos:,} have no date)"


def _linking(summary: Summary) -> str:
    if summary.report.unrolled:
        return " ".join(
            text for surface in summary.report.unrolled for text in about_unrolled(surface, summary.report.units)
        )
    sizes = [len(seen.surface.placements) for seen in summary.surfaces]
    joined, unlinked = [size for size in sizes if size > 1], len(summary.unlinked)
    parts = [f"{counted(sum(joined), 'photo')} joined into {counted(len(joined), 'surface')}"] if joined else []
    if unlinked:
        parts.append(f"{counted(unlinked, 'photo')} could not be linked to another, and may repeat a defect")
    if apart := sizes.count(1) - unlinked:
        parts.append(counted(apart, "photo") + " declared to overlap no other" * (len(sizes) > 1))
    return sentence("; ".join(parts))


def _looked_for(summary: Summary) -> str:
    photos, every = Counter[str](), summary.photos.total()
    for run, count in summary.runs.values():
        photos.update(dict.fromkeys(run.classes, count))
    return ", ".join(
        class_text(label) + (f" (in {count:,} of {every:,} photos)" if count < every else "")
        for label, count in photos.items()
    )


def _found_with(summary: Summary) -> str:
    means = []
    for run, _ in summary.runs.values():
        means += ["outlines from another tool"] if run.from_masks else []
        means += ["bridgeseg's own image analysis" if name in SHIPPED else f'the model "{name}"' for name in run.models]
    return "; ".join(dict.fromkeys(means))

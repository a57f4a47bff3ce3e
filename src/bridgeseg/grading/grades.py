"""One defect's suggested condition state, and the order from worst to least."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from bridgeseg.grading.rules import WORST_STATE, Rule, Rules, load_rules
from bridgeseg.records import Defect, Grade, Scale

TOO_FINE = "too fine to grade"
EDGE_ERROR_PX = 2.0  # Of an outline, at each side.
# Spacing describes a pattern of cracks. Closer strands than this are one crack, and a shorter one is no pattern.
MIN_PATTERN_SPACING_MM = 25.0
MIN_PATTERN_LENGTH_MM = 150.0
# Between equal states, as the inspection manuals rank them.
CLASS_RANKS = {"exposed_rebar": 4, "spalling": 3, "corrosion": 2, "efflorescence": 1}


@dataclass(frozen=True)
class _Verdict:
    low: int
    high: int
    reason: str


def grade(defect: Defect, scale: Scale | None, material: str | None = None, rules: Rules | None = None) -> Grade | None:
    """Suggest a state for a defect that has been given `scale`. None means that no rule covers it."""
    rules = rules or load_rules()
    material = rules.material(material)
    rule = next((r for r in rules.rule if defect.label in r.classes and material in (r.materials or [material])), None)
    if rule is None:
        return None
    citation = f"{rule.clause} ({rule.edition})"
    sized = scale is not None and defect.area_mm2 is not None
    if not sized and (rule.width_mm or rule.diameter_mm or rule.length_mm or rule.area_mm2):
        if rule.state == 1:
            return Grade(None, None, citation, "No scale, so no size in mm.")
        return Grade(rule.state, WORST_STATE, citation, f"No scale, so no size in mm. {rule.unseen}".strip())

    verdicts = list(_verdicts(defect, scale, rule)) if scale and sized else []
    note = _width_doubt(defect, scale, rule) if scale and rule.width_mm else ""
    if note and not any(verdict.low > rule.state for verdict in verdicts):
        return Grade(None, None, citation, note)
    if rule.width_mm and defect.max_width_mm:
        verdicts.insert(0, _width_verdict(defect, rule))
    verdicts = verdicts or [_Verdict(rule.state, rule.state, "present")]
    low, high = max(verdict.low for verdict in verdicts), max(verdict.high for verdict in verdicts)
    fired = max(verdicts, key=lambda verdict: (verdict.high, verdict.low))
    references = () if note or not rule.width_mm else tuple(_references(defect, material, rules))
    if low < high:
        note = f"The measurement's uncertainty spans a limit. {note}"
    if low < WORST_STATE:
        note = f"{note.strip()} {rule.unseen}"
    return Grade(low, high, f"{citation}: {fired.reason}", note.strip(), references)


def grade_all(
    defects: Iterable[Defect], scale: Scale | None, material: str | None = None, rules: Rules | None = None
) -> list[Defect]:
    """Return one photo's defects, each with its grade."""
    return [replace(defect, grade=grade(defect, scale, material, rules)) for defect in defects]


def _width_doubt(defect: Defect, scale: Scale, rule: Rule) -> str:
    """Say why the width cannot be graded, if it cannot."""
    if not defect.max_width_px or not defect.max_width_mm:
        return "The photo shows no line under the outline, so there is no width."
    mm_per_px, limit = defect.max_width_mm / defect.max_width_px, rule.width_mm[0]
    if defect.max_width_px >= 1 or mm_per_px <= limit:
        return ""
    share = limit / mm_per_px
    where = f"{scale.distance_m * share:.2g} m" if scale.distance_m else f"{100 * share:.2g}% of this distance"
    return (
        f"{TOO_FINE.capitalize()}: the crack and the {limit:.2f} mm limit are both under one pixel of "
        f"{mm_per_px:.2f} mm. Photograph it from {where} or closer."
    )


def _width_verdict(defect: Defect, rule: Rule) -> _Verdict:
    width = defect.max_width_mm or 0.0
    return _against("width", width, defect.max_width_interval_mm or (width, width), rule.width_mm, rule.state)


def _verdicts(defect: Defect, scale: Scale, rule: Rule) -> Iterator[_Verdict]:
    """Judge each size other than the width for which the rule has limits."""
    edge_mm, spacing = 2 * EDGE_ERROR_PX * scale.mm_per_px, defect.spacing_mm or 0
    in_pattern = spacing >= MIN_PATTERN_SPACING_MM and (defect.length_mm or 0) >= max(spacing, MIN_PATTERN_LENGTH_MM)
    for name, size, limits, slack, power in (
        ("spacing", spacing if in_pattern else None, rule.spacing_mm, edge_mm, 1),
        ("diameter", defect.diameter_mm, rule.diameter_mm, edge_mm, 1),
        ("length", defect.length_mm, rule.length_mm, edge_mm, 1),
        ("area", defect.area_mm2, rule.area_mm2, edge_mm * (defect.diameter_mm or 0), 2),
    ):
        if limits and size is not None:
            error = slack + power * scale.relative_error * size
            yield _against(name, size, (size - error, size + error), limits, rule.state)


def _against(name: str, size: float, interval: tuple[float, float], limits: tuple[float, ...], state: int) -> _Verdict:
    sign, beyond, within = (-1, "under", "over") if name == "spacing" else (1, "over", "under")
    fewest, most = sorted(sum(sign * end > sign * limit for limit in limits) for end in interval)
    unit = "mm2" if name == "area" else "mm"
    if fewest < most:
        relation = f"near {' and '.join(map(_figure, limits[fewest:most]))}"
    else:
        relation = f"{beyond} {_figure(limits[most - 1])}" if most else f"{within} {_figure(limits[0])}"
    return _Verdict(state + fewest, state + most, f"{name} {_figure(size)} {unit} is {relation} {unit}")


def _figure(size: float) -> str:
    return f"{size:.2f}" if size < 20 else f"{size:.0f}"


def _references(defect: Defect, material: str, rules: Rules) -> Iterator[str]:
    for reference in rules.reference:
        passed = [(limit, case) for case, limit in reference.width_mm.items() if (defect.max_width_mm or 0) > limit]
        if passed and material in (reference.materials or [material]):
            limit, case = max(passed)
            yield f"{limit:.2f} mm, {reference.clause} ({reference.edition}), {case}"


def state_text(grade: Grade | None) -> str:
    """Return "CS2", "CS2-CS3", "too fine to grade", "not graded", or nothing where no rule applies."""
    if grade is None:
        return ""
    if grade.low is None:
        return TOO_FINE if grade.note.lower().startswith(TOO_FINE) else "not graded"
    return f"CS{grade.low}" if grade.low == grade.high else f"CS{grade.low}-CS{grade.high}"


def severity(defect: Defect) -> tuple[float, ...]:
    """Return a key that is larger for a worse defect. One without a state comes between CS1 and CS1 to CS2."""
    low, high = (defect.grade.low, defect.grade.high) if defect.grade else (None, None)
    width = defect.max_width_mm or 0  # Widths in pixels say little across photos; there the larger defect goes first.
    return high or 1.5, low or 1, CLASS_RANKS.get(defect.label, 0), width, defect.area_mm2 or 0, defect.area_px


def worst_first(defects: Iterable[Defect]) -> list[Defect]:
    return sorted(defects, key=severity, reverse=True)

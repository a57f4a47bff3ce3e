"""`bridgeseg info`."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bridgeseg.errors import printable

if TYPE_CHECKING:
    from bridgeseg.segment import ModelCard
    from bridgeseg.segment.card import DetectionRule
    from bridgeseg.segment.second_look import LookCard


def rule_lines(rule: "DetectionRule", excluded_by: list[str]) -> Iterator[str]:
    """Word everything that decides whether one class's pixels become a finding."""
    from bridgeseg.segment.judging import CRUMB_PX, MOST_DOUBTFUL
    from bridgeseg.segment.second_look import JOIN, LIKELY
    from bridgeseg.segment.segmenter import RIM_SHARE

    if rule.refine:
        yield "outlines come from close-ups of small areas, and follow the edges of the full-size photo"
    if rule.link_px:
        yield f"pieces within about {rule.link_px:g} px are one defect, without those of up to {CRUMB_PX} px across"
    if rule.min_size_px:
        yield f"dropped under {rule.min_size_px:g} px across"
    if rule.min_sure_px:
        yield f"dropped unless the network is 97% sure of {rule.min_sure_px:g} px of its length"
    if rule.reference_px:
        yield f"those sizes grow with the photo's side above {rule.reference_px:g} px"
    yield "confidence: " + ("calibrated by the second look" if rule.second_look else "the mean probability")
    if rule.min_confidence:
        yield f"listed from a confidence of {rule.min_confidence:g}"
    if rule.second_look:
        yield f"from {min(LIKELY, rule.min_confidence):g} it joins a listed one within about {JOIN * rule.link_px:g} px"
    if rule.least_confidence < rule.min_confidence:
        yield f"doubtful from {rule.least_confidence:g}, the likeliest {MOST_DOUBTFUL} in a photo"
    if rule.needs:
        yield f"doubtful where the probability of {rule.needs} is under {rule.min_context:g}, if a model gives it"
    if excluded_by:
        reach = f"{RIM_SHARE:.1%} of the photo's side"
        yield f"doubtful inside the rim of {' or '.join(excluded_by)}, and up to {reach} outside it"


def scouting_rule() -> str:
    from bridgeseg.segment.gaps import LEAST_GAP_PX
    from bridgeseg.segment.scouting import FOLLOWED_FROM

    return (
        f"A line is followed from a probability of {FOLLOWED_FROM / 255:.1f}. In any photo, the half-size pass adds a "
        f"stretch that is {LEAST_GAP_PX} px long there and runs from one found line to another"
    )


def wide_line_rule() -> str:
    from bridgeseg.segment import wide_lines as wide

    return (
        f"A reduced pass adds a line that is {wide.WIDE_LINE_PX} px wide there and {wide.SLENDERNESS} times as long, "
        f"if it is {wide.SURE_SLENDERNESS} times as long, or {wide.OPEN_DARKNESS:.0%} darker than its banks, or "
        f"{wide.CLOSE_UP_SHARE:.0%} of the photo's lines are wide"
    )


def look_lines(card: "LookCard") -> Iterator[str]:
    terms = " ".join(f"{weight:+.2f} x {name}" for name, weight in card.weights.items())
    yield "second look, on the DINOv2 of the shipped area model"
    yield f"  Log odds of a crack: {card.intercept:.2f} {terms}"
    yield f"  A stretch with an opinion under {card.cut:g} is judged apart from the rest of its candidate"
    yield f"  Trained on: {', '.join(card.training_data)}"


def describe(card: "ModelCard", excludes: dict[str, tuple[str, ...]]) -> Iterator[str]:
    working = card.working
    scale = f"a whole view of about {working.view_px} px" if working.view_px else f"{working.zoom:g} x native size"
    if working.wide_zoom:
        scale += f", and at {working.wide_zoom:g} and {working.wide_zoom**2:g} of that for wide lines"
    if working.mirror_px:
        scale += f"; mirrored too, up to {working.mirror_px**2 / 1e6:g} MP"
    if working.scout_px:
        scale += f"; above {working.scout_px**2 / 1e6:g} MP at half size, and in full only along the lines seen there"
    yield f"{card.net} ({card.precision}), at {scale}; model format {card.format_version}"
    if working.scout_px:
        yield f"  {scouting_rule()}"
    if working.wide_zoom:
        yield f"  {wide_line_rule()}"
    for label, rule in card.rules.items():
        yield f"  {label}: threshold {rule.threshold:g}"
        above = [other for other, labels in excludes.items() if label in labels]
        yield from (f"    {line}" for line in rule_lines(rule, above))
    yield f"  Trained on: {', '.join(card.training_data) or 'not stated'}"
    yield f"  Terms: {card.terms or 'not stated'}"
    for name, score in card.scores.items():
        yield f"  {name}: {score:.3f}"


def info(
    model: Annotated[str, Argument(help="default, sheath, a run folder or an .onnx file.")] = "default",
    as_json: Annotated[bool, Option("--json", help="Print the cards as JSON.")] = False,
) -> None:
    """Show a model's classes, rules, training data, terms and scores."""
    from importlib.metadata import version

    import msgspec

    from bridgeseg.segment import load_model
    from bridgeseg.segment.cores import allowed_cores
    from bridgeseg.segment.second_look import shipped_look

    segmenter = load_model(model)
    if as_json:
        print(json.dumps(msgspec.to_builtins(segmenter.cards)))  # ASCII, which every code page can carry.
        return
    print(f"bridgeseg {version('bridgeseg')}, on {segmenter.provider} with {allowed_cores()} cores")
    for card in segmenter.cards:
        print("", *map(printable, describe(card, segmenter.excludes)), sep="\n")
    if any(rule.second_look for rule in segmenter.rules.values()):
        print("", *look_lines(shipped_look().card), sep="\n")
    if any(card.row(label).found_on == ("sheath",) for card in segmenter.cards for label in card.classes):
        from bridgeseg.cable import verdicts

        print("", "in `bridgeseg cable`", *(f"  {line}" for line in verdicts.rule_lines()), sep="\n")

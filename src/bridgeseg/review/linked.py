"""What the page needs of the register: which sightings are one defect, and what lies on a map.

Linking thousands of defects takes seconds of Python, which would hold every save up. So for a large inspection the
server asks a process that runs `main`, which answers each line of its input with one line.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec

from bridgeseg.classes import Colour
from bridgeseg.errors import InputError
from bridgeseg.grading import explain, physical_severity
from bridgeseg.records import Grade
from bridgeseg.review.index import Linking, sizes_of
from bridgeseg.store import open_inspection
from bridgeseg.store.changes import read_comparison
from bridgeseg.store.register import Register
from bridgeseg.store.staleness import digest
from bridgeseg.store.versions import encode
from bridgeseg.surfaces import Anchor, Assessment, PhysicalDefect, Surface

UNSEEN = ""  # The surface of the defects that no photo shows.


class LinkedSurface(msgspec.Struct, frozen=True):
    """The defects of one surface."""

    made_from: str
    photos: tuple[str, ...]
    others: tuple[str, ...]  # Photos of other surfaces that show one of them too.
    findings: tuple[int, ...]  # Of those and these: once a photo has others, its ids here mean nothing.
    defects: msgspec.Raw  # Each [id, [[place among the photos, id there], ...], its row unless that is the sighting's].
    details: dict[str, msgspec.Raw]  # For the panel, of those with a row.


class Question(msgspec.Struct):
    folder: str
    linking: Linking = {}
    known: dict[str, str] = {}  # What each of the server's surfaces was made from.
    place: bool = False  # Scales or links have changed, so the photos are to be placed first.
    map: str | None = None  # Asks for this surface's map in place of the surfaces.
    comparison: bool = False  # Or for the changes since the previous inspection.


class Answer(msgspec.Struct):
    surfaces: dict[str, LinkedSurface | None] = {}  # Of every surface; None for those that the server knows.
    placed: bool = False
    other: msgspec.Raw = msgspec.Raw(b"null")  # The map or the comparison.
    error: str | None = None


def answer(question: Question) -> Answer:
    try:
        if question.map is not None:
            return Answer(other=_map(open_inspection(question.folder).register(), question.map))
        if question.comparison:
            return Answer(other=msgspec.Raw(encode(read_comparison(open_inspection(question.folder).register()))))
        placed = question.place and _place(question.folder)
        return Answer(_linked_surfaces(open_inspection(question.folder).register(profiles=False), question), placed)
    except (InputError, OSError) as error:
        return Answer(error=str(error))


def css(colour: Colour) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


def _place(folder: str) -> bool:
    from bridgeseg.pipeline import update_register

    return update_register(folder)


def _linked_surfaces(register: Register, question: Question) -> dict[str, LinkedSurface | None]:
    said = _said_of_photos(register, question.linking)
    surfaces: dict[str, LinkedSurface | None] = {}
    for surface in register.surfaces:
        names = [one.photo for one in surface.placements]
        made_from = digest(surface, [(question.linking.get(name), said[name]) for name in names])
        surfaces[surface.id] = None
        if question.known.get(surface.id) != made_from:
            defects = list(register.defects(surface, shapes=False, rejected=True, doubtful=True))
            surfaces[surface.id] = _linked_surface(made_from, names, defects, question.linking)
    made_from = digest(register.decisions.added)
    surfaces[UNSEEN] = (
        None if question.known.get(UNSEEN) == made_from else _linked_surface(made_from, [], register.added(), {})
    )
    return surfaces


def _said_of_photos(register: Register, linking: Linking) -> dict[str, list[Any]]:
    """Map each photo to the decisions and the ids that name it, each with the state of all the photos that it names."""
    decisions, said = register.decisions, defaultdict(list)
    entries: list[tuple[Sequence[Anchor], Any]] = [
        *((one.anchors, one.assessment) for one in decisions.assessments),
        *((anchors, "same") for anchors in decisions.same),
        *((anchors, "apart") for anchors in decisions.apart),
        *((anchors[:1], id) for id, anchors in sorted(register.ids.defects.items())),
    ]
    names = {head.identity: head.name for head in register.heads.values()}
    for anchors, what in entries:
        own = [names[anchor.identity] for anchor in anchors if anchor.identity in names]
        for name in own:
            said[name].append((anchors, what, [linking.get(one) for one in own]))
    return said


def _linked_surface(made_from: str, names: list[str], defects: list[PhysicalDefect], linking: Linking) -> LinkedSurface:
    places = {name: place for place, name in enumerate(names)}
    listed, details = [], {}
    for one in defects:
        entry: list[Any] = [one.id, [(places.setdefault(seen.photo, len(places)), seen.id) for seen in one.sightings]]
        # A candidate is listed by the votes of other views, so only a lone photo's sighting surely speaks for itself.
        if len(one.sightings) != 1 or one.assessment != Assessment() or (len(names) > 1 and one.defect.confidence):
            entry.append(_row(one))
            details[one.id] = msgspec.Raw(encode(_details(one)))
        listed.append(entry)
    findings = tuple(linking.get(name, (0, ""))[0] for name in places)
    return LinkedSurface(
        made_from, tuple(names), tuple(places)[len(names) :], findings, msgspec.Raw(encode(listed)), details
    )


def _row(physical: PhysicalDefect) -> dict[str, Any]:
    defect = physical.defect
    mm = defect.area_mm2 is not None or not physical.sightings
    return {
        "label": defect.label,
        "doubtful": defect.status == "doubtful",
        **dict(zip(("low", "high", "length", "width", "area"), (*physical.state, *sizes_of(defect, mm)), strict=True)),
        "mm": mm,
        "confidence": defect.confidence,
        "rank": physical_severity(physical),
        "assessment": None if physical.assessment == Assessment() else physical.assessment,
        **({} if physical.sightings else {"note": defect.note, "element": physical.element}),
    }


def _details(physical: PhysicalDefect) -> dict[str, Any]:
    defect, regraded = physical.defect, physical.suggested not in (None, physical.defect.grade)
    return {
        "defect": replace(defect, outline=(), centreline=(), width_profile_px=(), grade=None),
        "grade": in_words(defect.grade),
        "suggested": in_words(physical.suggested) if regraded else None,
    }


def in_words(grade: Grade | None) -> dict[str, Any] | None:
    if grade is None:
        return None
    return {"low": grade.low, "high": grade.high, "metric": explain(grade), "imperial": explain(grade, imperial=True)}


def _map(register: Register, surface_id: str) -> msgspec.Raw:
    from bridgeseg.mapping import UNKNOWN_WIDTH, WIDTH_BANDS, band_of

    surface = next((one for one in register.surfaces if one.id == surface_id), None)
    if surface is None:
        raise InputError(f"There is no surface {surface_id} any more.")
    defects, bands = [], set()
    for one in register.defects(surface, rejected=True, doubtful=True):
        own = [band_of(stretch.width_mm) for stretch in one.stretches] if surface.scale else []
        stretches = [(css(band.colour), stretch.line) for band, stretch in zip(own, one.stretches, strict=False)]
        shape = {
            name: getattr(one.defect, name)
            for name in ("label", "box", "outline", "centreline", "area_px", "length_px")
        }
        defects.append({"id": one.id, "stretches": stretches, **shape})
        bands.update(own)
    legend = [(band.label, css(band.colour)) for band in (*WIDTH_BANDS, UNKNOWN_WIDTH) if band in bands]
    return msgspec.Raw(encode({"defects": defects, "bands": legend, **_ground(surface)}))


def _ground(surface: Surface) -> dict[str, Any]:
    import shapely

    nearest_first = sorted(
        surface.placements, key=lambda one: shapely.Polygon(one.ground).area / (one.width * one.height)
    )
    return {
        "width": surface.width,
        "height": surface.height,
        "scale": surface.scale,
        "notes": surface.notes,
        "gaps": [gap.box for gap in surface.gaps],
        "pixels": digest(surface.placements),
        "photos": [{"photo": one.photo, "footprint": one.ground.tolist()} for one in nearest_first],
    }


def main() -> None:
    for line in sys.stdin.buffer:
        sys.stdout.buffer.write(msgspec.json.encode(answer(msgspec.json.decode(line, type=Question))) + b"\n")
        sys.stdout.buffer.flush()

"""Bringing a folder of format 1 to format 2. Every step can be repeated, and the header changes last."""

import hashlib
import json
import math
from contextlib import suppress
from dataclasses import replace

import msgspec

from bridgeseg.errors import InputError
from bridgeseg.files import write_atomic
from bridgeseg.geometry import transformed
from bridgeseg.grading import Rules, element_of
from bridgeseg.records import Photo
from bridgeseg.scales import ScaleOptions, ScaleRow
from bridgeseg.store.edits import edits_lock, put_edits_aside, read_edits, write_edits
from bridgeseg.store.folder import SET_ASIDE, Inspection
from bridgeseg.store.record import Given, encode_record, read_head, read_record
from bridgeseg.store.runs import latest_run, save_run
from bridgeseg.store.staleness import digest
from bridgeseg.store.versions import FORMAT, DamagedError

# Format 1 does not say whether its rules were the user's own. These were the built-in ones.
_BUILT_IN_RULES = "3366e158482948b6"


def migrate(inspection: Inspection) -> Inspection:
    """Give each photo its identity, its run and what it was given, and tie each review to its photo's contents.

    Returns the header to write.
    """
    stored_rules = json.dumps(inspection.settings.get("rules"), sort_keys=True).encode()
    own_rules = "rules" in inspection.settings and hashlib.sha256(stored_rules).hexdigest()[:16] != _BUILT_IN_RULES
    latest = latest_run(inspection.settings, inspection.classes)
    run = save_run(inspection.folder, msgspec.structs.replace(latest, own_rules=own_rules))
    identities = set[str]()
    for name in inspection.names():
        with suppress(DamagedError):  # The next `inspect` makes it anew.
            path = inspection.record_path(name)
            photo, origin = read_record(path), read_head(path).origin
            if photo.identity in identities:  # Format 1 kept copies apart, and each may have a review.
                photo = replace(photo, identity=digest(photo.identity, name))
            identities.add(photo.identity)
            _tie_edits(inspection, photo)
            if not photo.run:
                origin = msgspec.structs.replace(origin, given=_given(photo, inspection.settings, latest.rules))
                write_atomic(path, encode_record(replace(photo, run=run), origin), durable=True)
    # The review of a photo that had left its folder stayed under its name, where another photo would have got it.
    for path in (inspection.folder / SET_ASIDE / "records").rglob("*.json"):
        with suppress(DamagedError):
            head = read_head(path)
            if not inspection.record_path(head.name).exists():
                put_edits_aside(inspection.folder, head.name, head.identity)
    return replace(inspection, format=FORMAT, settings=inspection.settings | {"own_rules": own_rules})


def _tie_edits(inspection: Inspection, photo: Photo) -> None:
    if not inspection.edits_path(photo.name).exists():
        return
    with edits_lock(inspection.folder), suppress(InputError):  # A damaged one is named when it is read.
        edits = read_edits(inspection.folder, photo.name)
        if edits and edits.fits(photo):
            write_edits(inspection.folder, photo.name, replace(edits, format=FORMAT, identity=photo.identity))
        else:
            put_edits_aside(inspection.folder, photo.name, digest(photo.name))


def _given(photo: Photo, settings: dict, rules: Rules) -> Given:
    """Work out from a photo's results what it was given: the header knows the latest run only."""
    scale, options = photo.scale, ScaleOptions()
    if scale and scale.source in ("given", "table"):
        options = ScaleOptions(mm_per_px=scale.mm_per_px)
    elif scale and scale.source == "distance" and scale.distance_m:
        # The focal length that gives the same scale again, wherever it came from.
        options = ScaleOptions(distance_m=scale.distance_m, focal_px=1000 * scale.distance_m / scale.mm_per_px)
        if not (settings.get("table") or (settings.get("scale") or {}).get("focal_px")):
            options = ScaleOptions(distance_m=scale.distance_m)
    elif scale and scale.marker and scale.homography:
        options = ScaleOptions(marker_mm=round(math.dist(*transformed(scale.homography, scale.marker[:2])), 1))
    element = photo.element if photo.element != element_of(photo.name) else None
    material = photo.material if photo.material != rules.material(None) else None  # Other rules may not know it.
    no_overlap = bool(settings.get("no_overlap"))
    if not (settings.get("table") or (scale and scale.source == "table")):
        return Given(options, element, material, no_overlap=no_overlap)
    # Whatever differs from the options came from the table, so giving the same options again leaves it as it is.
    said = msgspec.convert(settings.get("scale") or {}, ScaleOptions)
    row = ScaleRow(
        options if options != said or (scale and scale.source == "table") else ScaleOptions(),
        photo.element if settings.get("element") else element,
        photo.material if settings.get("material") else material,
    )
    asked = said if options != ScaleOptions() else options
    return Given(asked, settings.get("element"), settings.get("material"), row, no_overlap)

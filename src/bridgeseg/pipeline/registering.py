"""After the photos are inspected or reviewed: place them on surfaces, carry scales between them, and link defects."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from bridgeseg.linking.ids import Naming
from bridgeseg.pipeline.overlaps import as_decided, current_overlaps
from bridgeseg.pipeline.sizes import sized
from bridgeseg.placing import Overlap, arrange, overlap_groups
from bridgeseg.records import Photo, Scale
from bridgeseg.report.stitched import stitch_map
from bridgeseg.store import Inspection, save_record
from bridgeseg.store.decisions import read_decisions
from bridgeseg.store.edits import read_edits
from bridgeseg.store.layout import Arranged, compact, read_ids, read_layout, save_ids, save_layout
from bridgeseg.store.sharing import shared
from bridgeseg.store.sheath import given_surfaces
from bridgeseg.store.staleness import digest

_MAPS_AT_ONCE = 4  # Each holds its photos in memory.
_NO_SCALE, _LINKED_SCALE = "No scale:", "Scale source is 'linked', as"


def place_and_link(inspection: Inspection, cores: int, *, maps: bool = False) -> None:
    """Do only what has changed. Each step's file is whole, so a kill loses no more than the step. Hold the folder.

    Linking keeps one core busy. With `maps`, the others stitch the pictures that the report will ask for.
    """
    _place(inspection, cores)
    register = inspection.register()
    joined = [surface for surface in register.surfaces if maps and len(surface.placements) > 1]
    with ThreadPoolExecutor(min(cores, _MAPS_AT_ONCE), thread_name_prefix="map") as pool:
        try:
            # A map that fails is left to the report, which tries again and names the cause.
            largest_first = sorted(joined, key=lambda surface: -len(surface.placements))
            stitching = [pool.submit(stitch_map, inspection, surface) for surface in largest_first]
            register.save()
            wait(stitching)
        finally:
            pool.shutdown(cancel_futures=True)


def _place(inspection: Inspection, cores: int) -> None:
    given = {one.photo for surface in given_surfaces(inspection) for one in surface.placements}
    heads = {head.name: head for head in inspection.heads() if head.name not in given}
    photos = [_with_own_scale(inspection, name) for name in heads]
    searched = [photo for photo in photos if not heads[photo.name].origin.given.no_overlap]
    overlaps = as_decided(current_overlaps(inspection, searched, cores), photos, read_decisions(inspection.folder))
    layout = _named(inspection.folder, _arranged(photos, overlaps, read_layout(inspection.folder)))
    carried = {name: scale for arranged in layout for name, scale in arranged.linked_scales.items()}
    for name, head in heads.items():
        if head.scale != carried.get(name) and (head.scale is None or head.scale.source == "linked"):
            photo = _with_linked_scale(inspection.photo(name, edits=False, doubtful=True), carried.get(name))
            save_record(inspection, sized(inspection, photo), head.origin)
    save_layout(inspection.folder, layout)


def _with_own_scale(inspection: Inspection, name: str) -> Photo:
    """Return a photo without its defects, and with the scale that the reviewer or its run gave it."""
    photo = inspection.photo(name, shapes=False, edits=False)
    edits = read_edits(inspection.folder, name, shapes=False)
    own = None if photo.scale and photo.scale.source == "linked" else photo.scale
    return replace(photo, defects=(), scale=(edits and edits.fits(photo) and edits.scale) or shared(own))


def _with_linked_scale(photo: Photo, scale: Scale | None) -> Photo:
    old, new = (_NO_SCALE, _LINKED_SCALE) if scale else (_LINKED_SCALE, _NO_SCALE)
    return replace(photo, scale=scale, notes=tuple(note.replace(old, new, 1) for note in photo.notes))


def _arranged(photos: Sequence[Photo], overlaps: Sequence[Overlap], earlier: Sequence[Arranged]) -> list[Arranged]:
    """Arrange each group of overlapping photos, unless it is exactly as it was; in the order of their first photos."""
    known = defaultdict(list)
    for arranged in earlier:
        known[arranged.made_from].append(arranged)
    layout = []
    for members, links in overlap_groups(photos, overlaps):
        facts = [(one.name, one.identity, one.width, one.height, one.scale, one.lens, one.element) for one in members]
        made_from = digest(facts, links)
        identities = {photo.name: photo.identity for photo in members}
        layout += known.get(made_from) or [
            compact(Arranged(surface, tuple(identities[one.photo] for one in surface.placements), scales, made_from))
            for surface, scales in arrange(members, links)
        ]
    return layout


def _named(folder: Path, layout: Sequence[Arranged]) -> list[Arranged]:
    naming = Naming(read_ids(folder))
    ids = naming.name_surfaces([arranged.identities for arranged in layout])
    save_ids(folder, naming.ids)
    pairs = zip(layout, ids, strict=True)
    return [one if one.surface.id == id else replace(one, surface=replace(one.surface, id=id)) for one, id in pairs]

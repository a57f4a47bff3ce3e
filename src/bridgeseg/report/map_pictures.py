"""The pictures under the maps."""

from dataclasses import replace
from pathlib import Path

from bridgeseg.files import write_atomic
from bridgeseg.report.contents import Report, SurfaceListing
from bridgeseg.report.maps import Map, MapTile, surface_map, wrapped_round
from bridgeseg.report.stitched import reduced_source, stitch_map
from bridgeseg.store.pictures import encode_jpeg
from bridgeseg.surfaces import Placement

_LONE_PX = 1400
_LARGEST_LONE = 100e6  # Pixels. A mosaic beyond this is not read again: its overlay stands in.


def pictured_map(report: Report, listing: SurfaceListing, *, keep: bool = False, clean: bool = False) -> Map:
    """Return a surface's map with its picture. `keep` stores a stitched one for next time.

    A lone photo's picture is its overlay, unless it is asked for `clean` and the photo can still be read.
    """
    surface = listing.surface
    assert surface is not None
    if surface.axes:  # Its pictures were made on it, so they need no stitching.
        drawn, photos = surface_map(report, listing), {photo.name: photo for photo in listing.photos}
        tiles = [_unwarped(report.inspection.source_path(photos[one.photo]), one) for one in surface.placements]
        return replace(drawn, tiles=tiles, marks=[wrapped_round(mark, drawn.height) for mark in drawn.marks])
    if len(listing.photos) > 1:
        stitched = stitch_map(report.inspection, surface, None if keep else report.scratch)
        return replace(surface_map(report, listing), tiles=[MapTile(path, box, box) for path, box in stitched])
    (photo,), drawn = listing.photos, surface_map(report, listing, as_photographed=True)
    path, zoom = report.inspection.overlay_path(photo.name), _LONE_PX / max(photo.width, photo.height)
    if (
        clean
        and photo.width * photo.height <= _LARGEST_LONE
        and (rgb := reduced_source(report.inspection, photo, zoom)) is not None
    ):
        write_atomic(path := report.scratch / f"{report.numbers[photo.name]}.jpg", encode_jpeg(rgb, 92))
    whole = 0, 0, drawn.width, drawn.height
    return replace(drawn, tiles=[MapTile(path, whole, whole)])


def _unwarped(path: Path, placement: Placement) -> MapTile:
    left, top, right, bottom = placement.to_surface([(0, 0), (placement.width, placement.height)]).ravel().tolist()
    xs, ys = zip(*placement.footprint, strict=True)
    return MapTile(path, (left, top, right, bottom), (min(xs), min(ys), max(xs), max(ys)))

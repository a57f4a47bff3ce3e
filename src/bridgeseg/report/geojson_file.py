"""defects.geojson (RFC 7946): a feature per physical defect, outlined on an orthomosaic and otherwise at the camera."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from bridgeseg.files import replacing
from bridgeseg.records import Defect, Floats, Georeference
from bridgeseg.report.columns import REGISTER, cells_of, columns_of
from bridgeseg.report.contents import Report, SurfaceListing
from bridgeseg.surfaces import Placement

Geometry = dict[str, Any] | None
_DECIMALS = 10  # Of a degree: 0.01 mm. The customary six would merge a crack's two edges.


def write(report: Report, path: Path) -> None:
    """Write the collection. A defect with no known place keeps its row, with a null geometry."""
    columns = columns_of(REGISTER, cable=bool(report.unrolled))
    names = [*(column.name(report.data_units) for column in columns), "located_by"]
    count, unplaced, warnings = 0, 0, dict[str, tuple[str, ...]]()
    with replacing(path) as scratch, scratch.open("wb") as file:
        failures = msgspec.json.encode(report.failures())
        file.write(b'{"type":"FeatureCollection","not_inspected":%s,"features":[' % failures)
        for listing in report.listings():
            warnings |= {photo.name: photo.warnings for photo in listing.photos if photo.warnings}
            rows = cells_of(columns, listing.entries, report.data_units)
            for cells, (located_by, geometry) in zip(rows, _located(report, listing), strict=True):
                properties = dict(zip(names, (*cells, located_by), strict=True))
                count, unplaced = count + 1, unplaced + (geometry is None)
                # Without an id of its own, GDAL takes the "id" property, which starts again in every photo.
                feature = {"type": "Feature", "id": count, "properties": properties, "geometry": geometry}
                file.write((b",\n" if count > 1 else b"\n") + msgspec.json.encode(feature))
        unlinked = [surface.placements[0].photo for surface in report.unlinked()]
        file.write(
            b'\n],"photo_warnings":%s,"not_linked":%s}\n' % tuple(map(msgspec.json.encode, (warnings, unlinked)))
        )
    if unplaced:
        report.notify(
            f"{unplaced:,} of {count:,} defects have no place on the map: no GPS position and no georeference."
        )


def _located(report: Report, listing: SurfaceListing) -> list[tuple[str | None, Geometry]]:
    """Outline a surface's defects by a photo that has a georeference, or else put each at the best camera with GPS."""
    mapped = next((photo for photo in listing.photos if photo.georeference), None)
    if mapped and mapped.georeference and listing.surface and listing.entries:
        placement = next(one for one in listing.surface.placements if one.photo == mapped.name)
        defects = [entry.defect for entry in report.listing(listing.surface, shapes=True, stretches=False).entries]
        if outlines := _outlines(defects, placement, mapped.georeference):
            return [("outline", outline) for outline in outlines]
    cameras = {photo.name: photo.camera_lon_lat for photo in listing.photos if photo.camera_lon_lat}
    places = (
        next(filter(None, map(cameras.get, entry.physical.photos)), None) if cameras else None
        for entry in listing.entries
    )
    return [("camera", {"type": "Point", "coordinates": place}) if place else (None, None) for place in places]


def _outlines(defects: list[Defect], placement: Placement, georeference: Georeference) -> list[Geometry]:
    """Return each defect's polygons in longitude and latitude; nothing for a local grid that is not tied to Earth."""
    from rasterio.crs import CRS
    from rasterio.warp import transform

    crs = CRS.from_user_input(georeference.crs) if georeference.crs else None
    if crs is None or not (crs.is_geographic or crs.is_projected):
        return []
    rings = [np.array([*ring, ring[0]]) for defect in defects for polygon in defect.outline for ring in polygon]
    matrix = np.reshape(georeference.transform, (2, 3))
    east, north = (placement.to_photo(np.concatenate(rings)) @ matrix[:, :2].T + matrix[:, 2]).T
    lon_lat = np.column_stack(transform(crs, "EPSG:4326", east, north)).round(_DECIMALS)
    placed = iter(np.split(lon_lat, np.cumsum([len(ring) for ring in rings])))
    polygons = [[[next(placed) for _ in polygon] for polygon in defect.outline] for defect in defects]
    return [{"type": "MultiPolygon", "coordinates": _coordinates(outline)} for outline in polygons]


def _coordinates(polygons: list[list[Floats]]) -> list[list[list[list[float]]]]:
    pieces = (piece for polygon in polygons for piece in _cut_at_antimeridian(polygon))
    return [[_wound(ring, place == 0) for place, ring in enumerate(piece)] for piece in pieces]


def _cut_at_antimeridian(polygon: list[Floats]) -> list[list[Floats]]:
    """Return the polygon within 180 degrees west and east, in pieces if it lies across that line."""
    longitudes = polygon[0][:, 0]
    if np.ptp(longitudes) < 180 and np.abs(longitudes).max() <= 180:
        return [polygon]
    import shapely

    outer, *holes = (np.column_stack([ring[:, 0] % 360, ring[:, 1]]) for ring in polygon)
    whole = shapely.Polygon(outer, holes).buffer(0)
    return [
        [(np.array(ring.coords) - (turn, 0)).round(_DECIMALS) for ring in (piece.exterior, *piece.interiors)]
        for west, turn in ((0, 0), (180, 360))
        for piece in shapely.get_parts(whole & shapely.box(west, -90, west + 180, 90))
        if piece.area
    ]


def _wound(ring: Floats, outer: bool) -> list[list[float]]:
    """Return a closed ring anticlockwise if it is an outer one, and clockwise if it is a hole."""
    x, y = (ring - ring[0]).T
    anticlockwise = x[:-1] @ y[1:] > y[:-1] @ x[1:]
    return (ring if anticlockwise == outer else ring[::-1]).tolist()

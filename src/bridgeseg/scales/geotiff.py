"""Scale and place from a GeoTIFF's transform."""

import math
from pathlib import Path

import numpy as np

from bridgeseg.media.metadata import Metadata
from bridgeseg.records import Georeference, Scale
from bridgeseg.scales.options import NoScale

GEO_KEY_DIRECTORY = "34735"  # The TIFF tag, which has no name in EXIF.
SAME = 0.002  # Map projections such as UTM stay within this of true scale.


def is_geotiff(path: Path, metadata: Metadata) -> bool:
    return GEO_KEY_DIRECTORY in metadata.exif or (not metadata.exif and path.suffix.lower() in (".tif", ".tiff"))


def read_geotiff(path: Path) -> tuple[Scale, Georeference] | None:
    """Return the ground size of a pixel at the raster's middle, and where the raster lies; None for a plain TIFF."""
    try:
        import rasterio
    except ModuleNotFoundError:
        raise NoScale('a GeoTIFF\'s scale needs the "geo" extra: pip install ".[geo]"') from None
    from rasterio.warp import transform

    with rasterio.open(path.absolute(), driver="GTiff") as raster:
        crs, to_map, x, y = raster.crs, raster.transform, raster.width / 2, raster.height / 2
    if crs is None or to_map.is_identity or to_map.is_degenerate:
        return None
    # One step along each of the raster's axes, in metres.
    steps = np.array([(to_map.a, to_map.d), (to_map.b, to_map.e)]) * crs.units_factor[1]
    if crs.is_geographic or crs.is_projected:
        # Degrees are no length, and a metre of Web Mercator is much less than a metre of ground.
        east, north = zip(*(to_map * point for point in ((x, y), (x + 1, y), (x, y + 1))), strict=True)
        try:
            earth = np.array(transform(crs, "EPSG:4978", east, north, [0, 0, 0])).T
        except Exception as error:  # GDAL's errors have no public base class.
            raise NoScale(f"the GeoTIFF does not lie where its coordinate system applies ({error})") from None
        ground = earth[1:] - earth[0]
        if crs.is_geographic or not np.allclose(*(np.linalg.norm(s, axis=1) for s in (ground, steps)), SAME, 0):
            steps = ground
    return _scale_of(steps * 1000), Georeference(crs.to_string(), tuple(to_map)[:6])


def _scale_of(steps_mm: np.ndarray) -> Scale:
    across, down = np.linalg.norm(steps_mm, axis=1).tolist()
    if not 0 < across * down < math.inf:
        raise NoScale("the GeoTIFF's pixels have no size on the ground")
    shear = float(steps_mm[0] @ steps_mm[1]) / across
    height = math.sqrt(down**2 - shear**2)
    square = math.isclose(across, down, rel_tol=SAME) and abs(shear) < SAME * down
    homography = None if square else (across, shear, 0, 0, height, 0, 0, 0, 1)
    return Scale(float(f"{math.sqrt(across * height):.9g}"), "geotiff", homography=homography)

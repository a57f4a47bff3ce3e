"""Orthomosaics and other large TIFFs, read by windows so that their size costs no memory."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from bridgeseg.errors import InputError
from bridgeseg.media.photo import MAX_MEGAPIXELS, Turned, read_stored, to_8_bit, upright
from bridgeseg.media.pixels import Pixels
from bridgeseg.records import Box, Georeference, Mask, Rgb

MAX_MOSAIC_MEGAPIXELS = 50_000.0
MAX_MOSAIC_SIDE_PX = 1_000_000  # The widest PNG that common readers open.
_MAX_BLOCK_MEGAPIXELS = 256
_WINDOWED_FROM_MEGAPIXELS = 64
_CACHE_BYTES = 256 * 2**20  # GDAL's own default is a share of the machine's memory.
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_GEOTIFF_TAGS = (33550, 33922, 34264, 34735, 42113)  # Pixel scale, tie points, transform, keys, no-data.


class Mosaic:
    """An open TIFF: `mosaic[top:bottom, left:right]` is RGB `uint8`. For one thread at a time."""

    def __init__(self, path: Path, dataset: Any) -> None:
        from rasterio.enums import ColorInterp, MaskFlags

        self.path, self._dataset = path, dataset
        self.shape = (dataset.height, dataset.width, 3)
        kinds = list(dataset.colorinterp)
        colours = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
        if all(colour in kinds for colour in colours):
            self._bands = [kinds.index(colour) + 1 for colour in colours]
        else:
            self._bands = [1, 2, 3] if dataset.count >= 3 else [1]
        self._palette = None
        if kinds[0] == ColorInterp.palette:
            self._palette = np.array([rgba[:3] for _, rgba in sorted(dataset.colormap(1).items())], np.uint8)
        self._has_gaps = any(MaskFlags.all_valid not in flags for flags in dataset.mask_flag_enums)
        self._peak = None if dataset.dtypes[0] == "uint8" or self._palette is not None else self._find_peak()

    @property
    def georeference(self) -> Georeference | None:
        if self._dataset.transform.is_identity or not self._dataset.crs:
            return None
        a, b, c, d, e, f = tuple(self._dataset.transform)[:6]
        return Georeference(self._dataset.crs.to_string(), (a, b, c, d, e, f))

    def __getitem__(self, window: tuple[slice, ...]) -> Rgb:
        (top, bottom, _), (left, right, _) = window[0].indices(self.shape[0]), window[1].indices(self.shape[1])
        size = (max(bottom - top, 0), max(right - left, 0), len(self._bands))
        values = np.empty(size, self._dataset.dtypes[0])
        if values.size:
            with self._reading():
                self._dataset.read(self._bands, out=values.transpose(2, 0, 1), window=((top, bottom), (left, right)))
        if self._palette is not None:
            return self._palette[values[..., 0]]
        rgb = values if self._peak is None else to_8_bit(values, self._peak)
        return rgb if rgb.shape[2] == 3 else np.repeat(rgb, 3, axis=2)

    def valid(self, box: Box) -> Mask | None:
        """Return which pixels of `box` hold data, by the alpha band, mask or no-data value; None if all do."""
        if not self._has_gaps:
            return None
        left, top, right, bottom = box
        with self._reading():
            valid = self._dataset.dataset_mask(window=((top, bottom), (left, right))) > 0
        return None if valid.all() else valid

    def _find_peak(self) -> float:
        """Return the highest sample of the whole file, so that every window is scaled alike."""
        peak = 0.0
        with self._reading():
            for _, window in self._dataset.block_windows(1):
                values = np.ma.masked_invalid(self._dataset.read(self._bands, window=window, masked=True))
                peak = max(peak, float(values.filled(0).max()))
        return peak

    @contextmanager
    def _reading(self) -> Iterator[None]:
        from rasterio.errors import RasterioError

        try:
            yield
        except RasterioError:
            raise InputError(f"{self.path}: the file is cut off or damaged.") from None


@contextmanager
def open_pixels(path: Path, max_megapixels: float = MAX_MEGAPIXELS) -> Iterator[Pixels]:
    """Open any photo: a GeoTIFF or a large TIFF as a Mosaic, and anything else whole, as a rule as an RGB array."""
    if not _wants_windows(path):
        rgb, orientation = read_stored(path, max_megapixels)
        if orientation >= 5 and rgb.shape[0] * rgb.shape[1] > _WINDOWED_FROM_MEGAPIXELS * 1e6:
            yield Turned(rgb, orientation)
        else:
            yield (rgb := upright(rgb, orientation))
        return
    try:
        import rasterio
    except ModuleNotFoundError:
        raise InputError(
            f'{path}: a GeoTIFF or a very large TIFF needs the "geo" extra: pip install ".[geo]"'
        ) from None

    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
    warnings.filterwarnings("ignore", category=rasterio.errors.NodataShadowWarning)
    # A side-car file can name further files or addresses for GDAL to open, so only a TIFF mask is looked for.
    side_cars = "TRUE" if _is_tiff(path.with_name(f"{path.name}.msk")) else "EMPTY_DIR"
    with rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES, GDAL_DISABLE_READDIR_ON_OPEN=side_cars):
        try:
            dataset = rasterio.open(path.absolute(), driver="GTiff")
        except rasterio.errors.RasterioError:
            raise InputError(f"{path}: the file is cut off or damaged.") from None
        with dataset:
            _check_size(path, dataset)
            yield Mosaic(path, dataset)


def _is_tiff(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(4) in _TIFF_STARTS
    return False


def _wants_windows(path: Path) -> bool:
    if not _is_tiff(path):
        return False
    from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH, ImageFileDirectory_v2

    # Only the tags are read, since Pillow cannot open every layout of samples that GDAL writes.
    try:
        with path.open("rb") as file:
            start = file.read(16)
            if b"+" in start[:4]:  # BigTIFF
                return True
            tags = ImageFileDirectory_v2(start[:8])
            file.seek(tags.next)
            tags.load(file)
            large = tags[IMAGEWIDTH] * tags[IMAGELENGTH] > _WINDOWED_FROM_MEGAPIXELS * 1e6
            return any(tag in tags for tag in _GEOTIFF_TAGS) or (large and tags.get(274, 1) == 1)
    except (OSError, KeyError, TypeError, ValueError, SyntaxError):
        return False  # The photo reader names the fault.


def _check_size(path: Path, dataset: Any) -> None:
    width, height = dataset.width, dataset.height
    if width * height > MAX_MOSAIC_MEGAPIXELS * 1e6 or max(width, height) > MAX_MOSAIC_SIDE_PX:
        raise InputError(
            f"{path}: {width:,} x {height:,} px is over the limit of {MAX_MOSAIC_MEGAPIXELS / 1000:g} gigapixels "
            f"and {MAX_MOSAIC_SIDE_PX:,} px a side. Cut it into parts."
        )
    rows, columns = dataset.block_shapes[0]
    if rows * columns > _MAX_BLOCK_MEGAPIXELS * 1e6:
        raise InputError(f"{path}: stored in one huge block. Save it as a tiled TIFF (gdal_translate -co TILED=YES).")

from dataclasses import replace

import cv2
import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import bridgeseg
from bridgeseg.geometry import fill, merge, regions_of
from bridgeseg.media.mosaic import Mosaic, open_pixels
from bridgeseg.pipeline import sizes, windows
from bridgeseg.records import Region


def use_small_windows(patch, core_px, piece_px):
    patch.setattr(windows, "WHOLE_MEGAPIXELS", 0)
    patch.setattr(windows, "INTERIOR_PX", core_px)
    patch.setattr(windows, "MARGIN_PX", 32)
    patch.setattr(windows, "_PIECE_PX", piece_px)


def save_geotiff(path, bands, **options):
    count, height, width = bands.shape
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.002, 0, 500_000, 0, -0.002, 5_000_000)}
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=bands.dtype, **place, **options) as file:
        file.write(bands)
    return path


@given(seed=st.integers(0, 10_000), share=st.floats(0.05, 0.6), width=st.integers(1, 130), height=st.integers(1, 100))
def test_windows_give_exactly_the_regions_of_the_whole(seed, share, width, height):
    def find(rgb):
        return regions_of("crack", rgb[..., 0] > 0) + regions_of("spalling", rgb[..., 1] > 0)

    def keys(regions):
        return sorted((region.label, region.box, region.mask.tobytes()) for region in regions)

    rgb = (np.random.default_rng(seed).random((height, width, 3)) < (share, 0.1, 0)).astype(np.uint8)
    rgb[10:60, 15:110, 1] = 1
    with pytest.MonkeyPatch.context() as patch:
        use_small_windows(patch, core_px=64, piece_px=20)
        found = windows.find_by_windows(find, rgb)

    assert keys(map(windows.as_one, found)) == keys(find(rgb))


def test_a_crack_found_in_dashes_stays_one_defect_across_windows(monkeypatch):
    use_small_windows(monkeypatch, core_px=64, piece_px=20)
    rgb = np.zeros((50, 192, 3), np.uint8)
    rgb[20:23, np.arange(192) % 25 < 20] = 1

    (crack,) = windows.find_by_windows(lambda part: [merge(regions_of("crack", part[..., 0] > 0), "crack")], rgb)

    assert windows.as_one(crack).mask.sum() == rgb[..., 0].sum()


@pytest.mark.parametrize("gaps", ["value", "alpha", "side-car"])
@pytest.mark.parametrize("batch_megapixels", [100, 0.01])
def test_a_crack_is_whole_across_windows_and_no_data_is_left_alone(
    tmp_path, model, monkeypatch, gaps, batch_megapixels
):
    use_small_windows(monkeypatch, core_px=256, piece_px=64)
    monkeypatch.setattr(sizes, "INTERIOR_PX", 256)
    monkeypatch.setattr(sizes, "BATCH_MEGAPIXELS", batch_megapixels)
    grey = cv2.line(np.full((700, 1100), 170, np.uint8), (40, 30), (520, 670), 20, 3)
    crack = grey == 20
    grey[:, 700:] = grey[:60, 300:] = 0
    bands = np.stack([grey] * 3 + [(grey > 0) * np.uint8(255)] * (gaps == "alpha"))
    options = {"value": {"nodata": 0}, "alpha": {"alpha": "YES", "photometric": "RGB"}}.get(gaps, {})
    save_geotiff(tmp_path / "deck.tif", bands, tiled=True, **options)
    if gaps == "side-car":
        with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(tmp_path / "deck.tif", "r+") as file:
            file.write_mask(grey > 0)

    inspection = bridgeseg.inspect(tmp_path / "deck.tif", tmp_path / "out", models=model)

    assert not inspection.failures
    (defect,) = (photo := inspection.photo("deck.tif")).defects
    assert np.array_equal(Image.open(inspection.mask_path("deck.tif")), crack)
    assert defect.area_px == crack.sum() == fill(defect.outline, crack.shape, "crack").mask.sum()
    assert (photo.scale.source, photo.georeference.crs) == ("geotiff", "EPSG:32633")
    assert defect.length_mm == pytest.approx(1600, rel=0.02)
    regraded = bridgeseg.inspect(tmp_path / "deck.tif", tmp_path / "out", models=model, material="prestressed")
    assert regraded.photo("deck.tif").defects[0].length_mm == defect.length_mm


@pytest.mark.parametrize(("dtype", "gain", "count"), [("uint8", 1, 3), ("uint16", 257, 3), ("uint16", 16, 1)])
def test_a_mosaic_is_sliced_like_an_array_at_any_depth(tmp_path, dtype, gain, count):
    rgb = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
    rgb[:10] //= 64  # A dark window must be scaled like the rest.
    save_geotiff(tmp_path / "a.tif", rgb.transpose(2, 0, 1)[:count].astype(dtype) * gain)

    with open_pixels(tmp_path / "a.tif") as pixels:
        assert isinstance(pixels, Mosaic) and pixels.shape == rgb.shape
        assert np.abs(pixels[2:9, 30:99].astype(int) - rgb[2:9, 30:99, :count]).max() <= 1


def test_a_mosaic_past_the_limit_or_cut_off_is_named(tmp_path, model):
    sparse = {"tiled": True, "blockxsize": 8192, "blockysize": 8192, "sparse_ok": True, "bigtiff": "YES"}
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.5, 0, 0, 0, -0.5, 0)}
    rasterio.open(tmp_path / "huge.tif", "w", "GTiff", 400_000, 400_000, 3, dtype="uint8", **sparse, **place).close()
    whole = save_geotiff(tmp_path / "cut.tif", np.full((3, 600, 600), 170, np.uint8), tiled=True).read_bytes()
    (tmp_path / "cut.tif").write_bytes(whole[: len(whole) // 2])

    cut, huge = bridgeseg.inspect(tmp_path, tmp_path / "out", models=model).failures.values()

    assert "cut.tif: the file is cut off" in cut and "huge.tif: 400,000 x 400,000 px is over the limit" in huge


@pytest.mark.parametrize("sure_in_a_window", [False, True])
def test_a_crack_that_any_window_lists_is_listed_whole(monkeypatch, sure_in_a_window):
    def find(part):
        sure = sure_in_a_window and part[0, 0, 1] > 0
        return [replace(one, confidence=0.4, doubtful=not sure) for one in regions_of("crack", part[..., 0] > 0)]

    use_small_windows(monkeypatch, core_px=64, piece_px=20)
    rgb = np.zeros((50, 192, 3), np.uint8)
    rgb[20:23, :, 0] = rgb[0, 0, 1] = 1

    (crack,) = windows.find_by_windows(find, rgb)

    assert {piece.doubtful for piece in [*crack, windows.as_one(crack)]} == {not sure_in_a_window}
    assert (windows.as_one(crack).confidence, windows.as_one(crack).box) == (0.4, (0, 20, 192, 23))


def test_a_doubtful_line_that_touches_a_crack_in_its_own_window_stays_apart(monkeypatch):
    use_small_windows(monkeypatch, core_px=64, piece_px=20)
    regions = [Region("crack", x, 5, np.ones((3, 10), bool), 0.5, doubtful) for x, doubtful in ((0, False), (10, True))]
    rgb = np.zeros((50, 192, 3), np.uint8)
    rgb[0, 0] = 1

    found = windows.find_by_windows(lambda part: regions if part.any() else [], rgb)

    assert [windows.as_one(pieces).doubtful for pieces in found] == [False, True]

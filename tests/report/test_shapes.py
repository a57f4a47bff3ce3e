"""The formats that carry geometry: DXF, GeoJSON, LabelMe and COCO."""

import json

import ezdxf
import numpy as np
import pytest
import shapely
from ezdxf import bbox
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

from bridgeseg import InputError, datasets
from bridgeseg.geometry import fill, paint, regions_of, trace
from bridgeseg.mapping import band_of
from bridgeseg.records import Defect, Georeference, Scale
from bridgeseg.report import write_report
from bridgeseg.report.coco_file import run_lengths
from bridgeseg.report.columns import NO_PHOTO, RegisterEntry
from bridgeseg.report.labelme_file import one_ring
from bridgeseg.report.maps import marks_of
from bridgeseg.report.pdf_text import measure, wrapped
from bridgeseg.surfaces import PhysicalDefect, Stretch

masks = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12), fill=None)


def open_drawing(inspection, **options):
    drawing = ezdxf.readfile(write_report(inspection, "dxf", **options))
    assert not drawing.audit().has_issues
    return drawing


def polygons_on(drawing, layer):
    return [
        shapely.Polygon(line.get_points("xy")) for line in drawing.modelspace().query(f"LWPOLYLINE[layer=='{layer}']")
    ]


def test_drawing_is_in_millimetres_with_layers_and_labels(bridge):
    drawing = open_drawing(bridge)
    model = drawing.modelspace()

    assert drawing.units == ezdxf.units.MM
    assert [polygon.area for polygon in polygons_on(drawing, "spalling")] == pytest.approx([32000, 1600])
    assert [bbox.extents([line]).size.x for line in model.query("*[layer=='crack']")] == pytest.approx([200, 300])
    labels = [text.dxf.text for text in model.query("TEXT[layer=='crack_labels']")]
    assert labels[1] == "P4-C01 L=300 mm, Wmax=1.50 mm, W=1.50 mm, CS3"
    assert {"P3", "P4"} <= set(drawing.layouts.names())
    assert {"Surface P3, pier", "Sheet 2 of 3", "DRAFT"} <= {
        one.dxf.text for one in model.query("TEXT[layer=='TITLE_BLOCK']")
    }


def test_the_labels_of_a_crowded_drawing_do_not_collide(crowded):
    texts = open_drawing(crowded).modelspace().query("TEXT")
    boxes = [shapely.box(*box.extmin.vec2, *box.extmax.vec2) for box in (bbox.extents([text]) for text in texts)]

    assert len(texts.query("*[layer=='crack_labels']")) == 70
    assert shapely.union_all(boxes).area == pytest.approx(sum(box.area for box in boxes))


def test_drawing_keeps_pixels_out_of_the_millimetres_and_draws_rare_letters(bridge, odd_name):
    pixels = open_drawing(bridge).layouts.get("No scale (pixels)")

    assert f"Photo 1, {odd_name}." in [text.plain_text() for text in pixels.query("TEXT")]
    assert len(pixels.query("HATCH[layer=='NAME_OUTLINES']")) >= len(odd_name)


@pytest.mark.parametrize(
    ("name", "encoding"), [("Brücke", "cp1252"), ("мост", "cp1251"), ("桥", "gbk"), ("桥교ő", "utf-8")]
)
def test_drawing_is_saved_in_an_encoding_that_has_its_letters(one_photo, name, encoding):
    drawing = open_drawing(one_photo(name, Scale(1.0, "marker", 0.02)))

    assert drawing.output_encoding == encoding
    assert f"Photo 1, {name}." in [text.dxf.text for text in drawing.modelspace().query("TEXT")]


def test_drawing_corrects_tilt(one_photo):
    drawing = open_drawing(one_photo(scale=Scale(2.0, "marker", homography=(1, 0, 0, 0, 4, 0, 0, 0, 1))))

    left, bottom, right, top = polygons_on(drawing, "spalling")[0].bounds
    assert (right - left, top - bottom) == pytest.approx((100, 320))


def test_drawing_defuses_text_codes(one_photo):
    model = open_drawing(one_photo("a%%d ^I.png", Scale(1.0, "given"), element="one\ntwo")).modelspace()

    assert {"Photo 1, a%%%%%%d ^ I.png.", "Surface P1, one two"} <= {text.dxf.text for text in model.query("TEXT")}


def test_cable_drawing_keeps_a_defect_on_the_seam_whole(cable):
    drawing = open_drawing(cable)
    outer, _ = polygons_on(drawing, "spalling")

    assert outer.bounds == (950, -520, 1150, -360)
    assert polygons_on(drawing, "NOT_SEEN")[0].bounds == (0, -300, 1000, -200)
    assert len(drawing.modelspace().query("HATCH[layer=='NOT_SEEN']")) == 11


def test_geojson_puts_defects_at_the_camera_or_nowhere(bridge, odd_name):
    told = []
    features = json.loads(write_report(bridge, "geojson", notify=told.append).read_bytes())["features"]

    at_camera = {"type": "Point", "coordinates": [8.5, 47.25]}
    assert [feature["geometry"] for feature in features] == [None, at_camera, at_camera, None]
    assert features[0]["properties"]["photo"] == odd_name
    assert told[0].startswith("2 of 4 defects have no place")


def test_geojson_outlines_an_orthomosaic_in_degrees(one_photo):
    # Pixel (20, 10) is where UTM zone 32's central meridian, 9 degrees east, meets the equator.
    place = Georeference("EPSG:32632", (0.01, 0, 499999.8, 0, -0.01, 0.1))
    path = write_report(one_photo(scale=Scale(10.0, "geotiff"), georeference=place), "geojson")
    (polygon,) = shapely.geometry.shape(json.loads(path.read_bytes())["features"][0]["geometry"]).geoms

    assert polygon.bounds == pytest.approx((9, -0.8 / 110_530, 9 + 1 / 111_275, 0), abs=1e-9)
    assert polygon.is_valid and polygon.exterior.is_ccw and not polygon.interiors[0].is_ccw


def test_geojson_is_cut_at_the_antimeridian(one_photo):
    # A grid whose central meridian is 180 degrees; the spall reaches 0.3 m to the west of it and 0.7 m to the east.
    place = Georeference("+proj=tmerc +lon_0=180 +datum=WGS84", (0.01, 0, -0.5, 0, -0.01, 0.1))
    path = write_report(one_photo(scale=Scale(10.0, "geotiff"), georeference=place), "geojson")
    west, east = shapely.geometry.shape(json.loads(path.read_bytes())["features"][0]["geometry"]).geoms

    assert west.bounds[::2] == pytest.approx((180 - 0.3 / 111_319, 180), abs=1e-9)
    assert east.bounds[::2] == pytest.approx((-180, -180 + 0.7 / 111_319), abs=1e-9)
    assert west.exterior.is_ccw and not east.interiors[0].is_ccw


@pytest.mark.parametrize("format", ["labelme", "coco"])
def test_our_readers_take_pre_annotations_back_unchanged(bridge, format):
    folder = write_report(bridge, format)
    samples = {sample.photo.relative_to(folder).as_posix(): sample for sample in datasets.read_dataset(folder).samples}

    assert sorted(samples) == sorted(bridge.names())
    for photo in bridge.photos():
        _, planes = datasets.load_sample(samples[photo.name])
        assert Image.open(folder / photo.name).size == (400, 200)  # Upright, whatever its EXIF said.
        for label in bridge.classes:
            outlines = [polygon for defect in photo.defects if defect.label == label for polygon in defect.outline]
            assert np.array_equal(planes[label], paint([fill(outlines, (200, 400))], (200, 400)))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pycocotools_loads_the_export(bridge):
    coco = COCO(write_report(bridge, "coco") / "_annotations.coco.json")

    assert [int(coco.annToMask(one).sum()) for one in coco.anns.values()] == [800, 200, 7600, 600]
    assert all(list(coco_masks.toBbox(one["segmentation"])) == one["bbox"] for one in coco.anns.values())


@given(masks)
def test_joining_holes_changes_no_pixel(mask):
    rings = [
        one_ring(polygon)
        for region in regions_of("", np.pad(mask, 1, constant_values=True))
        for polygon in trace(region)
    ]
    shape = np.add(mask.shape, 2)

    assert np.array_equal(paint([fill([[ring] for ring in rings], shape)], shape)[1:-1, 1:-1], mask)


@given(masks)
def test_run_lengths_equal_those_of_pycocotools(mask):
    for region in regions_of("", mask):
        packed = coco_masks.frPyObjects({"size": mask.shape, "counts": run_lengths(region, *mask.shape)}, *mask.shape)
        assert packed["counts"] == coco_masks.encode(np.asfortranarray(paint([region], mask.shape), np.uint8))["counts"]


@pytest.mark.parametrize(
    ("format", "name", "key"), [("labelme", "pier/a.json", "shapes"), ("coco", "_annotations.coco.json", "annotations")]
)
def test_a_second_export_keeps_what_someone_corrected(bridge, format, name, key):
    write_report(bridge, format)
    path = write_report(bridge, format) / name
    corrected = json.loads(path.read_bytes())
    corrected[key].pop()
    path.write_text(json.dumps(corrected))

    with pytest.raises(InputError):
        write_report(bridge, format)
    assert json.loads(path.read_bytes()) == corrected


def test_a_moved_photo_is_named_and_the_rest_exported(bridge, run):
    (bridge.folder.parent / "photos" / "a.png").unlink()
    status, _, error = run("report", bridge.folder, "--format", "labelme")

    assert status == 1
    assert "a.png: No such file" in error
    assert len(list((bridge.folder / "labelme").rglob("*.json"))) == 3


def test_an_export_leaves_a_folder_of_the_users_alone(bridge, tmp_path):
    (tmp_path / "mine" / "labelme").mkdir(parents=True)
    (tmp_path / "mine" / "labelme" / "a.json").write_text("{}")

    with pytest.raises(InputError, match="did not export"):
        write_report(bridge, "labelme", tmp_path / "mine")


def test_a_map_shows_the_stated_width_where_a_side_branch_has_it():
    main, side = ((0, 0), (100, 0)), ((50, 0), (50, 40))
    defect = Defect(
        1, "crack", (0, 0, 100, 40), (), 1, centreline=(main, side), max_width_mm=1.2, max_width_at=(50, 35)
    )
    stretches = Stretch(main, "a", width_mm=0.4), Stretch(side, "a", width_mm=0.2)
    physical = PhysicalDefect("P1-C01", "P1", defect, stretches=stretches)

    (mark,) = marks_of([RegisterEntry(NO_PHOTO, defect, physical.id, physical, defect, None)])

    assert [colour for _, colour in mark.lines] == [band_of(0.4).colour, band_of(1.2).colour]


def test_a_line_of_the_pdf_does_not_end_between_a_number_and_its_unit():
    assert wrapped("median 1.64 mm, 3 m² in all", measure("median 1.64 m"))[0] == "median"

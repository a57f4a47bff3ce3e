"""Small inspections whose every size is known."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from bridgeseg import grading, store
from bridgeseg.geometry import trace
from bridgeseg.measuring import with_scale
from bridgeseg.records import Defect, Photo, Region, Scale
from bridgeseg.store.decisions import write_decisions
from bridgeseg.store.edits import Decision, no_edits, write_edits
from bridgeseg.store.sheath import Blind, CableStretch, Sheath, write_sheath
from bridgeseg.structure import Band, Element, Repairs, Structure
from bridgeseg.surfaces import Assessment, SiteMeasurements


def crack(x, y, length, width_px):
    region = Region("crack", x, y, np.ones((2, length), bool), 0.9)
    sizes = {
        "centreline": (((x, y + 1), (x + length, y + 1)),),
        "length_px": length,
        "width_px": width_px,
        "max_width_px": width_px,
        "max_width_at": (x + 5, y + 1),
        "width_profile_px": ((0, width_px), (length / 2, width_px / 2), (length, width_px)),
    }
    return region, sizes


def spall(x, y, **sizes):
    """100 by 80 px with a hole of 20 by 20."""
    mask = np.ones((80, 100), bool)
    mask[30:50, 40:60] = False
    return Region("spalling", x, y, mask, 0.8), {"diameter_px": 128.0, **sizes}


def add(inspection, source, name, shapes, scale=None, size=(400, 200), **facts):
    rgb = np.random.default_rng(len(name) + len(shapes)).integers(100, 200, (*size[::-1], 3), np.uint8)
    source.parent.mkdir(parents=True, exist_ok=True)
    if not source.exists():
        Image.fromarray(rgb).save(source)
    defects = [
        with_scale(Defect(n, one.label, one.box, trace(one), float(one.mask.sum()), one.confidence, **sizes), scale)
        for n, (one, sizes) in enumerate(shapes, 1)
    ]
    stored = source.relative_to(inspection.folder) if source.is_relative_to(inspection.folder) else source
    photo = Photo(name, str(stored), *size, tuple(grading.grade_all(defects, scale)), scale, **facts)
    store.save_photo(inspection, photo, rgb, [region for region, _ in shapes])
    return photo


def judge(inspection, photo, changes):
    decisions = tuple(Decision(replace(photo.defects[number - 1], **fields)) for number, fields in changes.items())
    write_edits(inspection.folder, photo.name, replace(no_edits(photo), decisions=decisions))


@pytest.fixture
def odd_name():
    return "=1+1<b>桥.jpg"


@pytest.fixture
def bridge(tmp_path, odd_name):
    """Four photos and a failed one; four defects, and a fifth that was rejected."""
    photos, scale = tmp_path / "photos", Scale(1.0, "given")
    photos.mkdir()
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.new("RGB", (200, 400), "grey").save(photos / "turned.jpg", exif=turned)
    with store.writing(tmp_path / "bridge", ("crack", "spalling"), {"models": ["default"]}) as inspection:
        add(
            inspection,
            photos / "a.png",
            "pier/a.png",
            [crack(200, 20, 100, 1.0), spall(20, 10)],
            Scale(2.0, "marker"),
            element="pier",
            camera_lon_lat=(8.5, 47.25),
        )
        second = add(
            inspection,
            photos / "b.png",
            "pier/b.png",
            [crack(10, 50, 300, 1.5), spall(200, 100)],
            scale,
            element="pier",
        )
        add(inspection, photos / "turned.jpg", odd_name, [crack(0, 198, 400, 3.0)])
        add(inspection, photos / "sound.png", "deck/sound.png", [], scale, element="deck")
        judge(
            inspection,
            second,
            {1: {"status": "accepted", "note": "=SUM(A1) </script><!-- ok"}, 2: {"status": "rejected"}},
        )
        broken = str(photos / "broken.jpg")
        return store.save_failures(inspection, {broken: f"{broken}: the file is empty."})


@pytest.fixture
def decided(bridge):
    """The bridge with a structure file, the spall overruled to a critical CS4, and a delamination found on site."""
    Image.new("RGBA", (60, 20), "navy").save(logo := io.BytesIO(), "PNG")
    structure = Structure(
        name="Mill Road bridge",
        id="B-1042",
        firm="<i>Example</i> & Co",
        date="2026-05-04",
        recommendations="Prop the pier.",
        logo=logo.getvalue(),
        elements=(Element("Deck", 12, 100, "m2"), Element("pier", 210, 10, "m")),
        repairs=Repairs((Band(0, "Seal", 10), Band(1.8, "Inject", 50)), patch_rate=1000, currency="EUR"),
    )
    store.save_presentation(bridge.folder, store.Presentation(structure))
    register = bridge.register()
    (spalled,) = (one for one in register.defects() if one.defect.label == "spalling")
    measured = SiteMeasurements(depth_mm=60, section_loss_percent=30)
    decisions = register.decisions.assess(
        spalled, Assessment(4, "bearing undermined", "A. Checker", measured, "Prop and recast", "urgent", critical=True)
    ).add("delamination", "deck")
    hollow = Assessment(measured=SiteMeasurements(hollow_area_mm2=2_250_000))
    write_decisions(bridge.folder, replace(decisions, added=(replace(decisions.added[0], assessment=hollow),)))
    return store.open_inspection(bridge.folder)


@pytest.fixture
def cable(tmp_path):
    """12 m at 2 mm/px, the last ten unseen. One spall lies across both 12 o'clock and the first metre's end."""
    with store.writing(tmp_path / "cable", ("crack", "spalling"), {}) as inspection:
        shapes = [
            [spall(475, 180, along_m=1.05, clock=1.2, best_frame="frames/cam0-000007.jpg")],
            [spall(100, 40, along_m=1.3, clock=4.8)],
        ]
        for metre, found in enumerate(shapes):
            name = f"sheath/{metre}.png"
            photo = add(inspection, inspection.folder / name, name, found, Scale(2.0, "rig"), (600, 280))
        judge(inspection, photo, {1: {"status": "rejected"}})
        stretches = tuple(
            CableStretch(f"sheath/{metre}.png", metre, metre + 1, (0, 0, 500, 200)) for metre in range(12)
        )
        write_sheath(inspection.folder, Sheath(400 / np.pi, stretches, (Blind(0, 1, 6, 9),), ((0.2, 0.4),)))
    return inspection


@pytest.fixture
def one_photo(tmp_path):
    """Return a function that makes an inspection of one photo with a spall."""

    def make(name="a.png", scale=None, **facts):
        with store.writing(tmp_path / "one", ("spalling",), {}) as inspection:
            add(inspection, tmp_path / "a.png", name, [spall(20, 10)], scale, **facts)
        return inspection

    return make


@pytest.fixture
def crowded(tmp_path):
    """One photo with 70 cracks close together: more than a page of cards."""
    with store.writing(tmp_path / "crowded", ("crack",), {}) as inspection:
        cracks = [crack(10 + 55 * (n % 7), 10 + 18 * (n // 7), 30, 1 + n / 50) for n in range(70)]
        add(inspection, tmp_path / "a.png", "a.png", cracks, Scale(1.0, "given"), time_s=75.3, warnings=("blurred",))
    return inspection

"""Overlapping photos of a wall with known defects give each defect once, at its size."""

from dataclasses import replace

import numpy as np
import pytest

import bridgeseg
from bridgeseg.pipeline import update_register
from bridgeseg.records import Scale
from bridgeseg.store.decisions import read_decisions, write_decisions
from bridgeseg.store.edits import Decision, no_edits, write_edits
from bridgeseg.surfaces import Assessment, SiteMeasurements


def by_size(inspection, **options):
    """The long crack, the short one, the spall."""
    defects = inspection.register().defects(**options)
    return sorted(defects, key=lambda one: (one.defect.label, -(one.defect.length_px or 0)))


def assert_true_sizes(inspection, truth, tolerance):
    long, short, spall = (one.defect for one in by_size(inspection))
    assert long.length_mm == pytest.approx(truth[0].length_mm, rel=tolerance)
    assert short.length_mm == pytest.approx(truth[1].length_mm, rel=tolerance)
    assert long.width_mm == pytest.approx(truth[0].width_mm, rel=0.1)
    assert spall.area_mm2 == pytest.approx(truth[2].area_mm2, rel=tolerance)
    assert spall.diameter_mm == pytest.approx(truth[2].diameter_mm, rel=tolerance)


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def decide(inspection, change):
    write_decisions(inspection.folder, change(read_decisions(inspection.folder)))


@pytest.fixture
def crops(wall, tmp_path, inspect):
    for number, left in enumerate((0, 480, 1000, 1500)):
        wall.crop(tmp_path, f"{number}", left)
    return inspect(mm_per_px=0.25)


def test_four_overlapping_crops_give_each_defect_once(crops, truth):
    assert_true_sizes(crops, truth, 0.02)
    assert [(one.id, len(one.photos)) for one in by_size(crops)] == [("P1-C01", 4), ("P1-C02", 1), ("P1-S01", 2)]
    assert sum(len(photo.defects) for photo in crops.photos()) == 7


def test_slanted_views_take_their_scale_from_one_of_them(wall, truth, tmp_path, inspect):
    wall.crop(tmp_path, "a", 0, 100, (900, 700))
    wall.photograph(tmp_path, "b", [(450, 150), (1450, 20), (1450, 880), (450, 760)])
    wall.photograph(tmp_path, "c", [(950, 30), (1950, 170), (1900, 830), (980, 890)])
    wall.photograph(tmp_path, "d", [(1500, 120), (2390, 60), (2350, 880), (1560, 800)])
    (tmp_path / "scale.csv").write_text("photo,mm_per_px\na.png,0.25\n")

    inspection = inspect(table=tmp_path / "scale.csv")

    assert_true_sizes(inspection, truth, 0.04)
    assert [photo.scale.source for photo in inspection.photos()] == ["table", "linked", "linked", "linked"]
    assert [photo.scale for photo in inspect(clear="scale").photos()] == [None] * 4


def test_each_stretch_takes_its_width_from_the_finest_view(wall, tmp_path, inspect):
    wall.crop(tmp_path, "general", 0, size=(1200, 450), zoom=0.5)
    wall.crop(tmp_path, "close", 900, 150, size=(900, 600), zoom=1.2)

    long, *_ = by_size(inspect())

    lengths = dict.fromkeys(("general.png", "close.png"), 0.0)
    for stretch in long.stretches:
        lengths[stretch.photo] += np.hypot(*np.diff(stretch.line, axis=0).T).sum()
    assert lengths["close.png"] / sum(lengths.values()) == pytest.approx(750 / 2100, abs=0.03)


def test_new_photos_keep_every_id_and_join_two_surfaces(wall, tmp_path, inspect):
    wall.crop(tmp_path, "left", 0), wall.crop(tmp_path, "right", 1200)
    before = {one.id: one.defect.label for one in by_size(inspect())}
    wall.crop(tmp_path, "middle", 500, size=(1100, 900))

    after = by_size(inspect())

    assert before == {"P1-C01": "crack", "P1-C02": "crack", "P2-C01": "crack", "P2-S01": "spalling"}
    assert [(one.id, one.surface) for one in after] == [("P1-C01", "P1"), ("P1-C02", "P1"), ("P2-S01", "P1")]


def test_a_reviewers_scale_and_rejection_reach_the_register_and_reading_writes_nothing(wall, truth, tmp_path, inspect):
    for number, left in enumerate((0, 480)):
        wall.crop(tmp_path, f"{number}", left)
    inspection = inspect()
    found = inspection.photo("0.png", edits=False)
    rejected = Decision(replace(found.defects[1], status="rejected"))
    edits = replace(no_edits(found), decisions=(rejected,), scale=Scale(0.25, "two points", 0.03))
    write_edits(inspection.folder, "0.png", edits)
    files = files_of(inspection.folder)

    assert [one.id for one in by_size(inspection)] == ["P1-C01", "P1-S01"]
    assert [one.id for one in by_size(inspection, rejected=True)] == ["P1-C01", "P1-C02", "P1-S01"]
    assert files_of(inspection.folder) == files
    assert update_register(inspection.folder)
    assert inspection.photo("1.png").scale.mm_per_px == pytest.approx(0.25, rel=0.01)


def test_an_assessment_regrades_and_outlasts_renamed_photos(crops, tmp_path, inspect):
    long = by_size(crops)[0]
    assessment = Assessment(by="A. N. Engineer", measured=SiteMeasurements(width_mm=0.2), critical=True)
    decide(crops, lambda decisions: decisions.assess(long, assessment))
    for part in "photos", "masks":
        (tmp_path / part / "1.png").rename(tmp_path / part / "9.png")

    now = by_size(inspect())[0]

    assert (now.id, now.assessment, now.defect.max_width_mm) == (long.id, assessment, 0.2)
    assert (now.state, now.suggested) == ((1, 1), long.suggested) and long.state[0] >= 2


def test_split_and_merge_undo_each_other(crops):
    long = by_size(crops)[0]
    decide(crops, lambda decisions: decisions.split(long, [one for one in long.sightings if one.photo == "3.png"]))
    rest, taken, *_ = by_size(crops)

    assert (rest.id, len(rest.photos), taken.photos) == (long.id, 3, ["3.png"])
    decide(crops, lambda decisions: decisions.merge([rest, taken]))
    assert by_size(crops)[0].defect.length_mm == long.defect.length_mm


def test_unlinked_photos_count_twice_until_their_defects_are_called_the_same(wall, tmp_path, inspect):
    wall.crop(tmp_path, "a", 700), wall.crop(tmp_path, "b", 1000)
    inspection = inspect()
    first, second = (photo.identity for photo in inspection.photos())
    decide(inspection, lambda decisions: decisions.unlink(first, [second]))
    update_register(inspection.folder)
    spalls = by_size(inspection)[2:]

    assert [one.id for one in spalls] == ["P1-S01", "P2-S01"]
    decide(inspection, lambda decisions: decisions.merge(spalls))
    (spall,), register = by_size(inspection)[2:], inspection.register()
    assert (spall.id, spall.photos, spall.defect.area_px) == ("P1-S01", ["a.png", "b.png"], spalls[0].defect.area_px)
    assert register.defect_id("b.png", spalls[1].sightings[0].id) == "P1-S01"


def test_clicked_points_link_two_photos_and_a_removed_photo_is_left_out(wall, tmp_path, inspect):
    wall.crop(tmp_path, "a", 700), wall.crop(tmp_path, "b", 1000)
    inspection = inspect(no_overlap=True)
    first, second = (photo.identity for photo in inspection.photos())
    points = [((400, 100), (100, 100)), ((850, 800), (550, 800))]

    assert len(by_size(inspection)) == 4
    decide(inspection, lambda decisions: decisions.link(first, second, points))
    update_register(inspection.folder)
    assert [len(one.photos) for one in by_size(inspection)] == [2, 2]
    decide(inspection, lambda decisions: decisions.remove_photo(first))
    assert [one.photos for one in by_size(inspect(no_overlap=True))] == [["b.png"], ["b.png"]]


def test_a_defect_that_no_photo_shows_is_graded_on_its_site_measurements(crops):
    decide(crops, lambda decisions: decisions.add("delamination", "deck"))
    (added,) = crops.register().added()
    measured = Assessment(measured=SiteMeasurements(area_mm2=2e5))
    decide(crops, lambda decisions: decisions.assess(added, measured))

    *_, last = crops.register().defects()

    assert (last.id, last.element, last.defect.area_mm2, last.state[0]) == ("SITE-01", "deck", 2e5, 2)


@pytest.mark.parametrize(("colour", "rows"), [((250, 230, 40), 1), ((240, 240, 240), 1), (None, 2)])
def test_a_crack_is_bridged_under_a_gauge_but_not_across_sound_wall(wall, truth, tmp_path, inspect, colour, rows):
    covered = replace(wall, rgb=wall.rgb.copy(), mask=wall.mask.copy())
    covered.rgb[300:520, 1000:1160] = colour or wall.rgb[50:270, 1000:1160]
    covered.mask[300:520, 1000:1160] = 0
    covered.crop(tmp_path, "a", 0, size=(2400, 900))

    *long, _, _ = by_size(inspect(mm_per_px=0.25))

    assert len(long) == rows
    assert sum(one.defect.length_mm for one in long) == pytest.approx(truth[0].length_mm - 42 * (rows - 1), rel=0.02)


@pytest.fixture
def rated(monkeypatch):
    """Give all that each photo shows a confidence; with None, nothing is found in it. From 0.5 it is listed."""
    from bridgeseg.pipeline import calls

    def rate(confidences):
        def load(settings, threads, real=calls.load_detector):
            finder = real(settings, threads)

            def find(name, pixels, step):
                confidence = confidences[int(name[0])]
                found = finder.find(name, pixels, step) if confidence else []
                return [[replace(one, confidence=confidence, doubtful=confidence < 0.5)] for (one,) in found]

            return replace(finder, find=find, listing_confidence={"crack": 0.5})

        monkeypatch.setattr(calls, "load_detector", load)

    return rate


@pytest.mark.parametrize(
    ("confidences", "zoom", "status"),
    [
        ((0.6, None, 0.3), 1, "doubtful"),
        ((0.95, None, None), 1, "unreviewed"),
        ((0.6, None, None), 2, "unreviewed"),
        ((0.55, 0.55, None), 1, "unreviewed"),
    ],
    ids=["outvoted", "sure", "a close-up", "a minority against"],
)
def test_views_that_could_resolve_a_finding_outvote_it(wall, tmp_path, inspect, rated, confidences, zoom, status):
    rated(confidences)
    wall.crop(tmp_path, "0", 250, 560, size=(300 * zoom, 280 * zoom), zoom=zoom)
    wall.crop(tmp_path, "1", 200, 500, size=(400, 380)), wall.crop(tmp_path, "2", 150, 520, size=(400, 380))

    register = inspect().register()

    assert len(register.surfaces) == 1
    assert [one.defect.status for one in register.defects(doubtful=True)] == [status]
    assert [one.status for one in register.photo("0.png", doubtful=True).defects] == [status]


@pytest.mark.parametrize(("confidences", "status"), [((0.95, 0.4), "unreviewed"), ((0.55, 0.1), "doubtful")])
def test_views_vote_on_a_doubtful_candidate(wall, tmp_path, inspect, rated, confidences, status):
    rated(confidences)
    wall.crop(tmp_path, "0", 450, size=(700, 560)), wall.crop(tmp_path, "1", 800, size=(700, 560))

    register = inspect().register()

    assert [one.status for one in register.photo("1.png", doubtful=True).defects] == [status]
    assert [len(one.photos) for one in register.defects()] == [2 if status == "unreviewed" else 1]
    assert bridgeseg.open_inspection(tmp_path / "out").photo("1.png").defects == ()


def test_a_later_run_with_other_rules_does_not_regrade_an_added_defect(wall, tmp_path, inspect):
    wall.crop(tmp_path, "b", 0, size=(300, 300))
    first = inspect(element="deck")
    decide(first, lambda decisions: decisions.add("delamination", "Deck", "prestressed").add("crack", "deck", "tin"))
    before = first.register().added()
    wall.crop(other := tmp_path / "other", "a", 2000, size=(300, 300))
    (rules := tmp_path / "rules.toml").write_text(
        '[materials]\nreinforced = []\n[[rule]]\nclause = "Own"\nedition = "1"\nclasses = ["delamination"]\nstate = 3\n'
    )

    later = bridgeseg.inspect(other / "photos", first.folder, masks=other / "masks", rules=rules, element="pier")

    assert [(one.material, one.state[0]) for one in before] == [("prestressed", 2), ("reinforced", None)]
    assert later.register().added() == before


def test_a_defect_belongs_to_the_element_that_most_of_its_photos_name(crops, tmp_path, inspect):
    best, *others = by_size(crops)[0].photos
    (tmp_path / "t.csv").write_text(f"photo,element\n{best},pier\n" + "".join(f"{name},deck\n" for name in others))

    assert by_size(inspect(table=tmp_path / "t.csv"))[0].element == "deck"

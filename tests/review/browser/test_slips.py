"""No slip of the hand, other tab, slow answer or failure may lose work or change what the reviewer has not seen."""

import csv
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import bridgeseg

SQUARE = (400, 400), (500, 400), (500, 500), (400, 500)
OFF_SCREEN = """() => [...document.querySelectorAll("button, input, select, textarea")].filter((control) => {
  const box = control.getBoundingClientRect();
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
  const within = document.querySelector(":popover-open, dialog[open] footer") ?? document.body;
  return within.contains(control) && control.checkVisibility({ visibilityProperty: true })
    && (box.left < 0 || box.right > innerWidth || box.bottom > innerHeight
      || !control.contains(document.elementFromPoint(x, y)));
}).map((control) => control.outerHTML)"""


def statuses(defects):
    return [one.status for one in defects]


def test_rejecting_the_rest_spares_what_another_server_has_accepted(hand, server, visit, serve, folder, stored):
    other = visit(serve(folder).address)
    with server.holding("updates"):
        other.row("a.png")
        other.keys("a")
        other.saved()
        hand.keys("Shift+X")
        hand.sees("#toasts", "1 of them had been judged elsewhere")
    assert sorted(statuses(stored() + stored("sub/b.png"))) == ["accepted", "rejected", "rejected", "rejected"]
    other.sees("#tally", "4 of 4")


def test_a_note_from_another_tab_is_kept_with_a_warning(hand, server, visit, stored):
    other = visit(server.address)
    for each, text in (hand, "Mine"), (other, "Theirs"):
        each.row("a.png")
        each.keys("n")
        each.type(text)
    other.keys("Enter")
    hand.sees("#rows", "· note")
    hand.keys("Enter")

    hand.sees("#toasts", "Another tab saved a note")
    expect(hand.at("#note")).to_have_value("Theirs\nMine")
    assert "Theirs\nMine" in [one.note for one in stored()]


def test_a_click_after_typing_a_note_counts(hand, stored):
    hand.open_photo("a.png")
    hand.click((620, 320))
    hand.page.get_by_role("tab", name="Defects").click()
    for text, click in [
        ("one", lambda: hand.push("Spalling", "#classes")),
        (" two", lambda: hand.push("Accept the rest")),
        (" three", lambda: hand.row("sub/b.png")),
    ]:
        hand.keys("n", "End")
        hand.type(text)
        click()
    hand.sees("#photo-name", "sub/b.png")
    hand.saved()
    assert [(one.label, one.status, one.note) for one in stored()] == [
        ("crack", "accepted", ""),
        ("spalling", "accepted", "one two three"),
    ]


def test_keys_act_on_the_photo_that_is_loading(server, visit, stored):
    with server.holding("photo"):
        hand = visit(server.address)
        hand.page.get_by_label("Order").select_option("photo")
        first = hand.at("#photo-name").inner_text()
        hand.keys("j", "j", "n")
        hand.type("Here")
        hand.keys("Enter", "ArrowLeft", "ArrowRight", "Shift+R")
        hand.saved()
    (second,) = {"a.png", "sub/b.png"} - {first}
    assert [(one.status, one.note) for one in stored(first)] == [("unreviewed", "")] * 2
    assert sorted((one.status, one.note) for one in stored(second)) == [("rejected", ""), ("rejected", "Here")]


def test_the_last_photo_is_not_shown_for_the_next(hand, server):
    hand.open_photo("a.png")
    hand.sharp()
    server.review.inspection.record_path("sub/b.png").touch()  # So that it has to be fetched again.
    hand.page.evaluate("import('/static/updates.js').then((updates) => updates.catchUp())")
    with server.holding("photo"):
        hand.row("sub/b.png")
        expect(hand.at("#legend")).to_be_empty()
    hand.sees("#legend", "Crack")


def test_the_letters_of_a_note_never_run_as_commands(hand, server, stored):
    hand.keys("Shift+ArrowDown", "n")
    hand.type("a rear crack")
    hand.keys("Enter")
    hand.open_photo("a.png")
    hand.keys("n")
    hand.type("All Right")  # No defect is selected.
    hand.keys("Enter", "p")
    with server.holding("edits"):
        hand.click(*SQUARE)
        hand.keys("Enter", "n")
        hand.type("rebar ")
    hand.sees("#sizes", "Area")
    hand.type("near")
    hand.keys("Enter")
    hand.saved()

    *found, drawn = stored("sub/b.png") + stored()
    assert (
        sorted((one.status, one.note) for one in found)
        == [("unreviewed", "")] * 2 + [("unreviewed", "a rear crack")] * 2
    )
    assert (drawn.status, drawn.note) == ("drawn", "rebar near")


def test_an_upload_interrupts_no_note_and_its_failures_stay_listed(hand, server, tmp_path, make_wall, stored):
    files = {
        f"{seed}1.png": make_wall(tmp_path / "new.png", seed + 5, (50 * seed + 300, 400)).read_bytes()
        for seed in range(5)
    }
    files |= {"cut.png": files["01.png"][:1000], "empty.jpg": b"", "text.jpg": b"text", "notes.txt": b"text"}
    hand.row("a.png")
    hand.drop(files)
    hand.keys("n")
    hand.type("rust ")
    hand.sees("#job", "5 photos inspected, 4 could not be used")
    hand.type("appears")
    hand.keys("Enter")
    hand.saved()
    assert "rust appears" in [one.note for one in stored()]
    hand.sees("#tally", re.compile("^0 of"))

    hand.page.reload()
    hand.push("Problems")
    for name in list(files)[5:]:
        hand.sees("#problems", name)
    hand.push("Clear")
    expect(hand.at("#problem-count")).to_be_hidden()

    hand.page.get_by_role("tab", name="Photos").click()
    hand.page.get_by_label("Photo name").fill("1.png")
    expect(hand.at(".row")).to_have_text([re.compile("^01.png")])


def test_a_failed_save_keeps_the_note_and_the_drawing(hand, stored):
    hand.open_photo("a.png")
    hand.page.route("**/api/edits", lambda route: route.abort())
    hand.click((620, 320))
    hand.keys("n")
    hand.type("Kept")
    hand.keys("Enter", "p")
    hand.click(*SQUARE)
    hand.keys("Enter")
    hand.sees("#unsaved", "2 changes not saved yet")
    for _ in range(3):
        hand.menu("Reports", "Sightings")
    expect(hand.at("#toasts .error")).to_have_count(1)

    hand.page.unroute("**/api/edits")
    hand.saved()
    assert [(one.note, one.area_px) for one in stored()[1:]] == [("Kept", 1600), ("", pytest.approx(10_000, rel=0.03))]


def test_a_refused_drawing_comes_back_and_a_failed_undo_can_be_tried_again(hand, stored):
    hand.open_photo("a.png")
    hand.page.route("**/api/edits", lambda route: route.fulfill(status=400, json={"detail": "Not now."}), times=1)
    hand.keys("p")
    hand.click(*SQUARE)
    hand.keys("Enter")
    hand.sees("#toasts", "Not now.")
    hand.push("Done")
    hand.sees("#sizes", "Area")

    hand.page.route("**/api/steps/undo", lambda route: route.abort(), times=1)
    hand.push("Undo")
    hand.sees("#toasts", "does not answer")
    assert len(stored()) == 3
    hand.push("Undo")
    hand.sees("#tally", "0 of 4")
    hand.keys("Control+Shift+Z")
    hand.sees("#tally", "1 of 5")


def test_a_download_waits_for_saves_and_shows_its_warnings(hand, server):
    with hand.page.expect_download() as download, server.holding("edits"):
        hand.keys("r", "r", "r")
        hand.menu("Reports", "Sightings")
    assert len(list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))) == 1

    hand.menu("Reports", "GeoJSON")
    hand.sees("#toasts .warning", "no place on the map")


def test_tiles_that_failed_are_fetched_again(hand, tmp_path):
    photo = (tmp_path / "photos/a.png").rename(tmp_path / "away.png")
    hand.page.reload()
    hand.page.route("**/api/tiles/**", lambda route: route.continue_())  # Switches the browser's cache off.
    hand.open_photo("a.png")
    hand.sees("#blank", "a.png is missing")
    photo.rename(tmp_path / "photos/a.png")
    expect(hand.at("#blank")).to_be_hidden()
    hand.sharp()


def test_a_wide_crack_is_traced_and_a_line_remembers_not_to_follow(serve, visit, tmp_path, model, stored):
    grey = np.random.default_rng(0).normal(190, 4, (600, 800))
    grey[130:170], grey[400:404] = 90, 110
    (tmp_path / "photos").mkdir()
    Image.fromarray(np.uint8(grey)).save(tmp_path / "photos/a.png")
    hand = visit(serve(bridgeseg.inspect(tmp_path / "photos", tmp_path / "out", models=model).folder).address)
    hand.keys("l")
    hand.click((100, 145), (700, 158))
    hand.keys("Enter", "l")
    hand.page.get_by_label("Follow the crack").uncheck()
    hand.click((100, 410), (700, 410))
    hand.keys("Enter", "l")
    hand.page.get_by_label("Follow the crack").check()
    hand.keys("Escape", "e")
    hand.sees("#hint", "Drag a vertex")
    expect(hand.page.get_by_label("Follow the crack")).not_to_be_checked()
    hand.drag((700, 410), 30)
    hand.keys("Enter")
    hand.saved()

    wide, straight = stored()
    assert wide.width_px == pytest.approx(40, abs=1.5)
    assert straight.box[1] > 405 and straight.length_px > 620


def test_a_long_press_adds_a_point_and_a_nudge_moves_one(hand, stored):
    hand.open_photo("a.png")
    hand.keys("p")
    hand.click(*SQUARE[:3])
    hand.click(SQUARE[3], hold_ms=450)
    hand.keys("Enter", "e")
    hand.sees("#hint", "Drag a vertex")
    before = stored()[2]
    assert before.area_px == pytest.approx(10_000, rel=0.03)

    hand.drag((500, 500), 4)
    hand.keys("Enter", "e")
    hand.sees("#hint", "Drag a vertex")
    hand.saved()
    assert 3 <= stored()[2].box[2] - before.box[2] <= 6 and stored()[2].area_px > before.area_px
    hand.click((400, 400))
    hand.push("Remove vertex")
    hand.push("Done")
    hand.saved()
    assert stored()[2].area_px == pytest.approx(5200, rel=0.05)


def test_undo_while_drawing_takes_a_point_back_also_by_touch(server, visit, stored):
    hand = visit(server.address, (820, 1180), touch=True)
    hand.row("sub/b.png")
    hand.push("Accept", "#verdict")
    hand.open_photo("a.png")
    hand.push("Area")
    for point in *SQUARE, (100, 500), (100, 300):
        hand.page.touchscreen.tap(*hand.on_screen(point))
    hand.page.get_by_role("button", name="Undo").tap()
    hand.page.get_by_role("button", name="Take back").tap()
    hand.row("sub/b.png")
    hand.sees("#toasts", "Finish or cancel")
    hand.push("Done")
    hand.saved()
    assert (stored()[2].area_px, statuses(stored("sub/b.png")).count("accepted")) == (
        pytest.approx(10_000, rel=0.03),
        1,
    )


def test_filters_hold_for_bulk_keys_and_a_distance_may_have_a_unit(hand, stored):
    hand.open_photo("a.png")
    hand.click((620, 320))
    hand.keys("2", "u", "s")
    hand.click((100, 200), (700, 200))
    hand.page.get_by_label("Distance", exact=True).fill("30 cm")
    hand.keys("Enter")
    hand.sees("#photo", "two points")
    hand.page.get_by_label("Class", exact=True).first.select_option("crack")
    hand.row("a.png")
    hand.page.get_by_label("Status").focus()
    hand.keys("r", "Shift+R")
    hand.saved()

    expect(hand.page.get_by_label("Status")).to_have_value("")
    assert statuses(stored()) == ["rejected", "unreviewed"]
    assert stored()[1].area_mm2 == pytest.approx(400, rel=0.02)

    hand.push("Job")
    hand.page.get_by_label("Units").select_option("imperial")
    hand.push("Close", "#setup")
    hand.sees("#ruler", " in")


def test_every_command_has_a_button_and_every_button_is_on_screen(server, visit):
    hand = visit(server.address, touch=True)
    commands = hand.page.evaluate("import('/static/commands.js').then(({ COMMANDS }) => Object.keys(COMMANDS))")
    assert [name for name in commands if not hand.at(f"button[data-command={name}]").count()] == []

    for width, height in (1366, 650), (1024, 700), (820, 1100), (375, 667):
        hand.page.set_viewport_size({"width": width, "height": height})
        assert hand.page.evaluate(OFF_SCREEN) == [], (width, height)
        for opener in (
            "[popovertarget=reports]",
            "[popovertarget=photo-menu]",
            "[data-command=assess]",
            "[data-command=line]",
        ):
            hand.at(opener).click()
            assert hand.page.evaluate(OFF_SCREEN) == [], (width, height, opener)
            hand.keys("Escape")


def test_a_saved_decision_stays_in_sight_until_the_surface_is_linked_again(hand, server):
    with server.holding("updates"):
        hand.keys("d")
        hand.page.get_by_label("Recommended action").fill("Seal it")
        hand.keys("Enter")
        hand.saved()
        hand.keys("d")
        expect(hand.page.get_by_label("Recommended action")).to_have_value("Seal it")
        hand.push("Cancel", "#assessment")
    hand.keys("z")
    expect(hand.at("#decision")).to_be_hidden()


def test_a_note_may_follow_a_decision_at_once_and_a_refused_decision_comes_back(hand, server, stored):
    hand.row("a.png")
    loss = hand.page.get_by_label("Section loss")
    with server.holding("edits"):
        hand.keys("d")
        loss.fill("130")
        hand.keys("Enter", "n")
        hand.type("rust near")
        hand.keys("Enter")
    hand.sees("#assessment .error", "from 0 to 100%")
    expect(loss).to_have_value("130")
    loss.fill("30")
    hand.keys("Enter")
    hand.saved()
    assert sorted((one.status, one.note) for one in stored()) == [("accepted", "rust near"), ("unreviewed", "")]

"""report.html in a real browser."""

import base64
import io
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from fontTools.ttLib import TTFont
from PIL import Image
from playwright.sync_api import expect

from bridgeseg.report import html_pictures, write_report

PICTURE_WIDTHS = "images => Promise.all(images.map(one => one.decode().then(() => one.naturalWidth)))"


@pytest.fixture
def page(browser):
    """A page that may neither fail nor reach for the network."""
    faults = []
    with browser.new_page() as page:
        page.on("pageerror", lambda event: faults.append(event))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
        yield page
    assert not faults


def test_page_lists_worst_first_filters_and_opens_a_defect(bridge, page, odd_name):
    page.goto(write_report(bridge, "html").as_uri())
    cards = page.locator(".card")

    expect(cards).to_contain_text(["304 cm²", "2.00 mm", "Note: =SUM(A1)", odd_name])
    assert len(cards.locator("img").evaluate_all(PICTURE_WIDTHS)) == 4
    expect(cards.locator(".profile")).to_have_count(3)
    expect(page.locator(".alert")).to_contain_text("broken.jpg: the file is empty.")
    for field, value, count in (("label", "crack", 3), ("state", "3", 2), ("status", "accepted", 1)):
        page.select_option(f"[name={field}]", value)
        expect(cards).to_have_count(count)
    cards.press("Enter")
    expect(page.locator("dialog")).to_contain_text("=SUM(A1) </script><!-- ok")
    expect(page.locator("dialog .profile")).to_contain_text("300 mm")


def test_photos_view_names_the_defects_and_includes_sound_photos(bridge, page):
    page.goto(write_report(bridge, "html", units="imperial").as_uri())
    page.click(".tabs >> text=Photos")

    expect(page.locator(".card")).to_contain_text(["P3-C01 crack CS3", "in/px", "not linked", "No defect listed."])
    page.click(".card >> nth=0")
    page.click("text=List its defects")
    expect(page.locator("#count")).to_have_text("2 of 4 defects")


def test_a_page_written_elsewhere_holds_the_worst_pictures(bridge, page, tmp_path, monkeypatch):
    monkeypatch.setattr(html_pictures, "MAX_EMBEDDED_DEFECTS", 3)
    told = []
    path = write_report(bridge, "html", tmp_path / "sent.html", notify=told.append)
    shutil.rmtree(bridge.folder)
    page.goto(path.as_uri())

    assert len(page.locator(".card img").evaluate_all(PICTURE_WIDTHS)) == 3
    assert "worst 3 defects" in told[0]


def test_a_linked_page_sent_alone_says_why_its_pictures_are_missing(bridge, page, tmp_path):
    path = write_report(bridge, "html")
    page.goto(path.as_uri())
    expect(page.locator("#alone")).to_be_hidden()
    page.goto(Path(shutil.copy(path, tmp_path)).as_uri())
    expect(page.locator("#alone")).to_contain_text("--standalone", use_inner_text=True)
    expect(page.locator("#alone")).to_be_visible()


def test_back_returns_to_the_filtered_list(bridge, page):
    page.goto(write_report(bridge, "html").as_uri())
    page.select_option("[name=label]", "spalling")
    page.goto((bridge.folder / "classes.txt").as_uri())
    page.go_back()

    expect(page.locator("[name=label]")).to_have_value("spalling")
    expect(page.locator(".card")).to_have_count(1)


def test_a_map_has_a_key_and_a_scale_bar_that_follows_the_zoom(bridge, page):
    page.goto(write_report(bridge, "html", standalone=True).as_uri())
    bar = page.locator("#map .scale-text")

    expect(page.locator("#map .key")).to_have_text("crack 1 mm or morespalling")
    expect(bar).to_have_text("100 mm")
    page.click("#map button >> text=+")
    expect(bar).to_have_text("50 mm")
    page.click("#map button >> text=Fit")
    page.click("#map .label >> text=P3-S01")
    expect(page.locator("dialog h2")).to_contain_text("P3-S01 spalling")
    assert page.get_attribute("dialog .map image", "href").startswith("data:image/jpeg")


def test_on_a_phone_no_figure_is_off_the_screen(decided, page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(write_report(decided, "html").as_uri())

    assert (
        max(page.locator("td, .card, .map").evaluate_all("all => all.map(one => one.getBoundingClientRect().right)"))
        <= 360
    )
    expect(page.locator("section").first).to_contain_text("bearing undermined")


@pytest.mark.skipif(shutil.which("pdftotext") is None, reason="needs poppler on PATH")
def test_printing_gives_every_card_table_and_picture_and_no_dialog(crowded, page, tmp_path):
    page.goto(write_report(crowded, "html").as_uri())
    titles = page.locator("section:has(table) h2").all_inner_texts()
    page.click(".card >> nth=0")
    page.pdf(path=tmp_path / "printed.pdf")
    text = subprocess.check_output(["pdftotext", "-raw", tmp_path / "printed.pdf", "-"], text=True)
    images = subprocess.check_output(["pdfimages", "-list", tmp_path / "printed.pdf"], text=True)

    assert len(set(re.findall(r"P1-C\d+ crack\b", text))) == 70 and text.count("Max width\n") >= 70
    assert len(titles) == 5 and all(title in text for title in (*titles, "Surface P1", "Photo log", "at 1:15.3"))
    assert len(re.findall(r" image +320 ", images)) == 70
    assert "Previous" not in text


def test_cable_page_has_the_sheath_as_a_map_and_carries_its_best_frames(cable, page):
    (cable.folder / "frames").mkdir()
    Image.new("RGB", (64, 48)).save(cable.folder / "frames" / "cam0-000007.jpg")
    page.goto(write_report(cable, "html", standalone=True).as_uri())

    expect(page.locator("#map image")).to_have_count(2)
    assert page.get_attribute("#map .ring", "d").count("M") == 3  # The ring at both edges, and its hole.
    expect(page.locator("#map .map .not-seen")).to_have_count(1)
    expect(page.locator(".card")).to_contain_text(["1.05 m along, 1.2 o'clock"])
    for words, count in (("1 m", 1), ("2m", 0), ("metre 1, 1 o'clock", 1), ("1.1", 1), ("3h", 0), ("1:00", 1)):
        page.fill("[name=words]", words)
        expect(page.locator(".card")).to_have_count(count)
    page.click(".overview .row", position={"x": 600, "y": 20})
    expect(page.locator("#map .map")).to_contain_text("7 m")
    page.click(".overview circle")
    assert page.locator("dialog .frame img").evaluate_all(PICTURE_WIDTHS) == [64]


def test_page_carries_the_letters_that_a_machine_may_lack(bridge):
    font = re.search(r"data:font/woff;base64,([^)]+)", write_report(bridge, "html").read_text(encoding="utf-8"))

    assert list(TTFont(io.BytesIO(base64.b64decode(font[1]))).getBestCmap()) == [ord("桥")]

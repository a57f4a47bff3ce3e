"""report.html in a real browser."""

import base64
import io
import re
import shutil

import pytest
from fontTools.ttLib import TTFont
from playwright.sync_api import expect, sync_playwright

from bridgeseg.report import html_file, write_report

CHROMIUM = shutil.which("chromium")
PICTURE_WIDTHS = (
    "images => Promise.all(images.map(one => (one.loading = 'eager', one.decode().then(() => one.naturalWidth))))"
)


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page that may neither fail nor reach for the network."""
    faults = []
    with browser.new_page() as page:
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
        yield page
    assert not faults


def test_page_lists_worst_first_filters_and_opens_a_defect(bridge, page, odd_name):
    page.goto(write_report(bridge, "html").as_uri())
    cards = page.locator(".card")

    expect(cards).to_contain_text(["30,400 mm²", "2.00 mm", "accepted", odd_name])
    assert len(cards.locator("img").evaluate_all(PICTURE_WIDTHS)) == 4
    expect(cards.locator(".profile")).to_have_count(3)
    expect(page.locator(".alert")).to_contain_text("broken.jpg: the file is empty.")
    for field, value, count in (("label", "crack", 3), ("state", "3", 2), ("status", "accepted", 1)):
        page.select_option(f"[name={field}]", value)
        expect(cards).to_have_count(count)
    cards.press("Enter")
    expect(page.locator("dialog")).to_contain_text("=SUM(A1) </script><!-- ok")
    expect(page.locator("dialog .profile")).to_contain_text("300 mm")


def test_photos_view_gives_quantities_and_includes_sound_photos(bridge, page):
    page.goto(write_report(bridge, "html", units="imperial").as_uri())
    page.click(".tabs >> text=Photos")

    expect(page.locator(".card")).to_contain_text(["0.327", "0.98", "Length (px)", "No defect listed."])
    page.click(".card >> nth=0")
    page.click("text=List its defects")
    expect(page.locator("#count")).to_have_text("2 of 4 defects")


def test_a_page_written_elsewhere_holds_the_worst_pictures(bridge, page, tmp_path, monkeypatch):
    monkeypatch.setattr(html_file, "MAX_EMBEDDED_DEFECTS", 3)
    told = []
    path = write_report(bridge, "html", tmp_path / "sent.html", notify=told.append)
    shutil.rmtree(bridge.folder)
    page.goto(path.as_uri())

    assert len(page.locator(".card img").evaluate_all(PICTURE_WIDTHS)) == 3
    assert "worst 3 defects" in told[0]


def test_cable_page_has_a_strip_that_scrolls(cable, page):
    page.goto(write_report(cable, "html").as_uri())

    assert page.locator("#strip img").evaluate_all(PICTURE_WIDTHS) == [600, 600]
    assert page.get_attribute("#strip path", "d").count("M") == 3  # The ring at both edges, and its hole.
    expect(page.locator("#strip .unseen")).to_have_count(1)
    expect(page.locator(".card")).to_contain_text(["1.05 m along, 1.2 o'clock"])
    page.click("#metres > div >> nth=2")
    assert page.evaluate("document.getElementById('strip').scrollLeft") > 500


def test_page_carries_the_letters_that_a_machine_may_lack(bridge):
    font = re.search(r"data:font/woff;base64,([^)]+)", write_report(bridge, "html").read_text(encoding="utf-8"))

    assert list(TTFont(io.BytesIO(base64.b64decode(font[1]))).getBestCmap()) == [ord("桥")]

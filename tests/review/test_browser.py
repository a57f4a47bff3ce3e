"""The whole flow, in Chromium against the real command."""

import base64
import csv
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

import bridgeseg
from bridgeseg.review.reports import MARKER

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")
expect.set_options(timeout=30_000)

ON_SCREEN = """async ([x, y]) => {
  const { view } = await import("/static/viewer.js");
  const [at, box] = [view(), document.querySelector("#viewer").getBoundingClientRect()];
  return [box.x + (x - at.x) * at.zoom, box.y + (y - at.y) * at.zoom];
}"""
DROP = """([name, data]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.fromBase64(data)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@contextmanager
def killed_afterwards(folder):
    command = [sys.executable, "-m", "bridgeseg", "review", folder, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stderr.readline())[0]
        finally:
            server.kill()


@pytest.fixture
def browser():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        yield browser.new_context(viewport={"width": 1366, "height": 768})


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#saved")).not_to_have_text("Saving…")


def click(page, *points):
    for point in points:
        page.mouse.click(*page.evaluate(ON_SCREEN, point))


def judge_by_keyboard(page):
    tally = page.locator("#tally")
    expect(tally).to_have_text("0 of 4 reviewed")
    expect(page.locator("#sizes")).to_contain_text("Width")
    press(page, "a", "r")
    expect(tally).to_have_text("2 of 4 reviewed")
    press(page, "Shift+X")
    expect(tally).to_have_text("4 of 4 reviewed")
    press(page, "z", "z", "z")
    expect(tally).to_have_text("0 of 4 reviewed")

    page.get_by_label("Photo name").press_sequentially("sub/")
    press(page, "Enter")
    expect(page.locator("#listed")).to_have_text("2 defects")
    press(page, "Shift+ArrowDown", "r")
    page.get_by_label("Photo name").fill("")
    page.get_by_role("tab", name="Photos").click()
    page.get_by_role("option", name="a.png").click()
    expect(page.locator("#photo h2")).to_have_text("a.png")


def correct_a_photo(page):
    click(page, (620, 320))
    expect(page.locator("#defect-head")).to_contain_text("#2")
    press(page, "3")
    expect(page.locator("#defect-head")).to_contain_text("Spalling")

    press(page, "l")
    click(page, (204, 250), (200, 550))
    press(page, "Enter")
    expect(page.locator("#defect-head")).to_contain_text("Crack#3Drawn")
    press(page, "n")
    page.keyboard.type("<b>by the joint</b>")
    press(page, "Enter", "p")
    click(page, (400, 400), (500, 400), (500, 500), (400, 500))
    press(page, "Enter")
    expect(page.locator("#defect-head")).to_contain_text("Spalling#4Drawn")

    press(page, "e")
    page.mouse.move(*page.evaluate(ON_SCREEN, (500, 500)))
    page.mouse.down()
    page.mouse.move(*page.evaluate(ON_SCREEN, (600, 500)), steps=3)
    page.mouse.up()
    press(page, "Enter", "s")
    click(page, (100, 200), (700, 200))
    page.get_by_label("Distance in mm").fill("300")
    press(page, "Enter")
    expect(page.locator("#sizes")).to_contain_text(re.compile(r"Area3[678](\.\d)? cm²"))

    page.locator("#legend").get_by_text("Crack").click()
    click(page, (300, 103))
    expect(page.locator("#defect-head")).to_contain_text("#4")
    page.locator("#legend").get_by_text("Crack").click()
    click(page, (300, 103))
    expect(page.locator("#sizes")).to_contain_text("Suggested condition state")
    expect(page.get_by_label("Width profile")).to_be_visible()


def test_a_whole_review(browser, folder, tmp_path, make_wall):
    faults, fetched = [], []
    browser.on("weberror", lambda error: faults.append(error.error))
    browser.on("console", lambda message: message.type == "error" and faults.append(message.text))
    browser.on("request", lambda request: fetched.append(request.url))
    with killed_afterwards(folder) as address:
        other, page = browser.new_page(), browser.new_page()
        other.goto(address)
        page.goto(address)
        judge_by_keyboard(page)
        correct_a_photo(page)

        data = base64.b64encode(make_wall(tmp_path / "new.png", seed=5).read_bytes()).decode()
        page.evaluate(DROP, ["new.png", data])
        expect(page.locator("#photo h2")).to_have_text("new.png")
        press(page, "Shift+A")
        page.get_by_role("button", name="Reports").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="CSV").click()
        downloaded = download.value.path().read_text("utf-8-sig")
        expect(other.locator("#tally")).to_have_text("7 of 8 reviewed")
        assert not faults
        assert all(url.removeprefix("blob:").startswith(address) for url in fetched)

    assert [row["photo"] for row in csv.DictReader(downloaded.splitlines())] == ["a.png"] * 4 + ["new.png"] * 2
    _, blot, line, _ = bridgeseg.open_inspection(folder).photo("a.png").defects
    assert (blot.label, line.note, line.width_mm) == ("spalling", "<b>by the joint</b>", pytest.approx(0.92, abs=0.1))
    # The server was killed; the folder's own reports catch up all the same.
    deadline = time.monotonic() + 60
    while (folder / MARKER).exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert (folder / "defects.csv").read_text("utf-8-sig") == downloaded

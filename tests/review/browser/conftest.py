"""One Chromium for all these tests, a server whose answers are slow, and a hand that is no quicker than a person's."""

import asyncio
import base64
import threading
from contextlib import ExitStack, contextmanager
from functools import cache

import pytest
import uvicorn
from playwright.sync_api import expect

import bridgeseg
from bridgeseg.review.app import create_app
from bridgeseg.review.server import listen
from bridgeseg.review.session import Review

PATIENCE_MS = 90_000
PRESS_MS = 110
REPLY_S = 0.12
expect.set_options(timeout=PATIENCE_MS)

# The page's pauses between polls and retries are most of a test's time, and no test is about their length.
HURRY = """const wait = setTimeout;
  window.setTimeout = (work, ms, ...more) => wait(work, ms >= 700 && ms <= 2000 ? ms / 4 : ms, ...more);"""
ON_SCREEN = """async ([x, y]) => {
  const [{ view }, { state }] = await Promise.all([import("/static/viewer.js"), import("/static/state.js")]);
  while (!state.picture) await new Promise(requestAnimationFrame);
  const [at, box] = [view(), document.querySelector("#viewer").getBoundingClientRect()];
  return [box.x + (x - at.x) * at.zoom, box.y + (y - at.y) * at.zoom];
}"""
SHARP = """async () => {
  const { viewer } = await import("/static/viewer.js");
  const items = () => Array.from({ length: viewer.world.getItemCount() }, (_, i) => viewer.world.getItemAt(i));
  const drawn = (item) => item.getOpacity() && item.getFullyLoaded() && item.getTilesToDraw().length;
  const end = performance.now() + 60000;
  while (!items().some(drawn) && performance.now() < end) await new Promise(requestAnimationFrame);
  return items().some(drawn);
}"""
DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, data] of files) dataTransfer.items.add(new File([Uint8Array.fromBase64(data)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


class Server:
    """The app on a thread, without the writing of reports in the background."""

    def __init__(self, folder, models=()):
        self.review, self._held = Review(folder, notify=lambda line: None, models=models), ()
        self._app, listener = create_app(self.review, "key"), listen(0)
        self.address = f"http://127.0.0.1:{listener.getsockname()[1]}/#key=key"
        config = uvicorn.Config(self._slowly, interface="asgi3", lifespan="off", log_level="warning", ws="none")
        self._server = uvicorn.Server(config)
        threading.Thread(target=self._server.run, args=[[listener]]).start()

    async def _slowly(self, scope, receive, send):
        await asyncio.sleep(REPLY_S if scope["path"].startswith(("/api/edits", "/api/photo", "/api/steps")) else 0)
        while scope["path"].startswith(self._held):
            await asyncio.sleep(0.02)
        await self._app(scope, receive, send)

    @contextmanager
    def holding(self, *routes):
        """Answer none of these meanwhile."""
        self._held = tuple(f"/api/{route}" for route in routes)
        try:
            yield
        finally:
            self._held = ()

    def close(self):
        self._server.should_exit = True  # It takes a fifth of a second, which nothing need wait for.
        self.review.jobs.finish()


class Hand:
    """Works one tab. Points are in the photo's pixels."""

    def __init__(self, page):
        self.page, self.at = page, page.locator

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key, delay=20)

    def type(self, text):
        self.page.keyboard.type(text, delay=10)

    def push(self, name, within="body"):
        self.at(within).get_by_role("button", name=name).first.click(delay=PRESS_MS)

    def menu(self, menu, entry):
        self.push(menu)
        self.push(entry, ":popover-open")

    def row(self, text):
        self.at(".row", has_text=text).first.click(delay=PRESS_MS)

    def on_screen(self, point):
        return self.page.evaluate(ON_SCREEN, point)

    def click(self, *points, hold_ms=PRESS_MS):
        for point in points:
            self.page.mouse.click(*self.on_screen(point), delay=hold_ms)

    def drag(self, point, across_px):
        x, y = self.on_screen(point)
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        self.page.mouse.move(x + across_px, y, steps=4)
        self.page.mouse.up()

    def drop(self, files):
        self.page.evaluate(DROP, [[name, base64.b64encode(data).decode()] for name, data in files.items()])

    def open_photo(self, name):
        """Show the whole of a photo, with no defect selected."""
        self.page.get_by_role("tab", name="Photos").click()
        self.row(name)
        self.sees("#photo", "Scale")

    def sees(self, selector, text):
        expect(self.at(selector)).to_contain_text(text)

    def saved(self):
        expect(self.at("#saved")).to_have_text("Saved")

    def sharp(self):
        assert self.page.evaluate(SHARP)


@pytest.fixture
def serve():
    with ExitStack() as servers:

        def start(folder, **options):
            servers.callback((server := Server(folder, **options)).close)
            return server

        yield start


@pytest.fixture(scope="module")
def window(browser):
    """Return the browser's window with or without a touch screen. Opening one takes longer than most tests."""

    @cache
    def opened(touch):
        context = browser.new_context(has_touch=touch)
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(HURRY)
        context.new_page()  # Or the window would close with each test's tab.
        return context

    return opened


@pytest.fixture
def visit(window, serve):
    """Open a page in a tab. No script may fail on it, and nothing may be fetched from elsewhere."""
    faults, pages = [], []

    def open_tab(address, size=(1366, 768), touch=False):
        pages.append(page := window(touch).new_page())
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.on("pageerror", lambda error: faults.append(error.stack))
        own = tuple(f"{scheme}{address.partition('#')[0]}" for scheme in ("", "blob:"))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(address)
        (hand := Hand(page)).sees("#tally", "reviewed")
        return hand

    yield open_tab
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture
def server(serve, folder):
    return serve(folder)


@pytest.fixture
def hand(visit, server):
    return visit(server.address)


@pytest.fixture
def stored(tmp_path):
    """Read a photo's defects from the disk."""
    return lambda name="a.png": bridgeseg.open_inspection(tmp_path / "out").photo(name, rejected=True).defects

"""How quick the review app is with 2,000 photos and 50,000 defects, measured in Chromium.

    python benchmarks/review_speed.py FOLDER

The first run makes two inspections in FOLDER, 2.2 GB in all, and later runs use them again. One rendered 12 MP wall
with 25 cracks is measured, and its record is copied under 2,000 names with varied widths. Each name links to the photo,
so every step to another photo decodes one, as in a real review. Each is a surface of its own.

Every time is also given as a multiple of the least that plain Python takes for the same job in the same run: parsing
the photos' lists of defects, decoding one photo, and parsing one photo's record and writing it to the disk.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

from bridgeseg import store
from bridgeseg.geometry import merge, regions_of
from bridgeseg.measuring import measure_regions, with_scale
from bridgeseg.pipeline import update_register
from bridgeseg.records import Photo, Scale
from bridgeseg.render import render_concrete
from bridgeseg.store.edits import Decision, no_edits, write_edits
from bridgeseg.store.record import Given

OPENINGS = 3  # The first screen's time is the median of so many.

# Each resolves in the frame that shows the result.
SHOWN = """async () => {
  while (!document.querySelector(".row")) await new Promise(requestAnimationFrame);
  const { state, shapeOf } = await import("/static/state.js");
  const { viewer } = await import("/static/viewer.js");
  window.frame = () => new Promise(requestAnimationFrame);
  window.shown = async (before) => {
    while (state.row === before || !shapeOf(state.row)) await frame();
    const items = () => Array.from({ length: viewer.world.getItemCount() }, (_, i) => viewer.world.getItemAt(i));
    do await frame(); while (!items().some((item) => item.getOpacity() && item.getFullyLoaded()));
    return performance.now();
  };
  window.state = state;
  return shown(null);
}"""
LINKED = """async () => {
  while (state.linking) await new Promise((resolve) => setTimeout(resolve, 50));
  return performance.now();
}"""
ACCEPT = """async () => {
  const [start, before] = [performance.now(), state.row];
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "a", bubbles: true }));
  const saved = async () => {
    while (document.querySelector("#saved").textContent !== "Saved") await frame();
    return performance.now();
  };
  return (await Promise.all([shown(before), saved()])).map((end) => end - start);
}"""
FETCHED = "performance.getEntriesByType('resource').map((entry) => entry.transferSize)"


def make_inspection(folder: Path, photos: int) -> store.Inspection:
    scenes = [render_concrete(seed, 800, 600) for seed in range(5)]
    rgb = np.vstack([np.hstack([scene.rgb for scene in scenes])] * 5)
    regions = [
        merge(regions_of("crack", scene.mask, 800 * column, 600 * row), "crack")
        for row in range(5)
        for column, scene in enumerate(scenes)
    ]
    defects, chance = measure_regions(rgb, regions), random.Random(0)
    (folder / "photos").mkdir(parents=True)
    Image.fromarray(rgb).save(folder / "wall.jpg", quality=88)
    with store.writing(folder / "reviewed", ["crack"], {}) as inspection:
        for number in range(photos):
            source = folder / "photos" / f"{number:04}.jpg"
            source.hardlink_to(folder / "wall.jpg")
            photo = Photo(source.name, str(source), 4000, 3000, scale=Scale(0.1, "given"), identity=f"{number:032x}")
            sized = [with_scale(replace(one, max_width_px=chance.uniform(7, 20)), photo.scale) for one in defects]
            graded = tuple(replace(one, grade=inspection.grade(one, photo)) for one in sized)
            store.save_record(inspection, replace(photo, defects=graded), store.Origin(given=Given(no_overlap=True)))
            decisions = tuple(Decision(replace(one, status="accepted")) for one in graded[1:])
            edits = replace(no_edits(replace(photo, defects=graded)), decisions=decisions)
            write_edits(inspection.folder, photo.name, edits)
    update_register(inspection.folder)
    return inspection


def without_review(folder: Path) -> Path:
    """Return a new copy of the inspection that nobody has reviewed. Its files are links, which nothing writes into."""
    shutil.rmtree(folder / "unreviewed", ignore_errors=True)
    review = shutil.ignore_patterns("edits", ".*")
    return shutil.copytree(folder / "reviewed", folder / "unreviewed", copy_function=os.link, ignore=review)


def plain_python_ms(folder: Path) -> dict[str, float]:
    records = sorted((folder / "reviewed/records").iterdir())

    def parse_lists() -> None:
        for path in records:
            with path.open("rb") as file:
                json.loads(file.readline()[:-2] + b"}")

    def save() -> None:
        json.loads(data := records[0].read_bytes())
        with (folder / "saved.json").open("wb", buffering=0) as file:
            file.write(data)
            os.fsync(file.fileno())

    def median_ms(work: Callable[[], object], times: int) -> float:
        starts = [time.perf_counter(), *((work(), time.perf_counter())[1] for _ in range(times))]
        return 1000 * float(np.median(np.diff(starts)))

    decode = median_ms(lambda: Image.open(folder / "wall.jpg").load(), 5)
    return {"first screen": median_ms(parse_lists, 3), "next defect": decode, "save": median_ms(save, 9)}


class Visit:
    """A page in a new tab, with what it and its server have spent."""

    def __init__(self, page: Page, server: psutil.Process, started: float) -> None:
        self.page, self._server, self.started = page, server, started
        self._tools = page.context.new_cdp_session(page)
        self._tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.add_init_script("performance.setResourceTimingBufferSize(1e6)")

    def spent(self) -> np.ndarray:
        """Return the server's and the page's CPU time in ms, and the number and the kB of the requests."""
        metrics = {one["name"]: one["value"] for one in self._tools.send("Performance.getMetrics")["metrics"]}
        server_s, sizes = sum(self._server.cpu_times()[:2]), self.page.evaluate(FETCHED)
        return np.array([1000 * server_s, 1000 * metrics["TaskDuration"], len(sizes), sum(sizes) / 1000])


@contextmanager
def visiting(browser: Browser, folder: Path) -> Iterator[tuple[Visit, str]]:
    command = [sys.executable, "-m", "bridgeseg", "review", str(folder), "--port", "0", "--no-browser"]
    with browser.new_page(viewport={"width": 1366, "height": 768}) as page:
        started, server = time.time(), psutil.Popen(command, stderr=subprocess.PIPE, text=True)
        try:
            yield Visit(page, server, started), re.findall(r"http://\S+", server.stderr.readline())[0]
        finally:
            if (folder / "REPORTS-OUT-OF-DATE.txt").exists():  # It would first write them, which is not timed here.
                for process in server, *server.children(recursive=True):
                    process.kill()
            server.terminate()
            server.communicate()


def open_page(visit: Visit, address: str) -> float:
    visit.page.goto(address, wait_until="domcontentloaded")
    return visit.page.evaluate(SHOWN)


def say_spent(what: str, spent: np.ndarray) -> None:
    print(
        "  {}: {:.0f} ms of CPU in the server and {:.0f} in the page, {:.0f} requests, {:,.0f} kB".format(what, *spent)
    )


def first_screen(browser: Browser, folder: Path, plain: dict[str, float], openings: int = 1) -> None:
    results = []
    for _ in range(openings):
        with visiting(browser, folder) as (visit, address):
            shown_ms = open_page(visit, address)
            whole_s = time.time() - visit.started
            results.append([shown_ms, whole_s, *visit.spent()])
            if len(results) == openings:
                linked_ms = visit.page.evaluate(LINKED)
    shown_ms, whole_s, *spent = np.median(results, axis=0)
    times = f"{shown_ms / plain['first screen']:.1f} times plain Python"
    print(f"  first screen: {shown_ms / 1000:.2f} s from opening the page, {times}; {whole_s:.2f} s from the command")
    say_spent("until then", spent)
    print(f"  lasting ids: {linked_ms / 1000:.2f} s from opening the page")


def accepting(browser: Browser, folder: Path, plain: dict[str, float], steps: int, pause_s: float) -> None:
    with visiting(browser, folder) as (visit, address):
        open_page(visit, address)  # The reviewer does not wait for the lasting ids.
        before, times = visit.spent(), []
        for _ in range(steps):
            time.sleep(pause_s)
            times.append(visit.page.evaluate(ACCEPT))
        for name, values in zip(("next defect", "save"), zip(*times, strict=True), strict=True):
            median, slow = np.percentile(values, (50, 90))
            ratio = f"{slow / plain[name]:.2f} times plain Python"
            print(f"  {name}: median {median:.0f} ms, 90th percentile {slow:.0f} ms, {ratio}")
        say_spent("each step", (visit.spent() - before) / steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--photos", type=int, default=2000, help="when the folder is made")
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--pause", type=float, default=0.6, help="seconds spent looking at each defect")
    options = parser.parse_args()
    if not options.folder.exists():
        make_inspection(options.folder, options.photos)
    plain, reviewed = plain_python_ms(options.folder), options.folder / "reviewed"
    print("Plain Python:", ", ".join(f"{name} {ms:.0f} ms" for name, ms in plain.items()))
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        print(f"{len(list((reviewed / 'records').iterdir())):,} photos of 25 defects, none reviewed")
        first_screen(browser, unreviewed := without_review(options.folder), plain, OPENINGS)
        accepting(browser, unreviewed, plain, options.steps, options.pause)
        print("96% reviewed, and every photo changed behind the app's back, as by a new `inspect`")
        for name in ".index", ".groups":
            (reviewed / "edits" / name).unlink(missing_ok=True)
        first_screen(browser, reviewed, plain)
        print("96% reviewed, opened again")
        first_screen(browser, reviewed, plain)


if __name__ == "__main__":
    main()

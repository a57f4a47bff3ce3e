import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from missing_extras import SkipWhatIsMissing

from bridgeseg.cli.main import main

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
sys.meta_path.append(SkipWhatIsMissing())


@pytest.fixture
def run(capsys):
    """Run the command in this process and return (status, stdout, stderr)."""

    def call(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return (ended.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture(scope="module")
def browser():
    """Chromium. Playwright's event loop runs for as long as it does, so it must not outlast the module."""
    from playwright.sync_api import sync_playwright

    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture
def released(tmp_path):
    """A copy of what release 0.2.0 stored (see released/make_0_2_0.py), with the paths in it pointing at the copy."""
    home = shutil.copytree(Path(__file__).with_name("released") / "0.2.0", tmp_path.resolve() / "released")
    for path in home.rglob("*.json"):
        if b"/tmp/released" in (text := path.read_bytes()):
            path.write_bytes(text.replace(b"/tmp/released", home.as_posix().encode()))
    return home

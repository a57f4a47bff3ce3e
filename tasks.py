"""Run a task in a private environment, which is set up first: python3 tasks.py TASK [ARGUMENTS]

demo          inspect the sample photos
test          run the tests
lint          run ruff, mypy and import-linter
newest        run the tests that need no torch on a built wheel, with the newest versions that it allows
lowest        the same with the lowest versions
lowest-train  the same with the `train` extra too
gpu           check a CUDA machine and compare the papers' networks on it, offline; --help says more
pin           bring constraints.txt into line with pyproject.toml; --upgrade takes the newest versions
"""

from __future__ import annotations

import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROGRAMS = "Scripts" if os.name == "nt" else "bin"
CONSTRAINTS = "constraints.txt"
ENVIRONMENTS = {".venv": ["-e", "."], ".venv-dev": ["-e", ".[dev]"], ".venv-uv": ["uv"]}
WITHOUT_TORCH = ("review", "geo", "test")


def run(*command: object) -> None:
    # Python's own variables could put another copy of a package before the installed one.
    variables = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    subprocess.run([str(word) for word in command], cwd=ROOT, env=variables, check=True)


def constraints_for(home: Path) -> Path:
    """On a Mac the pins are ceilings, since many wheels leave out Intel processors and all but the latest macOS."""
    if sys.platform != "darwin":
        return ROOT / CONSTRAINTS
    (home / CONSTRAINTS).write_text(re.sub(r"==(?=\d)", "<=", (ROOT / CONSTRAINTS).read_text()))
    return home / CONSTRAINTS


def programs_of(environment: str) -> Path:
    """Return an environment's programs folder. It is built anew whenever what it should hold has changed."""
    home = ROOT / environment
    recipe = (ROOT / "pyproject.toml").read_bytes() + (ROOT / CONSTRAINTS).read_bytes() + os.fsencode(ROOT)
    stamp, wanted = home / "installed", hashlib.sha256(recipe).hexdigest()
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing into {environment} ...", flush=True)
        venv.create(home, with_pip=True, clear=True)
        install = (home / PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--only-binary=:all:")
        run(*install, "--constraint", constraints_for(home), *ENVIRONMENTS[environment])
        stamp.write_text(wanted)
    return home / PROGRAMS


def demo(arguments: list[str]) -> None:
    run(
        programs_of(".venv") / "bridgeseg", "inspect", "samples", "--out", "out/samples", "--mm-per-px", 0.2, *arguments
    )


def test(arguments: list[str]) -> None:
    run(programs_of(".venv-dev") / "pytest", *arguments)


def lint(arguments: list[str]) -> None:
    for program, *options in ["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]:
        run(programs_of(".venv-dev") / program, *options, *arguments)


def gpu(arguments: list[str]) -> None:
    """Use this Python if it has torch: a machine that is offline has its own build for CUDA, and can install none."""
    python = sys.executable if importlib.util.find_spec("torch") else programs_of(".venv-dev") / "python"
    search_path = os.pathsep.join(filter(None, [str(ROOT / "src"), os.environ.get("PYTHONPATH")]))
    command = [python, ROOT / "benchmarks" / "gpu.py", *arguments]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": search_path}, check=True)


def test_wheel(resolution: str, extras: tuple[str, ...], arguments: list[str]) -> None:
    """Test what users get: a wheel made from the source archive, and its dependencies without the constraints."""
    uv = programs_of(".venv-uv") / "uv"
    with tempfile.TemporaryDirectory() as scratch:
        python = Path(scratch, "env", PROGRAMS, "python")
        run(uv, "build", "--quiet", "--python", sys.executable, "--out-dir", scratch)
        run(uv, "venv", "--quiet", "--python", sys.executable, Path(scratch, "env"))
        (wheel,) = Path(scratch).glob("*.whl")
        # Only what is named here counts as direct, so the wheel's dependencies are named again by their file.
        direct = ("--requirements", "pyproject.toml", *(f"--extra={extra}" for extra in extras))
        run(uv, "pip", "install", "--python", python, "--only-binary=:all:", "--resolution", resolution, wheel, *direct)
        run(python, "-m", "pytest", "-p", "no:cacheprovider", *arguments)


def pin(arguments: list[str]) -> None:
    """Pin one version of each package that serves every platform and Python. Pins that still fit are kept."""
    uv = shutil.which("uv") or programs_of(".venv-uv") / "uv"
    everywhere = ("--all-extras", "--universal", "--fork-strategy=fewest", "--python-version=3.11")
    names_only = ("--no-annotate", "--no-header", "--output-file", CONSTRAINTS)
    resolve = (uv, "pip", "compile", "--quiet", "--python", sys.executable, "pyproject.toml")
    run(*resolve, *everywhere, *names_only, *arguments)


TASKS = {
    "demo": demo,
    "test": test,
    "lint": lint,
    "newest": lambda arguments: test_wheel("highest", WITHOUT_TORCH, arguments),
    "lowest": lambda arguments: test_wheel("lowest-direct", WITHOUT_TORCH, arguments),
    "lowest-train": lambda arguments: test_wheel("lowest-direct", (*WITHOUT_TORCH, "train"), arguments),
    "gpu": gpu,
    "pin": pin,
}


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    try:
        TASKS[sys.argv[1]](sys.argv[2:])
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("bridgeseg needs Python 3.11 or later.")
    main()

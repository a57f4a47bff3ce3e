"""Set up a private environment and run the demo or the tests: python3 tasks.py demo|test|lint"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TASKS = {  # Each with the extras that it needs and the commands that it runs.
    "demo": ("", [["bridgeseg", "inspect", "samples", "--out", "out/samples", "--mm-per-px", "0.2"]]),
    "test": ("[dev]", [["pytest"]]),
    "lint": ("[dev]", [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]),
}


def programs_with(extras: str) -> Path:
    """Return the programs folder of an environment that holds this checkout, installing only if something changed."""
    home = ROOT / (".venv-dev" if extras else ".venv")
    programs, stamp = home / ("Scripts" if os.name == "nt" else "bin"), home / "installed"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing into {home} ...", flush=True)
        venv.create(home, with_pip=True)
        subprocess.run(
            [programs / "python", "-m", "pip", "install", "--quiet", "-e", f".{extras}"], cwd=ROOT, check=True
        )
        stamp.write_text(wanted)
    return programs


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("bridgeseg needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    extras, commands = TASKS[sys.argv[1]]
    try:
        programs = programs_with(extras)
        for program, *arguments in commands:
            subprocess.run([programs / program, *arguments, *sys.argv[2:]], cwd=ROOT, check=True)
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)


if __name__ == "__main__":
    main()

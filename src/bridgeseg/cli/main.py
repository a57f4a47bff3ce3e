"""The `bridgeseg` command: its subcommands, and how errors become one line and an exit status."""

import os
import sys

import typer

from bridgeseg.cli import cable, changes, check, compare, evaluate, export, info, inspect, marker, report, review, train
from bridgeseg.cli.console import complain, escape_what_cannot_be_encoded, flush_output
from bridgeseg.errors import UsageError, explanation, is_unicode
from bridgeseg.tuning import tune_process

COMMANDS = (
    inspect.inspect,
    cable.cable,
    review.review,
    changes.changes,
    report.report,
    marker.marker,
    check.check,
    train.train,
    evaluate.evaluate,
    compare.compare,
    export.export,
    info.info,
)
_TUNED = ("inspect", "cable", "changes", "report", "check", "evaluate")
EXTRAS = {
    "train": (
        "torch",
        "torchvision",
        "timm",
        "accelerate",
        "safetensors",
        "onnx",
        "matplotlib",
        "transformers",
        "huggingface_hub",
        "segmentation_models_pytorch",
    ),
    "review": ("fastapi", "uvicorn"),
    "geo": ("rasterio",),
    "ray": ("ray",),
}


def main(arguments: list[str] | None = None) -> None:
    """Run one command. Exit status: 0 all done, 1 some input failed, 2 wrong usage."""
    words = sys.argv[1:] if arguments is None else arguments
    if arguments is None and words and words[0] in _TUNED:  # The process is ours alone.
        tune_process()
    app = _app(words[0] if words else "")
    escape_what_cannot_be_encoded()
    try:
        try:
            _refuse_stray_bytes(words)
            app(arguments, prog_name="bridgeseg")
        finally:
            flush_output()
    except ModuleNotFoundError as error:
        extra = next((name for name, modules in EXTRAS.items() if error.name in modules), None)
        if extra is None:
            raise
        complain(f'This needs the "{extra}" extra. In the bridgeseg folder, run: pip install ".[{extra}]"')
        sys.exit(2)
    except Exception as error:
        if (line := explanation(error)) is None:
            raise
        complain(line)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _app(first_word: str) -> typer.Typer:
    """Declare only the command that is called, if one is: preparing the others' options would delay every start."""
    app = typer.Typer(
        callback=lambda: None,  # Keeps a lone command a subcommand.
        help="Find, outline and measure surface defects in photos and videos of bridges.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for command in [command for command in COMMANDS if command.__name__ == first_word] or COMMANDS:
        app.command()(command)
    return app


def _refuse_stray_bytes(arguments: list[str]) -> None:
    """A file that exists is left to the command, so that one badly named photo does not stop the others."""
    for argument in arguments:
        if not is_unicode(argument) and not os.path.lexists(argument):
            raise UsageError(f"{argument}: not UTF-8 text. Set the terminal to UTF-8, or save the script as UTF-8.")

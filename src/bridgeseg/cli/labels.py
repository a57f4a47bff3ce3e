"""What the commands that read labels share: their options, and a table of classes."""

from collections.abc import Callable, Sequence
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bridgeseg.errors import UsageError, printable

if TYPE_CHECKING:
    from bridgeseg.datasets import ReadOptions

LabelSettings = dict[str, Any]  # The label options that were given, in the form of a TOML table.


def _option(kind: Any, *flags: str, help: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, Option(*flags, metavar=metavar, help=help)]


_OPTIONS = {  # By their fields of ReadOptions.
    "layout": _option(
        str,
        metavar="NAME",
        help="masks, labelme, labelme-export, coco, yolo, cvat, label-studio, supervisely, mvtec or sound "
        "(no defects). Default: recognised.",
    ),
    "photos": _option(str, metavar="DIR", help="The photos, if they lie apart from their labels."),
    "masks": _option(str, metavar="DIR", help="The masks, in place of the folder that would be found."),
    "extra_masks": _option(list[str], metavar="DIR", help="More masks of the same photos, with other classes."),
    "sound": _option(list[str], metavar="DIR", help="More photos, all free of defects."),
    "classes": _option(list[str], metavar="A,B", help="Names of the mask values from 1, or YOLO ids from 0."),
    "rename": _option(list[str], metavar="OLD=NEW", help="Rename or merge; NEW may be background or ignore."),
    "count_into": _option(list[str], metavar="PART=WHOLE", help="Count a class into another and keep both."),
    "keep": _option(list[str], metavar="A,B", help="Use only these classes."),
    "boxes": _option(bool, "--boxes", help="Take boxes as weak labels: no defect outside them."),
    "scribbles": _option(bool, "--scribbles/--no-scribbles", help="Only drawn pixels count. Default: recognised."),
    "line_width_px": _option(float, metavar="PX", help="Width of drawn lines. Default: 3."),
    "group": _option(str, metavar="REGEX", help="Photos whose names give the same match share a split."),
    "ignore_splits": _option(bool, "--ignore-splits", help="Split anew, whatever the folders and lists say."),
}


def with_label_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the label options. It receives them together, as its keyword `label_settings`."""

    @wraps(command)
    def call(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _OPTIONS}
        command(**arguments, label_settings=_settings_from(given))

    own = [parameter for parameter in signature(command).parameters.values() if parameter.name != "label_settings"]
    added = [Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind) for name, kind in _OPTIONS.items()]
    # Typer reads a command's options from these two.
    call.__signature__ = Signature([*own, *added])  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return call


def _settings_from(given: dict[str, Any]) -> LabelSettings:
    settings = {name: value for name, value in given.items() if value not in (None, [], ())}
    for name in settings.keys() & {"classes", "keep"}:
        settings[name] = [part.strip() for value in settings[name] for part in value.split(",") if part.strip()]
    for name in settings.keys() & {"rename", "count_into"}:
        pairs = [[part.strip() for part in value.rsplit("=", 1)] for value in settings[name]]
        if not all(len(pair) == 2 and all(pair) for pair in pairs):
            raise UsageError(f"--{name.replace('_', '-')} takes two class names, such as Rust=corrosion.")
        settings[name] = dict(pairs)
    return settings


def read_options(settings: LabelSettings) -> "ReadOptions":
    """Check the label options of a command that has no other source of them."""
    import msgspec

    from bridgeseg.datasets import ReadOptions

    try:
        return msgspec.convert(settings, ReadOptions)
    except msgspec.ValidationError as error:
        raise UsageError(f"{str(error).replace('$.', '--')}. See --help.") from None


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print a table of classes: names to the left, figures to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *figures in rows:
        print(printable(name).ljust(widths[0]), *map(str.rjust, figures, widths[1:]), sep="  ")

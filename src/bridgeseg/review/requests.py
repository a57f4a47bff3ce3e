"""What the page may ask to have changed. Anything else is refused when it is decoded."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from bridgeseg.records import Line, Point, Polygon
from bridgeseg.surfaces import Assessment, Sighting

Text = Annotated[str, Meta(max_length=2000)]


class Target(Struct, forbid_unknown_fields=True):
    """A physical defect as the page showed it. One that no photo shows has only its id."""

    sightings: list[Sighting] = []
    id: str | None = None


class _Action(Struct, tag=str.lower, forbid_unknown_fields=True):
    pass


class Judge(_Action):
    status: Literal["accepted", "rejected", "unreviewed"]
    rest: bool = False  # Only where nobody has given a verdict yet.


class Relabel(_Action):
    label: str


class Note(_Action):
    """Replaces the note that `was` there; with none given, it is added to whatever is."""

    text: Annotated[str, Meta(max_length=10_000)]
    was: str | None = None


class Draw(_Action):
    """A new defect, or with `id` a new shape for one of the photo's."""

    label: str
    id: int | None = None
    outline: tuple[Polygon, ...] = ()
    line: Annotated[Line, Meta(max_length=2000)] = ()
    follow_px: Annotated[float, Meta(ge=0)] = 0  # How far from `line` the crack may be looked for.


class Cut(_Action):
    """Part one of the photo's defects along a line."""

    id: int
    line: Annotated[Line, Meta(min_length=2, max_length=2000)]


class SetScale(_Action, tag="scale"):
    """Without points, the photo goes back to the scale that `inspect` gave it."""

    points: tuple[Point, Point] | None = None
    distance_mm: float = 0


class Complete(_Action):
    complete: bool


class Assess(_Action):
    assessment: Assessment | None  # None withdraws it.
    was: Assessment | None = None


class Add(_Action):
    """A defect that no photo shows."""

    label: Text
    assessment: Assessment
    element: Text = ""
    note: Text = ""


class Merge(_Action):
    others: list[Target]


class Split(_Action):
    sighting: Sighting


class Link(_Action):
    other: str
    points: Annotated[list[tuple[Point, Point]], Meta(max_length=100)]


class Unlink(_Action):
    pass


class Remove(_Action):
    pass


class Restore(_Action):
    identity: str


OnDefects = Judge | Relabel | Note | Assess | Merge | Split
OnPhoto = Draw | Cut | SetScale | Complete | Link | Unlink | Remove
Action = OnDefects | OnPhoto | Add | Restore


class EditRequest(Struct, forbid_unknown_fields=True):
    action: Action
    defects: list[Target] = []
    photo: str | None = None
    findings: dict[str, int] = {}  # For each photo, which of its models' findings the page was showing.

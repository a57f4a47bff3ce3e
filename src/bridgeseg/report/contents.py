"""What every format's writer is given."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePath

from bridgeseg.grading import physical_severity
from bridgeseg.records import UNLISTED, Photo
from bridgeseg.report.columns import NO_PHOTO, PhotoRow, RegisterEntry
from bridgeseg.report.elements import ElementQuantity, element_quantities
from bridgeseg.report.units import Units
from bridgeseg.report.words import counted
from bridgeseg.store import Inspection
from bridgeseg.store.changes import Change, InspectionComparison, read_comparison
from bridgeseg.store.register import Register
from bridgeseg.structure import Structure
from bridgeseg.surfaces import PhysicalDefect, Surface

NO_ELEMENT = "(no element)"


@dataclass(frozen=True)
class SurfaceListing:
    """One surface with its photos and its listed defects. The defects that no photo shows have a surface of None."""

    surface: Surface | None
    photos: list[Photo]
    entries: list[RegisterEntry]
    left_out: Counter[str]  # By status: rejected defects and doubtful candidates.

    @cached_property
    def severities(self) -> list[tuple[float, ...]]:
        return [physical_severity(entry.physical) for entry in self.entries]


@dataclass(frozen=True)
class Report:
    """An inspection, and the choices for its reports."""

    inspection: Inspection
    register: Register
    structure: Structure
    units: Units
    data_units: Units  # Of CSV and GeoJSON, whose column names scripts rely on: metric unless asked for each time.
    title: str
    no_overlap: bool  # Photos that are not linked were declared not to overlap either.
    standalone: bool
    scratch: Path  # A folder that goes when the reports are written.
    notify: Callable[[str], None]
    progress: Callable[[float, float], None]

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each photo's number in the photo log, by name and in that order."""
        return {name: number for number, name in enumerate(self.register.heads, 1)}

    @cached_property
    def unrolled(self) -> list[Surface]:
        """The surfaces that have axes, such as a cable's sheath."""
        return [surface for surface in self.register.surfaces if surface.axes]

    def unlinked(self) -> list[Surface]:
        """List the lone photos' surfaces, where they might repeat the defects of another."""
        surfaces = self.register.surfaces
        if self.no_overlap or len(surfaces) < 2:
            return []
        heads = ((one, self.register.heads[one.placements[0].photo]) for one in filter(is_lone, surfaces))
        return [surface for surface, head in heads if not head.origin.given.no_overlap]

    def photos(self, *, shapes: bool = True) -> Iterator[Photo]:
        """Yield each photo with its listed sightings, and move the progress bar."""
        for name, number in self.numbers.items():
            self.progress(number, len(self.numbers))
            yield self.register.photo(name, shapes=shapes)

    def listings(self) -> Iterator[SurfaceListing]:
        """Yield each surface's listing, then that of the defects which no photo shows, and move the progress bar."""
        for done, surface in enumerate(self.register.surfaces):
            self.progress(done, len(self.register.surfaces))
            yield self.listing(surface)
        yield self.listing(None)

    def listing(self, surface: Surface | None, *, shapes: bool = False, stretches: bool = True) -> SurfaceListing:
        """Read one surface. `shapes` gives its physical defects theirs, and then `stretches` a crack its widths."""
        names = [placement.photo for placement in surface.placements] if surface else []
        photos = {name: self.register.photo(name, shapes=False, profiles=True) for name in names}
        sightings = {name: {defect.id: defect for defect in photo.defects} for name, photo in photos.items()}
        entries, left_out = [], Counter[str]()
        for one in self._defects(surface, shapes, stretches):
            if one.defect.status in UNLISTED:
                left_out[one.defect.status] += 1
            elif one.sightings:
                best = one.sightings[0]
                entries.append(
                    RegisterEntry(
                        photos[best.photo], one.defect, one.id, one, sightings[best.photo].get(best.id), surface
                    )
                )
            else:
                entries.append(RegisterEntry(NO_PHOTO, one.defect, one.id, one, None, surface))
        return SurfaceListing(
            surface, sorted(photos.values(), key=lambda photo: self.numbers[photo.name]), entries, left_out
        )

    def _defects(self, surface: Surface | None, shapes: bool, stretches: bool) -> Iterable[PhysicalDefect]:
        if surface is None:
            return self.register.added()
        return self.register.defects(surface, shapes=shapes, stretches=stretches, rejected=True, doubtful=True)

    def photo_rows(self, listing: SurfaceListing) -> list[PhotoRow]:
        surface = listing.surface
        return [PhotoRow(self.numbers[photo.name], photo, surface) for photo in listing.photos] if surface else []

    @cached_property
    def comparison(self) -> InspectionComparison | None:
        """The comparison with an earlier inspection, if one has been made."""
        return read_comparison(self.register)

    @cached_property
    def changes(self) -> dict[str, Change]:
        """What has become of each listed defect, by its id."""
        every = self.comparison.changes if self.comparison else ()
        return {change.defect_id: change for change in every if change.listed != "before"}

    @cached_property
    def changes_on(self) -> dict[str | None, list[Change]]:
        """The changes on each surface, by its id."""
        groups = defaultdict(list)
        for change in self.comparison.changes if self.comparison else ():
            groups[change.surface].append(change)
        return groups

    def element_name(self, written: str | None) -> str:
        """Return the name under which reports group an element: the structure file's, where that lists it."""
        if written not in self._element_names:
            element = self.structure.element_named(written)
            self._element_names[written] = element.name if element else written or NO_ELEMENT
        return self._element_names[written]

    @cached_property
    def _element_names(self) -> dict[str | None, str]:
        return {None: "sheath"} if self.unrolled else {}

    @cached_property
    def element_quantities(self) -> tuple[list[ElementQuantity], Counter[str | None]]:
        """The element table, and the number of defects on each element that the structure file does not list."""
        if not self.structure.elements:
            return [], Counter()
        shown = (  # Shapes give no quantity without a scale.
            (surface, list(self.register.defects(surface, shapes=bool(surface.scale), stretches=False)))
            for surface in self.register.surfaces
        )
        return element_quantities(self.structure, chain(shown, [(None, self.register.added())]))

    def left_out_of_elements(self) -> str:
        """Say which defects the element table does not count, if there are any."""
        strays = self.element_quantities[1]
        parts = [f"{counted(count, 'defect')} on {name or 'no named element'}" for name, count in strays.most_common(8)]
        more = ", and others" if len(strays) > len(parts) else ""
        return f"Not counted, as the structure file lists no such element: {', '.join(parts)}{more}." if parts else ""

    def element_notes(self, *, problems_only: bool = False) -> list[str]:
        """List what a reader of the bare element quantities has to be told, or only what keeps figures out of them."""
        lines = [
            f"Element {row.element.name}: {text}"
            for row in self.element_quantities[0]
            for text in filter(None, (row.problem, *(() if problems_only else row.notes)))
        ]
        return [*lines, *filter(None, [self.left_out_of_elements()])]

    def failures(self) -> list[str]:
        """List each input that failed with its cause, by the end of its path: the rest is the author's own business."""
        failures = self.inspection.failures.items()
        return [line.replace(path, "/".join(PurePath(path).parts[-2:]), 1) for path, line in failures]


def is_lone(surface: Surface) -> bool:
    """Tell whether a surface is just one photo."""
    return len(surface.placements) == 1 and surface.axes is None


def worst_first(entries: list[RegisterEntry]) -> list[RegisterEntry]:
    return sorted(entries, key=lambda entry: physical_severity(entry.physical), reverse=True)

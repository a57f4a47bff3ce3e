"""Where a group's photos lie on their plane, in millimetres if any has a scale."""

from dataclasses import astuple, dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bridgeseg.placing.adjusting import adjusted, likely_poses, misses
from bridgeseg.placing.graph import OverlapGraph
from bridgeseg.placing.layout import own_scale
from bridgeseg.placing.poses import PERSPECTIVE, TERMS, homographies_of, linear_maps, poses_of
from bridgeseg.placing.priors import (
    STRETCH,
    ZOOM,
    CameraPrior,
    ScaleReference,
    camera_misfits,
    continuing,
    departures,
    prior_of,
    reference_of,
    refocused,
    with_error,
)
from bridgeseg.records import Floats

STEP_ERROR = 0.005  # What each overlap on the way adds to a scale's error: a bent lens, a wall that is not flat.
_TAKEN_AS_SQUARE_ON, _ROUGHLY_SQUARE_ON, _ANY_TILT = 0.002, 0.1, 0.3
_ROUGHLY_SETTLED = 0.03
_OPEN_STAGES = 5  # These are adjusted from the start on, whose own tilt is still in doubt.
_KNOWN_TILT = 0.02
_LEAST_VIEWS_FOR_TILT = 4
# Stretch that no camera explains, in nine photos of ten:
_SUITS_A_CAMERA, _NO_CAMERA = 0.04, 0.05
_NEARLY_ALL = 0.9
# By how many times that must shrink, once the photo of a plain scale may tilt. A few photos can suit by chance, and
# two always do.
_SLANT_SUSPECTED, _SLANT_PROVEN, _SLANT_PROVEN_BY_FEW = 2.0, 4.0, 6.0
_LEAST_VIEWS_FOR_SLANT = 3
_LEAST_VOTING_ERROR = 0.02
_FIRST_VOTE_BONUS = 1e-6
_MOST_CAMERA_ROUNDS = 5
_CAMERA_SETTLED = 0.02, 0.3  # Relative changes of its focal length and of its error.
_LEAST_DISAGREEMENT = 0.05


@dataclass(frozen=True, eq=False)
class Solution:
    """The adjusted poses of a group's photos."""

    poses: Floats
    scale_errors: Floats  # Relative, of each photo.
    anchor: int  # The photo whose up is the surface's.
    square_on: bool
    sources: tuple[int, ...]  # The photos whose scales were used, the best first.
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Fit:
    """One adjustment, under one choice of references."""

    references: list[ScaleReference]
    poses: Floats
    camera: CameraPrior
    notes: tuple[str, ...] = ()
    if_slanted: Floats | float = 0.0  # How far each photo's scale would be off, relatively, if the reference were.


def rough_poses(graph: OverlapGraph) -> tuple[Floats, NDArray[np.bool_]]:
    """Return poses from the overlaps alone, and which overlaps contradict the rest."""
    start = graph.middle()
    reference = reference_of(start, replace(graph.photos[start], scale=None), _ANY_TILT)
    poses = _chained(graph, reference)
    poses = adjusted(poses, graph.tie_points, prior_of(poses, [reference], CameraPrior()), _ROUGHLY_SETTLED / 10)
    return poses, misses(poses, graph.tie_points) > graph.tie_points.limits


def solve(graph: OverlapGraph, rough: Floats) -> Solution:
    """Adjust a group, starting from its rough poses, under the scales that agree."""
    references = _references(graph, rough)
    fit = _Fit(references[:1], *_settled(graph, references[:1]))
    if len(references) > 1:
        agreeing, notes = _agreeing(graph, fit.poses, references, fit.camera)
        fit = _Fit(agreeing, *_settled(graph, agreeing), notes)
    elif references[0].tilt_error == _TAKEN_AS_SQUARE_ON:
        fit = _checked_for_slant(graph, fit)
    # A photo that is taken as square on never quite is, and that tells more the farther the scale is carried.
    doubt = float(np.clip(fit.camera.error / 2, _KNOWN_TILT, 2 * _KNOWN_TILT))
    honest = [
        replace(own, tilt_error=doubt) if own.tilt_error == _TAKEN_AS_SQUARE_ON else own for own in fit.references
    ]
    draws = likely_poses(fit.poses, graph.tie_points, prior_of(fit.poses, honest, fit.camera))
    sources = tuple(reference.photo for reference in fit.references)
    errors = np.hypot(np.maximum(_zoom_scatter(draws), fit.if_slanted), STEP_ERROR * np.sqrt(graph.steps_from(sources)))
    # Scales often share their error, as when one printer made every marker, so many are no surer than the best.
    errors = np.maximum(errors, min(reference.scale_error for reference in fit.references))
    if own_scale(graph.photos[sources[0]]):
        return Solution(fit.poses, errors, sources[0], True, sources, fit.notes)
    tilt_error = max(draws[:, sources[0], PERSPECTIVE].std(0).max(), fit.camera.error / 2)
    square_on = bool(len(fit.poses) >= _LEAST_VIEWS_FOR_TILT and tilt_error < _KNOWN_TILT)
    return Solution(fit.poses, errors, sources[0], square_on, (), ())


def _checked_for_slant(graph: OverlapGraph, square_on: _Fit) -> _Fit:
    """Adjust again with the photo of a plain scale free to tilt, if the photos suit no camera while it is square on.

    Where that proves it slanted, its tilt is corrected. Where it only suggests so, the scales state the difference.
    """
    (reference,), count = square_on.references, len(graph.photos)
    before = float(np.quantile(square_on.camera.unexplained_stretch(square_on.poses), _NEARLY_ALL))
    if before < _SUITS_A_CAMERA:
        return square_on
    free, name = replace(reference, tilt_error=_ANY_TILT), graph.photos[reference.photo].name
    poses, camera = _settled(graph, [free])
    unexplained = camera.unexplained_stretch(poses)
    after = float(max(np.quantile(unexplained, _NEARLY_ALL), unexplained[free.photo]))
    needed = _SLANT_PROVEN if count > _LEAST_VIEWS_FOR_TILT else _SLANT_PROVEN_BY_FEW
    if count >= _LEAST_VIEWS_FOR_SLANT and after < min(before / needed, _NO_CAMERA):
        # The scale holds in some one direction of that photo, and nothing says which.
        stretch = np.hypot(*departures(poses, [free])[0, STRETCH])
        free = replace(free, scale_error=float(np.hypot(free.scale_error, stretch)))
        return _Fit([free], poses, camera, (f"{name} has the scale, but is slanted: its tilt was corrected.",))
    if after > before / _SLANT_SUSPECTED:
        return square_on
    zooms = np.linalg.svd(linear_maps(poses) @ np.linalg.inv(linear_maps(square_on.poses)), compute_uv=False)
    if_slanted = np.abs(np.log(zooms)).max(1)
    note = f"{name} has the scale, and may be slanted: sizes in the other photos may be {if_slanted.max():.0%} off."
    return replace(square_on, if_slanted=if_slanted, notes=(note,) if if_slanted.max() > _LEAST_DISAGREEMENT else ())


def _chained(graph: OverlapGraph, reference: ScaleReference) -> Floats:
    """Return first poses, by following the most trusted overlaps from one photo."""
    poses = np.zeros((len(graph.photos), TERMS))
    poses[reference.photo] = poses_of(reference.to_surface[None])[0]
    stages = list(graph.stages(reference.photo))
    for at, stage in enumerate(stages):
        for photo, parent in stage:
            poses[photo] = poses_of(homographies_of(poses[[parent]]) @ graph.between[photo, parent])[0]
        if len(stages) > 1:  # Left alone, a long chain's errors would carry it over the horizon.
            window = np.concatenate(stages[: at + 1] if at < _OPEN_STAGES else [stage])
            photos = np.unique(window)
            prior = continuing(
                poses[photos], ~np.isin(photos, window[:, 0]), _ANY_TILT if at < _OPEN_STAGES else _KNOWN_TILT
            )
            poses[photos] = adjusted(poses[photos], graph.tie_points.among(photos), prior, _ROUGHLY_SETTLED)
    return poses


def _references(graph: OverlapGraph, rough: Floats) -> list[ScaleReference]:
    """Return the photos' scales, those that know their tilt first; without any, the most frontal photo."""
    photos = graph.photos
    stretch, foreshortening = camera_misfits(rough, CameraPrior().focal_length)
    by_tilt = np.argsort((np.hypot(*stretch.T) + foreshortening).round(3), kind="stable").tolist()
    scaled = [at for at in by_tilt if own_scale(photos[at])]
    if not scaled:
        tilt_error = _ANY_TILT if len(photos) > _LEAST_VIEWS_FOR_TILT else _ROUGHLY_SQUARE_ON
        return [reference_of(by_tilt[0], replace(photos[by_tilt[0]], scale=None), tilt_error)]
    tilt_error = _TAKEN_AS_SQUARE_ON if len(scaled) == 1 else _ROUGHLY_SQUARE_ON
    references = [reference_of(at, photos[at], tilt_error) for at in scaled]
    return sorted(references, key=lambda reference: (reference.tilt_error, reference.scale_error))


def _settled(graph: OverlapGraph, references: list[ScaleReference]) -> tuple[Floats, CameraPrior]:
    """Adjust under the references, learning the camera on the way."""
    poses, camera = _chained(graph, references[0]), CameraPrior()
    poses = adjusted(poses, graph.tie_points, prior_of(poses, references, camera))
    for _ in range(_MOST_CAMERA_ROUNDS):
        before, camera = camera, refocused(camera, poses, graph.tie_points, references)
        poses = adjusted(poses, graph.tie_points, prior_of(poses, references, camera))
        camera = with_error(camera, poses)
        if np.allclose(astuple(camera), astuple(before), rtol=_CAMERA_SETTLED):
            break
    return poses, camera


def _agreeing(
    graph: OverlapGraph, poses: Floats, references: list[ScaleReference], camera: CameraPrior
) -> tuple[list[ScaleReference], tuple[str, ...]]:
    """Return the references that agree with their weighted median, and a note on each that does not."""
    photos = [reference.photo for reference in references]
    zooms = departures(poses, references)[:, ZOOM]
    errors = np.array([reference.scale_error for reference in references])
    order = np.argsort(zooms, kind="stable")
    # A typed scale claims no error, but must not outvote a measured one on that account. The first breaks a tie.
    votes = (1 + _FIRST_VOTE_BONUS * (np.arange(len(zooms)) == 0)) / np.maximum(errors, _LEAST_VOTING_ERROR)
    median = order[np.searchsorted(np.cumsum(votes[order]), votes.sum() / 2)]
    draws = likely_poses(poses, graph.tie_points, prior_of(poses, references[:1], camera))
    drawn = departures(draws, references)[..., ZOOM]
    carried = np.hypot(
        (drawn - drawn[:, [median]]).std(0), STEP_ERROR * graph.steps_from([photos[median]])[photos] ** 0.5
    )
    gaps = zooms[median] - zooms
    agree = np.abs(gaps) < np.maximum(2 * np.hypot(np.hypot(errors, errors[median]), carried), _LEAST_DISAGREEMENT)
    notes = tuple(
        f"Scales disagree: that of {graph.photos[photos[at]].name} makes things {abs(np.expm1(gaps[at])):.0%} "
        f"{'larger' if gaps[at] > 0 else 'smaller'} than that of {graph.photos[photos[median]].name}, which was used."
        for at in np.flatnonzero(~agree)
    )
    return [reference for reference, agrees in zip(references, agree, strict=True) if agrees], notes


def _zoom_scatter(draws: Floats) -> Floats:
    """Return the relative standard error of a length in each photo, from (draws, N, 8) likely poses."""
    linear = linear_maps(draws)
    change = np.linalg.solve(linear.mean(0), linear)
    along_axes = (change[..., 0, 0].var(0) + change[..., 1, 1].var(0)) / 2
    return np.sqrt(along_axes + draws[..., PERSPECTIVE].var(0).sum(1) / 2)

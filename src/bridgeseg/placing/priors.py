"""What is known of each photo apart from its overlaps: its scale, and that a camera took it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bridgeseg.geometry import transformed
from bridgeseg.placing.adjusting import Prior, TiePoints, best_shift
from bridgeseg.placing.layout import scale_plane
from bridgeseg.placing.planes import USUAL_FOCAL_LENGTH, to_pixels, zooming
from bridgeseg.placing.poses import (
    CENTRE,
    LINEAR,
    PERSPECTIVE,
    TERMS,
    homographies_of,
    linear_maps,
    poses_of,
    term_sizes,
)
from bridgeseg.records import Floats, Photo

LEAST_SCALE_ERROR = 0.005  # A typed scale states no error, but is not exact.
_FOCAL_LENGTHS = 0.6, 10.0
_SQUARED_FOCAL_ERROR = 5.0
_LEAST_CAMERA_ERROR, _UNKNOWN_CAMERA_ERROR = 0.01, 0.1
_FOCAL_ERROR = 0.3  # Of the foreshortening that the focal length explains: photos may be zoomed differently.
_HELD = 1e-4  # The error of what is fixed by choice.
_FOCAL_NUDGE = 0.01  # The step of a finite difference, in the squared focal length.
_TYPICAL_QUANTILE = 0.75
_SHAPE_GIVE = 0.25  # A placed photo's centre and linear map may change by this share of what its tilt may.
# The columns of `departures`.
ZOOM, STRETCH, _TILT, _TURN_AND_SHIFT = 0, slice(1, 3), slice(1, 5), slice(5, 8)


@dataclass(frozen=True, eq=False)
class ScaleReference:
    """A photo whose scale, or whose being square on, says what the surface's own frame is."""

    photo: int
    from_plane: Floats  # To the photo's coordinates, from a square-on plane with 0 where the scale was taken.
    unit_mm: float  # Of that plane: about half of the photo's diagonal.
    scale_error: float
    tilt_error: float

    @property
    def to_surface(self) -> Floats:
        """The photo's homography, if this reference alone fixed the surface."""
        return zooming(self.unit_mm, self.unit_mm) @ np.linalg.inv(self.from_plane)


def reference_of(at: int, photo: Photo, tilt_error: float) -> ScaleReference:
    """Return what a photo's scale says. Unless that includes its tilt, it is square on to within `tilt_error`."""
    own, scale = to_pixels(photo), photo.scale
    if scale is None:
        return ScaleReference(at, np.eye(3), own[0, 0], _HELD, tilt_error)
    unit_mm, error = scale.mm_per_px * own[0, 0], max(scale.relative_error, LEAST_SCALE_ERROR)
    if scale.homography is None:
        return ScaleReference(at, np.eye(3), unit_mm, error, tilt_error)
    to_mm, place = scale_plane(photo, scale)
    from_plane = np.linalg.solve(to_mm @ own, zooming(unit_mm, unit_mm, transformed(to_mm, place)))
    return ScaleReference(at, from_plane, unit_mm, error, error / 2)


def departures(poses: Floats, references: Sequence[ScaleReference]) -> Floats:
    """Return how the surface departs from each reference's plane, (..., references, 8).

    The columns are the log of the zoom, two terms of stretch, two of perspective, the turn, and the shift.
    """
    own = poses[..., [reference.photo for reference in references], :]
    from_planes = np.array([reference.from_plane for reference in references])
    units_mm = np.array([[reference.unit_mm] for reference in references])
    planes = poses_of(homographies_of(own, own[..., CENTRE]) @ from_planes)
    shift = (planes[..., CENTRE] + own[..., CENTRE]) / units_mm
    xx, xy, yx, yy = np.moveaxis(planes[..., LINEAR] / units_mm, -1, 0)
    size = np.hypot(xx + yy, yx - xy)
    log_zoom = np.log(np.abs(xx * yy - xy * yx)) / 2
    zoom_and_stretch = np.stack([log_zoom, (xx - yy) / size, (xy + yx) / size], -1)
    turn = (yx - xy) / size
    return np.concatenate([zoom_and_stretch, planes[..., PERSPECTIVE], turn[..., None], shift], -1)


def camera_misfits(poses: Floats, focal_length: float) -> tuple[Floats, Floats]:
    """Return the (..., 2) stretch of each photo that no camera's tilt explains, and the size of what it does.

    A tilted camera foreshortens the surface by just as much as its perspective and focal length say.
    """
    inverse = np.linalg.inv(linear_maps(poses))
    depth_row = focal_length * poses[..., None, PERSPECTIVE] @ inverse
    columns = np.concatenate([inverse, depth_row], -2)
    gram = columns.swapaxes(-1, -2) @ columns  # Of a rotation's first two columns, so a multiple of the identity.
    trace = gram[..., 0, 0] + gram[..., 1, 1]
    stretch = np.stack([gram[..., 0, 0] - gram[..., 1, 1], 2 * gram[..., 0, 1]], -1) / trace[..., None]
    return stretch, np.square(depth_row).sum((-1, -2)) / trace


@dataclass(frozen=True)
class CameraPrior:
    """The focal length of a surface's photos, and how far they stray from such a camera's."""

    focal_length: float = USUAL_FOCAL_LENGTH
    error: float = _UNKNOWN_CAMERA_ERROR

    def errors(self, poses: Floats) -> Floats:
        """Return the standard error of each photo's `camera_misfits`; a photo that strays far has a large one."""
        stretch, foreshortening = camera_misfits(poses, self.focal_length)
        error = self.error * max(self.error / _UNKNOWN_CAMERA_ERROR, 1) ** 2  # Past that, it is hardly a camera at all.
        return np.hypot(np.hypot(error, _FOCAL_ERROR * foreshortening), np.hypot(*stretch.T) / 2)

    def unexplained_stretch(self, poses: Floats) -> Floats:
        """Return how much of each photo's stretch this camera does not explain."""
        return np.hypot(*camera_misfits(poses, self.focal_length)[0].T)


def refocused(
    camera: CameraPrior, poses: Floats, tie_points: TiePoints, references: Sequence[ScaleReference]
) -> CameraPrior:
    """Return the camera with the focal length that explains the overlaps best."""
    squared = camera.focal_length**2  # Foreshortening is nearly linear in this.
    change = camera_misfits(poses, math.sqrt(squared + _FOCAL_NUDGE))[0]
    change -= camera_misfits(poses, camera.focal_length)[0]
    slopes = np.pad(change / _FOCAL_NUDGE / camera.errors(poses)[:, None], ((0, 0), (TERMS, 0)))
    shift, weight = best_shift(poses, tie_points, prior_of(poses, references, camera), slopes)
    squared = np.average([squared + shift, USUAL_FOCAL_LENGTH**2], weights=[weight, _SQUARED_FOCAL_ERROR**-2])
    return replace(camera, focal_length=float(np.clip(math.sqrt(max(squared, 0)), *_FOCAL_LENGTHS)))


def with_error(camera: CameraPrior, poses: Floats) -> CameraPrior:
    """Return the camera with the error that the poses show. Cropped or warped photos give it a large one."""
    by_luck = _UNKNOWN_CAMERA_ERROR / len(poses)
    return replace(
        camera,
        error=math.hypot(
            np.quantile(camera.unexplained_stretch(poses), _TYPICAL_QUANTILE), _LEAST_CAMERA_ERROR, by_luck
        ),
    )


def prior_of(start: Floats, references: Sequence[ScaleReference], camera: CameraPrior) -> Prior:
    """Return the misfits of poses near `start`. The first reference also holds the surface's turn and origin."""
    weights = np.zeros((len(references), TERMS))
    weights[:, ZOOM] = [1 / own.scale_error for own in references]
    weights[:, _TILT] = [[1 / own.tilt_error] for own in references]
    weights[0, _TURN_AND_SHIFT] = 1 / _HELD
    photos = [reference.photo for reference in references]
    camera_errors = camera.errors(start)

    def prior(poses: Floats) -> Floats:
        departed = np.zeros(poses.shape)
        departed[..., photos, :] = departures(poses, references) * weights
        stretch = camera_misfits(poses, camera.focal_length)[0]
        return np.concatenate([departed, stretch / camera_errors[:, None]], -1)

    return prior


def continuing(start: Floats, placed: NDArray[np.bool_], give: float) -> Prior:
    """Return the misfits of poses that go on from the `placed` ones, whose tilt may change by about `give`."""
    errors = give * term_sizes(start)
    errors[:, : PERSPECTIVE.start] *= _SHAPE_GIVE
    weights = placed[:, None] / errors

    def prior(poses: Floats) -> Floats:
        stretch = camera_misfits(poses, USUAL_FOCAL_LENGTH)[0]
        return np.concatenate([(poses - start) * weights, stretch / _UNKNOWN_CAMERA_ERROR], -1)

    return prior

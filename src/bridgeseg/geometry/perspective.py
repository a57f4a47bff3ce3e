"""Points seen in perspective."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def transformed(homography: ArrayLike, points: ArrayLike) -> NDArray[np.float64]:
    """Return (..., 2) points after a 3x3 homography, such as `Scale.homography` from pixels to mm."""
    matrix = np.reshape(homography, (3, 3))
    moved = np.asarray(points, np.float64) @ matrix[:, :2].T + matrix[:, 2]
    return moved[..., :2] / moved[..., 2:]

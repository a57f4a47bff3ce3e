"""Rendered walls, and photos of them from known places."""

import math

import cv2
import numpy as np

from bridgeseg.geometry import transformed
from bridgeseg.geometry.lines import line_of
from bridgeseg.placing.overlaps import Overlap, stored_pairs
from bridgeseg.placing.planes import zooming
from bridgeseg.records import Photo, Scale


def concrete(seed, size=(1600, 1200)):
    """Return an RGB wall with stains, grain and pores at all sizes."""
    random = np.random.default_rng(seed)
    grey = np.full(size[::-1], 150, np.float32)
    for cell in 2, 4, 8, 16, 32, 64, 128:
        noise = random.standard_normal((size[1] // cell + 2, size[0] // cell + 2), np.float32)
        grey += 5 * cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)
    for x, y, radius in random.uniform((0, 0, 1), (*size, 4), (size[0] * size[1] // 6000, 3)).astype(int).tolist():
        cv2.circle(grey, (x, y), radius, 80, cv2.FILLED)
    return cv2.cvtColor(grey.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)


def camera(at, span, size=(640, 480), tilt=0.0, towards=0.0, roll=0.0, focal=1.6):
    """Return the homography from the wall to a photo that is aimed `at` a point and would be `span` wide square on.

    Angles are in degrees, and the focal length is in half diagonals.
    """
    axis = math.radians(tilt) * np.array([math.sin(math.radians(towards)), math.cos(math.radians(towards)), 0])
    rotation = cv2.Rodrigues(np.array([0, 0, math.radians(roll)]))[0] @ cv2.Rodrigues(axis)[0]
    focal_px = focal * math.hypot(*size) / 2
    pose = np.column_stack([rotation[:, :2], (0, 0, focal_px * span / size[0])])
    return zooming(focal_px, focal_px, np.divide(size, 2)) @ pose @ zooming(1, 1, np.negative(at))


def shoot(wall, homography, size=(640, 480), seed=0):
    """Return a photo with its own light and noise. Past the wall's edges it is plain."""
    random = np.random.default_rng(seed)
    back = np.linalg.inv(homography)
    wall_px = math.sqrt(abs(np.linalg.det(back / (back[2] @ (size[0] / 2, size[1] / 2, 1)))))
    while wall_px > 1.5:
        wall, wall_px = cv2.pyrDown(wall), wall_px / 2
        homography = homography @ zooming(2, 2, (-0.5, -0.5))
    centred = zooming(1, 1, (-0.5, -0.5)) @ homography @ zooming(1, 1, (0.5, 0.5))
    rgb = cv2.warpPerspective(wall, centred, size, borderValue=(200, 210, 225))
    light = cv2.resize(random.uniform(0.85, 1.1, (3, 3)).astype(np.float32) * random.uniform(0.7, 1.2), size)
    noise = 2 * random.standard_normal(size[::-1], np.float32)
    return (rgb * light[..., None] + noise[..., None]).clip(0, 255).astype(np.uint8)


def marker_sheet():
    """Return a printed sheet with a marker and a line of text."""
    marker = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50).generateImageMarker(0, 300)
    sheet = np.pad(marker, ((50, 130), (50, 50)), constant_values=255)
    cv2.putText(sheet, "Print at 100%: 150 mm", (20, 430), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 0, 2)
    return cv2.cvtColor(sheet // 6 * 5 + 25, cv2.COLOR_GRAY2RGB)


def ruler():
    """Return a yellow ruler with ticks and numbers."""
    rgb = np.full((130, 1000, 3), (230, 200, 60), np.uint8)
    for tick in range(100):
        cv2.line(rgb, (10 * tick, 0), (10 * tick, 30 if tick % 5 else 55), (20, 20, 20), 2)
        if tick % 10 == 0:
            cv2.putText(rgb, str(tick), (10 * tick + 4, 105), cv2.FONT_HERSHEY_SIMPLEX, 1.3, (20, 20, 20), 3)
    return rgb


def stamp():
    """Return a camera app's banner with a date and a place."""
    rgb = np.full((170, 1000, 3), 30, np.uint8)
    for y, text in (
        (65, "2026-05-14 10:32  Mill Road bridge B-1042"),
        (140, "N 51.50735  W 0.12776  Example Consulting"),
    ):
        cv2.putText(rgb, text, (15, y), cv2.FONT_HERSHEY_SIMPLEX, 1.35, (255, 170, 40), 3)
    return rgb


def pasted(rgb, thing, share, at=(0.5, 0.5)):
    """Return a photo with a thing on it that takes `share` of its width, `at` a share of the room that is left."""
    zoom = min(share * rgb.shape[1] / thing.shape[1], rgb.shape[0] / thing.shape[0])
    thing = cv2.resize(thing, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    x, y = (np.subtract(rgb.shape[1::-1], thing.shape[1::-1]) * at).astype(int)
    rgb = rgb.copy()
    rgb[y : y + thing.shape[0], x : x + thing.shape[1]] = thing
    return rgb


def with_formwork(rgb):
    """Return a wall with the same board lines and tie holes as every other."""
    rgb = rgb.copy()
    height, width = rgb.shape[:2]
    board = width // 12
    for x in range(board // 2, width, board):
        rgb[:, x : x + width // 320] //= 2
    for y in range(board, height, 2 * board):
        rgb[y : y + width // 320] //= 2
        for x in range(board, width, 2 * board):
            cv2.circle(rgb, (x, y + board), board // 8, (50, 50, 50), cv2.FILLED)
    return rgb


def overlap_between(names, cameras, size, random, noise_px=0.3):
    """Return the overlap of two photos from their cameras, with noise on its points."""
    homography = cameras[1] @ np.linalg.inv(cameras[0])
    grid = np.dstack(np.meshgrid(np.linspace(0, size[0], 11), np.linspace(0, size[1], 8))).reshape(-1, 2)
    there = transformed(homography, grid)
    seen = ((there > 0) & (there < size)).all(1)
    here, there = grid[seen], there[seen] + random.normal(0, noise_px, (seen.sum(), 2))
    fitted = tuple(cv2.findHomography(here, there)[0].ravel().tolist())
    ground = line_of(cv2.convexHull(here.astype(np.float32))[:, 0])
    return Overlap(*names, fitted, stored_pairs(here, there), ground, 1.4 * noise_px)


def surveyed(count, size=(1600, 1200), seed=0):
    """Return a row of slanted photos along a wall in mm, their overlaps and cameras. The first has the only scale."""
    random = np.random.default_rng(seed)
    cameras = [
        camera((400 * at, 0), 1000, size, random.uniform(5, 25) * (at > 0), random.uniform(-60, 60))
        for at in range(count)
    ]
    photos = [Photo(f"{at:04}", "", *size, scale=None if at else Scale(1000 / size[0], "given")) for at in range(count)]
    overlaps = [
        overlap_between((photos[at].name, photos[at + 1].name), cameras[at : at + 2], size, random)
        for at in range(count - 1)
    ]
    return photos, overlaps, cameras

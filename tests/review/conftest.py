import cv2
import numpy as np
import pytest
from fakes import dark_model
from fastapi.testclient import TestClient
from PIL import Image

import bridgeseg
from bridgeseg.review.app import create_app
from bridgeseg.review.session import Review


def wall(path, seed=0):
    """An 800 x 600 wall. The dark model finds a crack 6 px wide and a blot; it misses a pale crack and a pale end."""
    grey = np.full((600, 800), 190, np.float32)
    grey[100:106, 100:500] = 30
    grey[100:106, 500:700] = 110
    grey[300:340, 600:640] = 30
    grey[250:550, 200:204] = 110
    grey = cv2.GaussianBlur(grey, (0, 0), 0.5) + np.random.default_rng(seed).normal(0, 1.5, grey.shape)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(grey.astype(np.uint8)).convert("RGB").save(path, compress_level=1)
    return path


@pytest.fixture
def make_wall():
    return wall


@pytest.fixture
def folder(tmp_path):
    """An inspection of a.png and sub/b.png. In each, defect 1 is the crack and defect 2 the blot."""
    wall(tmp_path / "photos/a.png")
    wall(tmp_path / "photos/sub/b.png", seed=1)
    return bridgeseg.inspect(tmp_path / "photos", tmp_path / "out", models=dark_model(tmp_path / "dark.onnx")).folder


class Tab(TestClient):
    """Calls the server as the page does. Nothing runs in the background."""

    def __init__(self, folder):
        super().__init__(create_app(Review(folder, notify=lambda line: None)), base_url="http://127.0.0.1:8765")

    def photo(self, name="a.png"):
        return self.get("/api/photo", params={"name": name}).json()

    def attempt(self, type, name="a.png", findings=None, **action):
        findings = findings or self.photo(name)["summary"]["findings"]
        return self.post("/api/edits", json={"photo": name, "findings": findings, "action": {"type": type, **action}})

    def edit(self, type, name="a.png", **action):
        reply = self.attempt(type, name, **action)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def undo(self, reply):
        return self.post("/api/undo", json={"token": reply["undo"]})


@pytest.fixture
def open_tab(folder):
    return lambda: Tab(folder)


@pytest.fixture
def tab(open_tab):
    return open_tab()

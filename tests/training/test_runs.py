import json
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest
import torch

import bridgeseg
from bridgeseg.render import render_concrete
from bridgeseg.training import exporting, make_config, train
from bridgeseg.training.config import read_settings
from bridgeseg.training.weights import continue_from, read_tensors, read_weights


@pytest.fixture(scope="module")
def trained(cracks, quick, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    train(cracks, out, make_config(read_settings(quick), {"steps": 120, "pretrained": False, "crop_px": 160}))
    return out


def command(*arguments):
    return [sys.executable, "-m", "bridgeseg", "train", *map(str, arguments)]


def test_a_run_from_random_weights_ends_with_a_model_that_finds_new_cracks(trained):
    scene = render_concrete(99, 300, 220, cracks=2, width_px=(4, 8))
    found = bridgeseg.load_model(trained).segment(scene.rgb)["crack"]

    assert (found & scene.mask).sum() / (found | scene.mask).sum() > 0.5
    assert {"curves.png", "samples.png", "history.json", "model.onnx"} <= {path.name for path in trained.iterdir()}


def test_a_student_learns_from_its_teacher_alone(trained, cracks, quick, tmp_path):
    no_labels = {"cross_entropy": 0, "dice": 0, "centreline": 0}
    settings = {"steps": 60, "pretrained": False, "teacher": str(trained), "loss": no_labels, "crop_px": 96}
    history = train(cracks, tmp_path, make_config(read_settings(quick), settings), export=False)

    assert 0 < history.losses[-1][2] < 0.8 * history.losses[0][2]


def test_int8_reports_what_it_loses(trained, run):
    status, output, messages = run("export", trained, "--int8")

    assert (status, "crack: IoU" in messages) == (0, True)
    assert bridgeseg.load_model(output.strip()).cards[0].precision == "int8"


def test_an_export_that_differs_from_its_network_is_refused(trained, run, tmp_path, monkeypatch):
    def faulty(net, card):
        return real(continue_from(net.state_dict(), card, type(card)(card.net, ("moss",), {})), card)

    real = exporting.to_onnx
    monkeypatch.setattr(exporting, "to_onnx", faulty)
    copy = shutil.copytree(trained, tmp_path / "run", ignore=shutil.ignore_patterns("*.onnx"))

    status, _, error = run("export", copy)

    assert (status, "differs" in error, (copy / "model.onnx").exists()) == (1, True, False)


def test_fine_tuning_keeps_each_class_by_name(trained):
    state, old = read_weights(trained)
    new = type(old)(old.net, ("moss", "crack"), {}, options=old.options)

    head = continue_from(state, old, new).head.weight

    assert torch.equal(head[16:], state["head.weight"])
    assert not torch.equal(head[:16], state["head.weight"])


def test_a_killed_run_resumes_to_the_same_weights(cracks, quick, tmp_path, run):
    (config := tmp_path / "c.toml").write_text(quick.read_text() + "checkpoint_s = 0.2\n")
    arguments = (cracks, "--steps", 60, "--no-pretrained", "--config", config, "--out")
    threads = os.environ | {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    with subprocess.Popen(command(*arguments, tmp_path / "broken"), env=threads) as process:
        while not (tmp_path / "broken/checkpoint.safetensors").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert 0 < json.loads(read_tensors(tmp_path / "broken/checkpoint.safetensors")[1]["history"])["step"] < 60

    assert run("train", *arguments, tmp_path / "broken")[0] == run("train", *arguments, tmp_path / "whole")[0] == 0

    torch.testing.assert_close(
        read_weights(tmp_path / "broken")[0], read_weights(tmp_path / "whole")[0], atol=0, rtol=0
    )


def test_two_processes_train_one_model_with_shared_batch_norm(cracks, quick, tmp_path):
    script = f"""
import os, torch
from bridgeseg.training import loop, make_config, train
from bridgeseg.training.config import read_settings
from bridgeseg.training.sync_norm import SharedBatchNorm
from pathlib import Path

rank, fit = int(os.environ["RANK"]), loop.Trainer.fit
def fit_and_keep(*arguments):
    state = fit(*arguments)
    torch.save(state.net.state_dict(), f"{{rank}}.pt")
    maps = torch.randn(4, 3, 5, 5, generator=torch.Generator().manual_seed(0), requires_grad=True)
    whole, shared = torch.nn.BatchNorm2d(3), torch.nn.BatchNorm2d(3)
    (expected,) = torch.autograd.grad(whole(maps).pow(3).sum(), maps)
    with SharedBatchNorm():
        (found,) = torch.autograd.grad(shared(maps[rank::2]).pow(3).sum(), maps)
    torch.testing.assert_close((found[rank::2], shared.running_var), (expected[rank::2], whole.running_var))
    return state
loop.Trainer.fit = fit_and_keep
train({str(cracks)!r}, "run", make_config(read_settings(Path({str(quick)!r})), dict(minutes=0.05, pretrained=False)))
"""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo"}
    shared |= {"ACCELERATE_USE_CPU": "true", "OMP_NUM_THREADS": "1", "LOCAL_WORLD_SIZE": "2"}
    processes = [
        subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | shared | ranks)
        for ranks in ({"RANK": rank, "LOCAL_RANK": rank} for rank in "01")
    ]

    assert [process.wait(300) for process in processes] == [0, 0]
    torch.testing.assert_close(torch.load(tmp_path / "0.pt"), torch.load(tmp_path / "1.pt"))
    assert bridgeseg.load_model(tmp_path / "run").classes == ("crack",)


def test_a_folder_with_other_contents_is_left_alone(cracks, quick, trained, tmp_path, run):
    (tmp_path / "model.onnx").write_text("mine")
    before = (trained / "run.json").read_bytes()

    for out, message in (tmp_path, "neither empty nor"), (trained, "differs in"):
        status, _, error = run("train", cracks, "--out", out, "--steps", 1, "--no-pretrained", "--config", quick)
        assert (status, message in error) == (2, True)
    assert ((tmp_path / "model.onnx").read_text(), (trained / "run.json").read_bytes()) == ("mine", before)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("batch = 1", "batch"),
        ("[optimiser]\nlr = 0.1", "lr"),
        ("steps = 3\nepochs = 1", "only one"),
        ("net = 'yolo'", "Unknown network"),
        ("classes = ['moss']", "moss"),
        ("steps = 20\ncrop_px = 32\n[optimiser]\nrate = 1e9\nclip = 0\nkind = 'sgd'", "finite"),
    ],
)
def test_bad_settings_are_named(cracks, tmp_path, run, settings, message):
    (tmp_path / "c.toml").write_text(settings)

    status, _, error = run("train", cracks, "--out", tmp_path / "r", "--no-pretrained", "--config", tmp_path / "c.toml")

    assert status in (1, 2)
    assert message in error.splitlines()[-1]

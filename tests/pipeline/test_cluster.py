import os
import signal
import socket
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest

import bridgeseg


@pytest.fixture
def cluster(monkeypatch):
    """Start two real Ray nodes of one core each, on loopback."""
    with tempfile.TemporaryDirectory() as home:  # Short, since socket paths are limited.
        # Without this file the head asks cloud metadata services where it runs, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        monkeypatch.setenv("HOME", home)
        monkeypatch.setenv("RAY_TMPDIR", home)
        monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Keeps every node on 127.0.0.1.
        monkeypatch.setenv("RES_OPTIONS", "attempts:0")  # No name lookups beyond the hosts file.
        from ray.cluster_utils import Cluster

        nodes = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False})
        try:
            nodes.add_node(num_cpus=1)
            assert nodes.address.startswith("127.0.0.1:")
            yield nodes
        finally:
            nodes.shutdown()


def busy_worker(node):
    """Return the process of one of this node's workers that is in the middle of a photo, or None."""
    import psutil

    for child in psutil.Process(node.all_processes["raylet"][0].process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "ray::_work" in " ".join(child.cmdline()):
                return child
    return None


def test_two_nodes_give_a_local_runs_results_though_a_worker_is_killed(cluster, tmp_path, model, photo, results):
    from bridgeseg.cluster import on_ray

    for number in range(16):
        photo(tmp_path / f"in/{number}.jpg", 100 + number, size=(1200, 900))
    (tmp_path / "in/empty.jpg").touch()
    (second,), killed = cluster.worker_nodes, []

    def kill_once(outcome):
        deadline = time.monotonic() + 30
        while not killed and time.monotonic() < deadline:
            if worker := busy_worker(second):
                os.kill(worker.pid, signal.SIGKILL)
                killed.append(worker.pid)

    options = {"models": model, "mm_per_px": 0.2}
    shared = bridgeseg.inspect(
        tmp_path / "in", tmp_path / "ray", runner=on_ray(cluster.address), on_outcome=kill_once, **options
    )
    local = bridgeseg.inspect(tmp_path / "in", tmp_path / "local", **options)

    assert killed and len(shared.names()) == 16
    assert shared.failures == local.failures and results(shared.folder) == results(local.folder)


@pytest.mark.parametrize(("address", "words"), [("local", "running cluster"), ("127.0.0.1:{}", "No Ray cluster")])
def test_an_address_without_a_cluster_is_refused_at_once(run, tmp_path, monkeypatch, address, words):
    monkeypatch.setattr("bridgeseg.cluster._connected", None)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = address.format(silent.getsockname()[1])

        status, _, complaint = run("inspect", tmp_path, "--out", tmp_path / "out", "--ray", address)

    assert status == 2 and words in complaint

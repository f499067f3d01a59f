"""Real worker processes on this machine give what one process gives, even if one of them is killed."""

import json
import multiprocessing.forkserver
import os
import signal
import socket
import subprocess
import sys

import dask.config
import pytest
from distributed import Client, LocalCluster

from engine.partitions import runners
from engine.partitions.comparison import compare_partitions
from engine.partitions.runners import DaskRunner
from engine.partitions.sample import draw_sample
from engine.settings import Settings
from tests.partitions.conftest import history

pytestmark = pytest.mark.slow
FLAGS = ["--target", "y", "--group", "borrower", "--folds", "3", "--goal", "recall", "--json"]
QUIET = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}


@pytest.fixture
def forked_workers():
    """The workers, and the one that replaces a lost one, share one import of the engine."""
    multiprocessing.set_forkserver_preload(["distributed", "engine.partitions.comparison"])
    multiprocessing.forkserver.ensure_running()
    with dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}):
        yield


@pytest.mark.usefixtures("forked_workers")
def test_workers_give_the_same_bytes_and_survive_the_loss_of_one(write, past_memory, command, tmp_path):
    folder = write(history(), 4)
    alone = command(folder, *FLAGS)
    with LocalCluster(n_workers=2, threads_per_worker=1, **QUIET) as cluster, Client(cluster) as client:
        assert command(folder, *FLAGS, "--cluster", cluster.scheduler_address) == alone
        victims, killed = list(client.run(os.getpid).values()), []

        def kill_one_midway(share, doing):
            if doing == "Fitting logistic regression" and 0 < share < 1 and not killed:
                os.kill(victims[0], signal.SIGKILL)
                killed.append(share)

        settings = Settings(target="y", group="borrower", folds=3, goal="recall")
        runner = DaskRunner(client, kill_one_midway)
        result = compare_partitions(draw_sample(folder, settings, runner), settings, runner)
        assert killed
        assert victims[0] not in client.run(os.getpid).values()
        assert json.loads(json.dumps(result.to_dict())) == alone

        # The footer is whole, so it is a worker that finds the damage.
        damaged = folder / "part-3.parquet"
        damaged.write_bytes(b"PAR1" + bytes(3000) + damaged.read_bytes()[3004:])
        assert "'part-3.parquet'" in command(folder, *FLAGS, "--cluster", cluster.scheduler_address, status=2)


def test_a_local_cluster_takes_any_file(command, tmp_path):
    history(600).to_csv(path := tmp_path / "loans.csv", index=False)
    program = [sys.executable, "-m", "engine", "compare", str(path), *FLAGS, "--cluster", "local"]
    done = subprocess.run(program, capture_output=True, text=True, check=True, timeout=120)
    assert [line for line in done.stderr.splitlines() if not line.startswith("Pass ")] == []
    for model, expected in command(path, *FLAGS)["models"].items():
        assert json.loads(done.stdout)["models"][model]["metrics"] == pytest.approx(expected["metrics"], abs=1e-7)


def test_a_cluster_that_cannot_work_is_an_error(write, command, monkeypatch):
    folder = write(history(300))
    monkeypatch.setattr(runners, "CONNECT_SECONDS", 0.2)
    monkeypatch.setattr(runners, "NO_WORKER_SECONDS", 0.2)
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unlistening.getsockname()[1]}"
        assert address in command(folder, *FLAGS, "--cluster", address, status=2)
    with LocalCluster(n_workers=0, **QUIET) as cluster:
        assert "no worker" in command(folder, *FLAGS, "--cluster", cluster.scheduler_address, status=2)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "fourfold[cluster]" in command(folder, *FLAGS, "--cluster", "local", status=2)

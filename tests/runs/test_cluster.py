"""A cluster's faults. Its workers are threads of this process, so that a test can break them."""

import logging
import threading
from itertools import count
from pathlib import Path

import optuna
import pytest

from fedbench.runs import cluster as cluster_module
from tests.runs.test_safety import until
from tests.runs.test_tuning import searched
from tests.tables import run

LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
NO_PAGE = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


@pytest.fixture
def cluster(workspace, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(cluster_module, "POLL_SECONDS", 0.05)
    threads = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "silence_logs": logging.CRITICAL}
    with LocalCluster(**threads, **LOOPBACK, scheduler_kwargs=NO_PAGE) as cluster:
        yield cluster


def at_trainings(monkeypatch, numbers, fault):
    """Call `fault` in the worker before these trainings, counted from 0."""
    calls = count()

    def attempt(*arguments, plain=cluster_module.attempt):
        if next(calls) in numbers:
            fault()
        return plain(*arguments)

    monkeypatch.setattr(cluster_module, "attempt", attempt)


def drop_connection():
    raise ConnectionResetError("the worker went away")


def test_a_lost_trial_is_retried_at_once_and_then_by_the_next_command(cluster, monkeypatch):
    def search():
        return searched(Path("out"), 2, scheduler=cluster.scheduler_address)[0]

    # Trial 0 is lost once and trial 1 twice. The second command runs trial 1 again, and loses the baseline twice.
    at_trainings(monkeypatch, {0, 2, 3, 5, 6}, drop_connection)
    with pytest.raises(OSError, match=r"trial 1 was lost twice.*the worker went away"):
        search()
    stored = optuna.load_study(study_name=None, storage="sqlite:///out/optuna.db").trials
    assert [trial.state.name for trial in stored] == ["COMPLETE", "RUNNING"]
    with pytest.raises(OSError, match="a baseline was lost twice"):
        search()
    table = search()
    assert table["state"].tolist() == ["baseline", "complete", "complete"]
    assert table["train.mu"].tolist() == [0, 0.01, stored[1].params["train.mu"]]


def test_a_worker_of_another_version_fails_no_trial(cluster, monkeypatch):
    monkeypatch.setattr(cluster_module, "code_digest", lambda: threading.current_thread().name)
    with pytest.raises(OSError, match=r"trial 0 was lost twice.*another version of fedbench"):
        searched(Path("out"), 1, scheduler=cluster.scheduler_address)


def test_having_no_workers_is_reported_at_the_start_and_later(cluster, caplog):
    def reports():
        return caplog.text.count(f"has no workers, so training waits. Start one with: dask worker {address}")

    address = cluster.scheduler_address
    cluster.scale(0)
    until(lambda: not cluster.scheduler.workers)
    workers = cluster_module.Cluster(address)
    try:
        assert reports() == 1
        cluster.scale(2)
        until(lambda: workers.count == 2)
        assert reports() == 1
        cluster.scale(0)
        until(lambda: reports() == 2)
    finally:
        workers.close(True)


def test_a_scheduler_that_goes_away_is_named(cluster, monkeypatch):
    def submit_then_lose(*arguments, submit=cluster_module.Cluster.submit):
        future = submit(*arguments)
        cluster.close()
        return future

    cluster.scale(0)
    until(lambda: not cluster.scheduler.workers)
    monkeypatch.setattr(cluster_module.Cluster, "submit", submit_then_lose)
    with pytest.raises(OSError, match="no longer answers"):
        run(only=["majority"], scheduler=cluster.scheduler_address)

"""A cluster's faults. Its workers are threads of this process, so that a test can break them."""

import logging
import threading
import time
from itertools import count
from pathlib import Path

import optuna
import pandas as pd
import pytest

from fedbench import Study
from fedbench.runs import cluster as cluster_module
from fedbench.runs.execute import Options
from fedbench.runs.tuning.tune import tune
from tests.runs.test_tuning import STUDY
from tests.tables import flows, run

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


def search(out, monkeypatch, scheduler=None):
    monkeypatch.setenv("FEDBENCH_CACHE", f"{out}-cache")
    study = Study.load(STUDY, {"rounds": 2, "tune.thresholds": None})
    tune(study, Options(flows(), Path(out), jobs=1, scheduler=scheduler, track=False), 3)
    return pd.read_csv(f"{out}/trials.csv").drop(columns="trial")


def test_a_lost_trial_is_retried_at_once_and_then_by_the_next_command(cluster, monkeypatch):
    # Trial 0 is lost once and trial 1 twice. The second command runs trials 1 and 2, and loses the baseline twice.
    at_trainings(monkeypatch, {0, 2, 3, 6, 7}, drop_connection)
    with pytest.raises(OSError, match=r"trial 1 was lost twice.*the worker went away"):
        search("out", monkeypatch, cluster.scheduler_address)
    stored = optuna.load_study(study_name=None, storage="sqlite:///out/optuna.db").trials
    assert [trial.state.name for trial in stored] == ["COMPLETE", "RUNNING"]
    with pytest.raises(OSError, match="a baseline was lost twice"):
        search("out", monkeypatch, cluster.scheduler_address)
    table = search("out", monkeypatch, cluster.scheduler_address)
    assert table["state"].tolist() == ["baseline", "complete", "complete", "complete"]
    assert table.equals(search("undisturbed", monkeypatch))


def test_a_worker_of_another_version_fails_no_trial(cluster, monkeypatch):
    monkeypatch.setattr(cluster_module, "code_digest", lambda: threading.current_thread().name)
    with pytest.raises(OSError, match=r"trial 0 was lost twice.*another version of fedbench"):
        search("out", monkeypatch, cluster.scheduler_address)


def test_having_no_workers_is_reported_at_the_start_and_later(cluster, caplog):
    def reports():
        return caplog.text.count(f"has no workers, so training waits. Start one with: dask worker {address}")

    def until(condition):
        assert any(condition() or time.sleep(0.02) for _ in range(3000))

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
    at_trainings(monkeypatch, {0}, lambda: cluster.loop.add_callback(cluster.scheduler.close) or time.sleep(0.5))
    with pytest.raises(OSError, match="no longer answers"):
        run(only=["majority"], scheduler=cluster.scheduler_address)

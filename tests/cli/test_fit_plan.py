"""How fit shares out its work: the plan, processes, a cluster and Ctrl-C."""

import json
import os
import signal
import socket
import subprocess
from contextlib import contextmanager

import dask
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster

from occamkit.cli import _cluster
from occamkit.errors import OccamError
from occamkit.workflow._jobs import run_jobs

from .. import warm

FIT = "fit t.csv --target y --models linear,gp --json"


@pytest.fixture(autouse=True)
def table(tmp_path, blank_figures):
    x, noise = np.random.default_rng(0).normal(size=(2, 60))
    pl.DataFrame({"x": x, "y": np.sin(2 * x) + 0.1 * noise}).write_csv(tmp_path / "t.csv")


def scores(result):
    assert result.status == 0, result.err
    return json.loads(result.out)["evaluation"]


def test_the_plan_is_shown_and_kept(run):
    result = run(FIT)
    assert result.err.startswith("Plan: 2 models on 60 rows: linear, gp. Each is fitted up to 6 ")
    assert " ".join(json.loads(result.out)["plan"]) in result.err


def test_processes_change_no_result(run):
    assert scores(run(f"{FIT} --jobs 2")) == pytest.approx(scores(run(FIT)), rel=1e-5)


@contextmanager
def local_cluster(folder, threads):
    with (
        warm.dask_workers(),
        LocalCluster(
            n_workers=1,
            threads_per_worker=threads,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=str(folder / "cluster"),
        ) as cluster,
    ):
        yield cluster


@pytest.mark.parametrize("threads", [1, 2])
def test_a_cluster_does_the_fits_and_changes_no_result(run, tmp_path, threads):
    with local_cluster(tmp_path, threads) as cluster:
        remote = run(f"{FIT} --scheduler {cluster.scheduler_address}")
        with Client(cluster) as client:
            done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    # Five folds for the baseline and the line, and all rows for the baseline and the GP. The line
    # is fitted to all rows only if it gets weight.
    assert sum(done.values()) >= 2 * 5 + 2
    assert scores(remote) == pytest.approx(scores(run(FIT)), rel=1e-5)


def test_a_job_that_kills_its_dask_worker_gets_one_line(tmp_path):
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        local_cluster(tmp_path, 1) as cluster,
        pytest.raises(OccamError, match="lost a worker or its scheduler"),
        _cluster.on_cluster(cluster.scheduler_address),
    ):
        list(run_jobs(os._exit, [(1,)], n_jobs=-1))


def test_a_scheduler_that_does_not_answer_is_named(run, monkeypatch):
    monkeypatch.setattr(_cluster, "_PATIENCE_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = run(f"{FIT} --scheduler tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert result.status == 2
    assert result.err.startswith("Error: No Dask scheduler answered")


@pytest.mark.skipif(os.name != "posix", reason="sends a signal to a process group")
def test_ctrl_c_leaves_the_old_model_and_nothing_else(tmp_path):
    (tmp_path / "t.occam").write_text("old")
    with subprocess.Popen(
        [warm.python(), "-m", "occamkit", "fit", "t.csv", "--target", "y"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A test run in the background would hand down an order to ignore the signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        assert process.stderr.readline().startswith("Plan:")
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert sorted(path.name for path in tmp_path.iterdir()) == ["t.csv", "t.occam"]
    assert (tmp_path / "t.occam").read_text() == "old"


def test_keep_and_groups_reach_the_model(run):
    x = np.arange(60)
    pl.DataFrame({"pipe_ID": x, "lot": x // 3, "y": x // 3 % 4 < x // 20}).write_csv("t.csv")
    fit = "fit t.csv --target y --groups lot --models logistic --no-compare --json"
    assert "use --keep pipe_ID." in run(fit).err
    assert scores(run(f"{fit} --keep pipe_ID"))["groups"] == 20
    apart, together = (
        json.loads(run(f"evaluate t.occam t.csv --json {flag}").out)
        for flag in ("", "--groups lot")
    )
    assert together["auc_lower"] < apart["auc_lower"] < apart["auc"] == together["auc"]

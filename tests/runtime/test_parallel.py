import operator
import os
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from joblib import parallel_config

import ssitr
from ssitr.runtime.parallel import run_tasks


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with distributed.Client(n_workers=2, threads_per_worker=1, **options) as client:
        yield client


@dataclass
class Witness:
    """A task that logs each process that unpickles it, and may kill one worker midway."""

    folder: Path
    fatal_item: int = -1

    def __setstate__(self, state):
        self.__dict__.update(state)
        with open(self.folder / "arrivals", "a") as log:
            print(os.getpid(), file=log)

    def __call__(self, item):
        if item == self.fatal_item and not (self.folder / "killed").exists():
            (self.folder / "killed").touch()
            os._exit(1)
        return item * item


def analyse(**options):
    design = ssitr.datasets.two_arm("K")
    res = ssitr.fit(design.formula, design.sample(rng=0), n_resamples=40, rng=1, **options)
    return pd.concat([res.resamples, res.value()])


@pytest.fixture(autouse=True)
def _send_this_module_by_value():
    import cloudpickle

    cloudpickle.register_pickle_by_value(sys.modules[__name__])


def test_threads_give_identical_numbers():
    with parallel_config(backend="threading"):
        assert analyse(n_jobs=2).equals(analyse(n_jobs=1))


def test_dask_gives_identical_numbers(cluster):
    with parallel_config(backend="dask"):
        spread = analyse()
    assert spread.equals(analyse(n_jobs=1))


def test_dask_sends_the_data_to_each_worker_once(cluster, tmp_path):
    with parallel_config(backend="dask"):
        run_tasks(Witness(tmp_path), range(300), n_jobs=None, label="")
    workers = map(str, cluster.run(os.getpid).values())
    arrivals = (tmp_path / "arrivals").read_text().split()
    assert [arrivals.count(worker) for worker in workers] == [1, 1]


def test_a_killed_worker_loses_nothing(cluster, tmp_path):
    with parallel_config(backend="dask"):
        squares = run_tasks(Witness(tmp_path, fatal_item=30), range(100), n_jobs=None, label="")
    assert (tmp_path / "killed").exists()
    assert squares == [item * item for item in range(100)]


def test_dask_with_one_thread_works():
    from distributed import Client

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    one_thread = Client(n_workers=1, threads_per_worker=1, **options)
    with one_thread, parallel_config(backend="dask"):
        assert run_tasks(abs, [-1, 2, -3], n_jobs=None, label="") == [1, 2, 3]


def test_the_multiprocessing_backend_is_used():
    with parallel_config(backend="multiprocessing"):
        processes = run_tasks(operator.call, [os.getpid] * 3, n_jobs=2, label="")
    assert len(processes) == 3
    assert os.getpid() not in processes


def whereabouts(_):
    time.sleep(0.02)
    return os.getpid(), threading.get_ident()


@pytest.mark.parametrize("prefer", ["threads", "processes"])
@pytest.mark.parametrize(
    ("config", "n_jobs", "spreads"),
    [
        ({"n_jobs": 1}, None, False),
        ({"backend": "sequential"}, 2, False),
        ({"backend": "threading", "n_jobs": 1}, None, False),
        ({"backend": "threading", "n_jobs": 1}, 2, True),
        ({"require": "sharedmem"}, 2, True),
    ],
)
def test_joblibs_settings_are_followed(config, n_jobs, spreads, prefer):
    with parallel_config(**config):
        places = run_tasks(whereabouts, range(4), n_jobs=n_jobs, label="", prefer=prefer)
    assert {process for process, _ in places} == {os.getpid()}
    assert {thread != threading.get_ident() for _, thread in places} == {spreads}


@pytest.mark.parametrize("terminal", [True, False])
def test_long_work_shows_a_progress_bar_only_on_a_terminal(terminal, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert run_tasks(abs, [-1, 2], n_jobs=None, label="Quick") == [1, 2]
    monkeypatch.setattr("ssitr.runtime.parallel._PROGRESS_AFTER_SECONDS", 0)
    run_tasks(abs, [-1, 2], n_jobs=None, label="Slow")
    shown = capsys.readouterr().err
    assert ("Slow" in shown) == terminal
    assert "Quick" not in shown

"""Any executor gives the answers of one process: a pool of processes, and a Dask cluster that loses a worker."""

import multiprocessing
import os
import signal
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import ioanet

RAINFALL = Path(__file__).parents[2] / "examples" / "rainfall" / "model.toml"


def answers(**options):
    results = [
        ioanet.check(RAINFALL, "P=? [ F<=L count(rain)>=8 ]", const={"L": [5, 30]}, engine="simulate", **options),
        ioanet.check(RAINFALL, "P=? [ G<=3 count(rain)>=9 ]", engine="simulate", relative_error=0.3, **options),
        ioanet.check(RAINFALL, "P=? [ X^2 Acopiara=rain ]", uncertainty=True, **options),
        ioanet.learn(ioanet.simulate(RAINFALL, steps=400), network=RAINFALL, folds=3, **options).training,
    ]
    return [result.to_dict() for result in results]


@pytest.fixture(scope="module")
def alone():
    return answers()


def test_a_pool_of_processes(alone):
    with ProcessPoolExecutor(2, mp_context=multiprocessing.get_context("spawn")) as pool:
        assert answers(executor=pool, workers=3) == alone


class Killing(Executor):
    """Passes parts on, and kills a process when so many are under way or done."""

    def __init__(self, executor, process, after):
        self.executor, self.process, self.left = executor, process, after

    def submit(self, function, /, *arguments):
        future = self.executor.submit(function, *arguments)
        self.left -= 1
        if self.left == 0:
            os.kill(self.process, signal.SIGKILL)
        return future


def test_a_dask_cluster_that_loses_a_worker(alone):
    settings = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "host": "127.0.0.1"}
    with LocalCluster(**settings, dashboard_address=None) as cluster, Client(cluster) as client:
        victim, _ = client.run(os.getpid).values()
        executor = Killing(client.get_executor(), victim, after=12)
        assert answers(executor=executor, workers=4) == alone
        assert executor.left < -12
        assert victim not in client.run(os.getpid).values()


def test_a_failing_executor_fails_the_call():
    class Broken(Executor):
        def submit(self, *_):
            raise ConnectionError("the cluster is gone")

    with pytest.raises(ConnectionError, match="gone"):
        answers(executor=Broken())

"""Tournaments on a real Dask scheduler and workers, on this machine."""

import os
import random
import signal
import subprocess
import sys
import time

import pytest

from playout import SetupError, tournament
from tests.microrts.arena.rogues import Rogue
from tests.microrts.arena.test_tournament import CHEAP, SMALL, rows

distributed = pytest.importorskip("distributed")
LOCAL_WORKER = ["--no-nanny", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]


@pytest.fixture(scope="module")
def client():
    shape = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(host="127.0.0.1", **shape) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.slow
def test_a_cluster_gives_the_local_games_and_survives_a_hanging_bot(client):
    bots = [*CHEAP, "informed-mcts:playouts=3", Rogue("hang")]
    options = {"maps": SMALL, "max_cycles": 100, "hang_seconds": 1}
    local = tournament(bots[:-1], bots[-2:], **options)  # first, so that only one process compiles
    remote = tournament(bots[:-1], bots[-2:], scheduler=client.scheduler.address, **options)
    assert sum(row["forfeit"] is not None for row in rows(remote.games)) == 4
    assert rows(remote.games) == rows(local.games)


@pytest.mark.slow
def test_killed_workers_change_no_game(client):
    bots, rng = ["random-biased", "naive-mcts:playouts=10"], random.Random(0)
    moments, victims = set(rng.sample(range(1, 90), 2)), list(client.run(os.getpid).values())

    def kill(done, total):
        if done in moments:
            time.sleep(rng.random() / 20)
            os.kill(victims.pop(), signal.SIGKILL)

    remote = tournament(bots, games=6, scheduler=client.scheduler.address, progress=kill)
    assert not victims
    assert rows(remote.games) == rows(tournament(bots, games=6).games)


@pytest.mark.parametrize("endless", ["naive-mcts:playouts=1000000000", Rogue("hang")])
def test_an_interrupted_run_frees_the_workers(client, endless, monkeypatch):
    def executing():
        return sum(client.run(lambda dask_worker: dask_worker.state.executing_count).values())

    def interrupt(store):
        if executing():
            raise KeyboardInterrupt

    client.wait_for_workers(2)
    monkeypatch.setattr("playout.microrts.arena.store.Store.tick", interrupt)
    with pytest.raises(KeyboardInterrupt):
        tournament(endless, endless, SMALL, hang_seconds=10**6, scheduler=client.scheduler.address)
    patience = time.monotonic() + 120
    while executing():
        assert time.monotonic() < patience
        time.sleep(0.05)


@pytest.mark.slow
def test_a_worker_that_lacks_a_bots_module_forfeits_nothing(client, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("class Bot:\n    def decide(self, *_): return []")
    monkeypatch.syspath_prepend(tmp_path)
    options = {"maps": SMALL, "max_cycles": 5, "out": tmp_path / "cup"}
    with pytest.raises(SetupError, match="No module named 'only_here'"):
        tournament(
            "python:bot=only_here.Bot", "passive", scheduler=client.scheduler.address, **options
        )
    games = tournament("python:bot=only_here.Bot", "passive", **options).games
    assert games["forfeit"].to_pylist() == [None] * 2


WITHOUT_PLAYOUT = """
import asyncio, sys
from distributed import Scheduler, Worker

async def main():
    async with Scheduler(host="127.0.0.1", dashboard_address="127.0.0.1:0") as scheduler:
        print(scheduler.address, flush=True)
        await asyncio.to_thread(input)
        async with Worker(scheduler.address, dashboard_address="127.0.0.1:0"):
            await asyncio.to_thread(input)

sys.modules["playout"] = None
asyncio.run(main())
"""


@pytest.mark.slow
def test_a_scheduler_needs_no_playout_and_a_worker_without_it_is_named():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", WITHOUT_PLAYOUT], text=True, **pipes) as bare:
        address = bare.stdout.readline().strip()
        with subprocess.Popen(
            [sys.executable, "-m", "distributed.cli.dask_worker", address, *LOCAL_WORKER],
            stderr=subprocess.DEVNULL,
        ) as worker:
            try:
                assert len(tournament(CHEAP, maps=SMALL, scheduler=address).games) == 6
            finally:
                worker.terminate()
        print(file=bare.stdin, flush=True)
        with pytest.raises(SetupError, match=r"a Dask worker lacks a module: .*playout"):
            tournament(CHEAP, maps=SMALL, scheduler=address)

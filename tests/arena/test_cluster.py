"""Tournaments on a real Dask scheduler and workers, on this machine."""

import os
import random
import signal
import time

import pytest

from playout import tournament
from tests.arena.rogues import Rogue
from tests.arena.test_tournament import CHEAP, SMALL, rows

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    shape = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **shape) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_cluster_gives_the_local_games_and_survives_a_hanging_bot(client):
    bots = [*CHEAP, "informed-mcts:playouts=3", Rogue("hang")]
    options = {"maps": SMALL, "max_cycles": 100, "hang_seconds": 1}
    local = tournament(bots[:-1], bots[-2:], **options)  # first, so that only one process compiles
    remote = tournament(bots[:-1], bots[-2:], scheduler=client.scheduler.address, **options)
    assert sum(row["forfeit"] is not None for row in rows(remote.games)) == 4
    assert rows(remote.games) == rows(local.games)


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
    monkeypatch.setattr("playout.arena.store.Store.tick", interrupt)
    with pytest.raises(KeyboardInterrupt):
        tournament(endless, endless, SMALL, hang_seconds=10**6, scheduler=client.scheduler.address)
    patience = time.monotonic() + 120
    while executing():
        assert time.monotonic() < patience
        time.sleep(0.05)

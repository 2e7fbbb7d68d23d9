"""The one kind of job: bots, a map and seeds in; rows and replays out. It can run anywhere."""

import atexit
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from playout.microrts.arena.entrants import Entrant
from playout.microrts.arena.limits import Limits
from playout.microrts.arena.loop import OUTCOME
from playout.microrts.arena.match import Match
from playout.microrts.bots.external.hosted import Guest, HostedBot
from playout.microrts.bots.sources import Usage
from playout.microrts.engine.state import State
from playout.microrts.formats.replays import encode_replay
from playout.runtime.memory import Array

_MOST_IDLE_HOSTS_PER_THREAD = 2


@dataclass(frozen=True, eq=False)
class Job:
    map: str
    start: State
    players: tuple[Entrant, Entrant]
    games: Array  # their numbers within this pairing, map and seat
    seeds: Array
    limits: Limits
    keeps_replays: bool

    @property
    def names(self) -> tuple[str, str]:
        return self.players[0].name, self.players[1].name


@dataclass(frozen=True, eq=False)
class JobResult:
    """A job's games. The lists are empty if no game could have an entry."""

    map: str
    names: tuple[str, str]
    games: Array
    seeds: Array
    outcomes: Array  # OUTCOME records
    seconds: Array  # [game, player]
    forfeits: list[str | None]
    replays: list[bytes]
    usage: list[tuple[str, Usage]] = field(default_factory=list)  # of files, by users' bots


def run_job(job: Job) -> JobResult:
    with ExitStack() as stack:
        bots = [stack.enter_context(_seated(each, job.limits)) for each in job.players]
        match = Match(job.start, bots, job.names, job.limits, is_refereed=True)
        stack.callback(match.close)
        about = job.map, job.names, job.games, job.seeds
        if all(each.is_compiled for each in job.players) and not job.keeps_replays:
            match.play_many(job.seeds)
            return JobResult(*about, match.outcomes, match.seconds, [], [])
        played = JobResult(
            *about, np.zeros(len(job.seeds), OUTCOME), np.zeros((len(job.seeds), 2)), [], []
        )
        for index, seed in enumerate(job.seeds.tolist()):
            result = match.play(seed, job.map)
            played.outcomes[index] = match.outcomes[0]
            played.seconds[index] = match.seconds[0]
            played.forfeits.append(result.forfeit)
            if job.keeps_replays:
                played.replays.append(encode_replay(result.replay))
        for name, bot in zip(job.names, bots, strict=True):
            if isinstance(bot, HostedBot):
                played.usage.append((name, bot.recorder.take()))
        return played


class _Hosts:
    """Users' bots' processes, kept between jobs because starting one takes about a second."""

    def __init__(self) -> None:
        self._idle: list[tuple[object, HostedBot]] = []
        self._threads: set[int] = set()
        self._lock = threading.Lock()

    def take(self, key: tuple[Guest, float]) -> HostedBot:
        with self._lock:
            self._threads.add(threading.get_ident())
            for index, (other, _) in enumerate(self._idle):
                if other == key:
                    return self._idle.pop(index)[1]
        return HostedBot(*key)

    def give_back(self, key: tuple[Guest, float], host: HostedBot) -> None:
        with self._lock:
            self._idle.append((key, host))
            extra = max(len(self._idle) - _MOST_IDLE_HOSTS_PER_THREAD * len(self._threads), 0)
            oldest = self._idle[:extra]
            self._idle = self._idle[extra:]
        for _, each in oldest:
            each.close()

    def close(self) -> None:
        with self._lock:
            idle = self._idle
            self._idle = []
            self._threads = set()
        for _, each in idle:
            each.close()


hosts = _Hosts()
atexit.register(hosts.close)


@contextmanager
def _seated(entrant: Entrant, limits: Limits) -> Iterator[Any]:
    if entrant.make is not None:
        yield entrant.make()
        return
    assert entrant.guest is not None
    key = entrant.guest, limits.hang_seconds
    host = hosts.take(key)
    try:
        yield host
    finally:
        hosts.give_back(key, host)

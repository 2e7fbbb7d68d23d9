"""Which games a tournament plays, and the jobs that play them."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import msgspec
import numpy as np

from playout.microrts.arena.entrants import Entrant
from playout.microrts.arena.fingerprints import map_fingerprint
from playout.microrts.arena.jobs import Job
from playout.microrts.arena.limits import Limits
from playout.microrts.engine.state import State
from playout.microrts.formats.schema import table_doc
from playout.runtime.errors import InputError, blame
from playout.runtime.memory import Array
from playout.runtime.rng import fill_seeds

_MOST_CELLS_PER_JOB = 2**17  # games between compiled bots, times the cells of their map
_MOST_REPLAYS_PER_JOB = 32


class Seating(NamedTuple):
    """Some games of two bots in their seats on a map, by number."""

    map: str
    players: tuple[Entrant, Entrant]
    games: Array


@dataclass(frozen=True)
class Schedule:
    pairs: list[tuple[Entrant, Entrant]]
    maps: dict[str, State]
    limits: Limits
    seed: int
    keeps_replays: bool

    def __post_init__(self) -> None:
        if len({state.table for state in self.maps.values()}) > 1:
            raise InputError("the maps have different unit tables; give one as `table`")
        for name, state in self.maps.items():
            with blame(name):
                self.limits.check_fits(state)
        for entrant in self.entrants:
            with blame(entrant.name):
                for program, state, player in product(entrant.programs, self.maps.values(), (0, 1)):
                    program.check_can_play(state, player)

    @cached_property
    def entrants(self) -> list[Entrant]:
        return list(dict.fromkeys(entrant for pair in self.pairs for entrant in pair))

    def size(self, games: int) -> int:
        return 2 * games * len(self.pairs) * len(self.maps)

    def rules(self) -> dict[str, Any]:
        """What all games in one folder must share."""
        table = next(iter(self.maps.values())).table
        return {
            "seed": self.seed,
            **asdict(self.limits),
            "table": msgspec.json.decode(msgspec.json.encode(table_doc(table))),
        }

    def map_fingerprints(self) -> dict[str, str]:
        return {name: map_fingerprint(state) for name, state in self.maps.items()}

    def missing(self, games: int, played: dict[tuple[str, str, str], Array]) -> list[Seating]:
        """The games still to play. `played` has the others' numbers, by map and players."""
        seatings = []
        for (first, second), name in product(self.pairs, self.maps):
            orders = dict.fromkeys([(first, second), (second, first)])
            for players in orders:
                wanted = np.arange(2 * games // len(orders))
                done = played.get((name, players[0].name, players[1].name))
                left = wanted if done is None else np.setdiff1d(wanted, done)
                seatings.append(Seating(name, players, left))
        return seatings

    def seeds(self, seating: Seating) -> Array:
        names = [entrant.name for entrant in seating.players]
        label = repr((self.seed, seating.map, *names)).encode()
        seeds = np.empty_like(seating.games)
        fill_seeds(int.from_bytes(hashlib.sha256(label).digest()[:8]) >> 1, seating.games, seeds)
        return seeds

    def jobs(self, seating: Seating, most: int) -> Iterator[Job]:
        """A seating's games, in jobs of about equal size. Slow bots get one game at a time."""
        name, players, games = seating
        start = self.maps[name]
        most = min(most, max(_MOST_CELLS_PER_JOB // (start.width * start.height), 1))
        if self.keeps_replays:
            most = min(most, _MOST_REPLAYS_PER_JOB)
        if not all(entrant.is_compiled for entrant in players):
            most = 1
        seeds = self.seeds(seating)
        for first in range(0, len(games), most):
            part = slice(first, first + most)
            yield Job(
                name, start, players, games[part], seeds[part], self.limits, self.keeps_replays
            )

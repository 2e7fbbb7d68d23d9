"""The Java bots of a batch of games. A call into Java is dear, so one asks them all."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from playout.microrts.arena.seats import Seat
from playout.microrts.engine.state import State
from playout.runtime.errors import InputError
from playout.runtime.memory import Array

if TYPE_CHECKING:
    from playout.microrts.bots.external.java_mirror import Mirror, Team


class Answers(NamedTuple):
    """By bot: its game, its player and its count of orders. Then all their ORDER records."""

    games: Array
    players: Array
    counts: Array
    orders: Array


class JavaSeats:
    """Each seat holds a `JavaBot` and has no referee. Its state is one that the batch changes."""

    def __init__(self) -> None:
        self._seats: dict[int, tuple[Seat, State]] = {}  # by game
        self._mirrors: dict[int, Mirror] = {}  # of those that have been asked
        self._team: Team | None = None

    def __len__(self) -> int:
        return len(self._seats)

    def add(self, game: int, seat: Seat, state: State) -> None:
        self._seats[game] = seat, state
        self._team = None

    def remove(self, game: int) -> None:
        if self._seats.pop(game, None):
            self._mirrors.pop(game, None)
            self._team = None

    def ask(self) -> Answers:
        team = self._team or self._form_team()
        for game, (seat, state) in self._seats.items():
            self._mirrors[game].show(state, seat.player)
        try:
            return Answers(self._games, self._players, *team.ask())
        except InputError:
            seat, state = self._seats[self._games[team.culprit()]]
            with seat.judged(state):
                raise

    def _form_team(self) -> Team:
        from playout.microrts.bots.external.java_mirror import Team

        for game, (seat, state) in self._seats.items():
            if game not in self._mirrors:
                with seat.judged(state):
                    seat.prepare(state)
                    self._mirrors[game] = seat.bot.mirror_for(state, seat.player)
        self._games = np.array(list(self._seats))
        self._players = np.array([seat.player for seat, _ in self._seats.values()])
        self._team = Team([self._mirrors[game] for game in self._seats])
        return self._team

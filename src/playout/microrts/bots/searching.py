"""The search bots: NaiveMCTS, informed or not, and LSI."""

import copy
import math
import time
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from msgspec.structs import replace as replace_options

from playout.microrts.bots.fog_memory import FogMemory, RememberingBot
from playout.microrts.bots.options import LsiOptions, NaiveOptions, SearchOptions
from playout.microrts.engine.position import Order
from playout.microrts.engine.state import State, check_player
from playout.microrts.formats.maps import PAPER_MAPS, load_state
from playout.microrts.policies.controller import STOCHASTIC
from playout.microrts.policies.program import Program
from playout.microrts.search import lsi
from playout.microrts.search.bandits import BANDITS, NAIVE
from playout.microrts.search.budget import MAX_PLAYOUTS, spend
from playout.microrts.search.evaluation import Evaluator
from playout.microrts.search.halving import halve
from playout.microrts.search.naive import run_naive
from playout.microrts.search.own_bandit import search_with
from playout.microrts.search.tree import PICK
from playout.microrts.search.workspace import Workspace
from playout.runtime.memory import Array, allocate, view
from playout.runtime.threads import exclusive

_loaded: set[object] = set()


class Candidate(NamedTuple):
    """A joint action that was tried at the root."""

    orders: list[Order]
    visits: int
    mean: float


class Arm(NamedTuple):
    """One legal order of one free unit at the root."""

    order: Order
    prior: float
    visits: int
    mean: float


@dataclass(frozen=True)
class SearchResult:
    """A search's choice and its root statistics. Means are from -1 to 1, for its player.

    Attributes:
        orders: What `decide` would give.
        playouts: How many it ran.
        candidates: The joint actions that it tried, the chosen one first. Each has `orders`,
            `visits` and `mean`.
        arms: Each free unit's legal orders, in unit order and then that of `State.legal_orders`.
            Each has `order`, `prior`, `visits` and `mean`.
    """

    orders: list[Order]
    playouts: int
    candidates: list[Candidate]
    arms: list[Arm]


class SearchBot[Options: SearchOptions = Any](RememberingBot):
    """What `make_bot` gives for "naive-mcts", "informed-mcts", "self-taught" and "lsi".

    Attributes:
        options: Its options, with the defaults filled in.
        name: Its spec.
        playouts: How many the last decision ran.

    Args:
        rollout, prior: The compiled policies of its playouts and its tree, which `make_bot` makes
            from the options.
    """

    def __init__(self, options: Options, name: str, rollout: Program, prior: Program) -> None:
        self.options = options
        self.name = name
        self._rollout = rollout
        self._prior = prior
        self.programs = rollout, prior
        self.playouts = 0
        evaluator = Evaluator(options.evaluation == "true", rollout.value, options.value_share)
        self._space = Workspace(rollout, evaluator, options.horizon, options.discount)
        self.reset(0)

    def load_kernels(self) -> None:
        """Compile or load them now, so that this takes nothing from a decision's time."""
        key = type(self), getattr(self.options, "bandit", None), self._rollout.kind
        if key not in _loaded:
            uniform = Program(STOCHASTIC)
            trial = replace_options(self.options, playouts=8, ms=None)
            rollout = Program(self._rollout.kind, plan=self._rollout.plan)
            type(self)(trial, self.name, rollout, uniform).decide(load_state(PAPER_MAPS[0]), 0)
            _loaded.add(key)

    @exclusive
    def reset(self, seed: int) -> None:
        """Seed its random numbers, and forget what it saw under fog."""
        self._space.seed(seed)
        self._fog_memory = FogMemory()

    @exclusive
    def decide(self, state: State, player: int, deadline: float | None = None) -> list[Order]:
        """The orders for a player's free units.

        Args:
            state: It is left as it was.
            player: 0 or 1.
            deadline: A `time.monotonic()` at which to stop, if the budget has not ended before.

        Raises:
            InputError: There is no such player, or a model does not fit the state's unit table.
        """
        player = check_player(player)
        self.playouts = 0
        for program in self.programs:
            program.check_fits(state.table)
        started = time.monotonic()
        state = self._fog_memory.complete(state, player)
        if not self._space.plant(state, player, self._prior.policy):
            return []
        picks = self._choose(*self.options.budget(started, deadline))
        self.playouts = int(self._space.header["playouts"])
        return self._space.orders(picks)

    @exclusive
    def search(self, state: State, player: int, deadline: float | None = None) -> SearchResult:
        """`decide`, with the root's statistics."""
        orders = self.decide(state, player, deadline)
        space = self._space
        if not orders:
            return SearchResult([], 0, [], [])
        candidates = [Candidate(space.orders(row[0]), *row[1:]) for row in self._candidates()]
        arms = space.arms()
        numbers = (arms[field].tolist() for field in Arm._fields[1:])
        listed = list(
            map(Arm, space.orders(np.arange(len(arms), dtype=PICK)), *numbers, strict=False)
        )
        return SearchResult(orders, self.playouts, candidates, listed)

    def _spend(self, playouts: int, deadline: float) -> int:
        work = int(self._space.state.record["slots"]) * max(self.options.horizon, 1)
        return spend(self._run, playouts, deadline, work)

    def _run(self, playouts: int) -> None:
        raise NotImplementedError

    def _choose(self, playouts: int, deadline: float) -> Array:
        raise NotImplementedError

    def _candidates(self) -> list[tuple[Array, int, float]]:
        raise NotImplementedError

    @exclusive
    def __deepcopy__(self, memo: object) -> Self:
        twin = copy.copy(self)
        twin._space, twin._fog_memory = copy.deepcopy((self._space, self._fog_memory))
        del twin.__dict__["_lock"]
        return twin


class NaiveMcts(SearchBot[NaiveOptions]):
    def __init__(self, options: NaiveOptions, name: str, rollout: Program, prior: Program) -> None:
        super().__init__(options, name, rollout, prior)
        self._space.header["shaping"] = options.filter, 1 / options.temperature, options.uniform
        self._settings = allocate(NAIVE.itemsize)
        view(self._settings, NAIVE)[0] = (
            options.epsilon0,
            options.epsilon_local,
            options.epsilon_global,
            options.depth,
            options.greedy == "java",
            BANDITS.index(options.bandit) if options.bandit in BANDITS else 0,
            options.exploration,
        )

    def _run(self, playouts: int) -> None:
        space = self._space
        run = run_naive if self.options.bandit in BANDITS else search_with(self.options.bandit)
        while playouts := playouts - run(
            space.buffers(), self._prior.policy, self._settings, playouts, space.can_enlarge
        ):
            space.enlarge()

    def _choose(self, playouts: int, deadline: float) -> Array:
        self._spend(playouts, deadline)
        return self._space.picks_of(self._space.best_child())

    def _candidates(self) -> list[tuple[Array, int, float]]:
        space = self._space
        children = sorted(space.children().tolist(), key=lambda child: child[1])
        rows = [(space.picks_of(at), int(space.node(at)["visits"]), mean) for mean, at in children]
        return sorted(rows, key=lambda row: -row[1])


class Lsi(SearchBot[LsiOptions]):
    _NO_CANDIDATES = np.empty((0, 0), PICK)

    def __init__(self, options: LsiOptions, name: str, rollout: Program, prior: Program) -> None:
        super().__init__(options, name, rollout, prior)
        self._start(self._NO_CANDIDATES)

    def _start(self, candidates: Array) -> None:
        """Begin a stage. The first `_alive` candidates are still in the race."""
        self._picks = candidates
        self._alive = len(candidates)
        self._turn = 0
        self._totals = np.zeros(len(candidates))
        self._visits = np.zeros(len(candidates), np.int64)

    def _run(self, playouts: int) -> None:
        racing = self._picks[: self._alive]
        lsi.run_lsi(self._space.buffers(), racing, self._totals, self._visits, self._turn, playouts)
        self._turn += playouts

    def _choose(self, playouts: int, deadline: float) -> Array:
        split = self.options.split
        now = time.monotonic()
        self._start(self._NO_CANDIDATES)
        planned = max(int(playouts * split), 1)
        done = self._spend(planned, now + (deadline - now) * split if split else now)
        left = playouts - done
        if deadline < math.inf:  # the clock decides: plan for what the rest of the time will allow
            spent = time.monotonic() - now
            later = deadline - time.monotonic()
            left = min(left, int(min(max(later, 0) * done / max(spent, 1e-9), MAX_PLAYOUTS)))
        self._generate(lsi.candidate_count(left))
        for survivors, each in lsi.halving_plan(left, self._alive):
            self._turn = 0
            self._spend(survivors * each, deadline)
            self._keep_better_half()
        return self._picks[0]

    def _generate(self, count: int) -> None:
        space = self._space
        entropies = np.empty(space.root["group_count"])
        lsi.weigh_estimates(space.tree, entropies)
        candidates = np.empty((count, len(entropies)), PICK)
        lsi.generate(space.tree, space.scratch, np.argsort(entropies, kind="stable"), candidates)
        self._start(candidates)

    def _keep_better_half(self) -> None:
        alive = self._alive
        means = np.full(alive, -np.inf)
        np.divide(self._totals[:alive], self._visits[:alive], means, where=self._visits[:alive] > 0)
        order, self._alive = halve(means)
        for column in (self._picks, self._totals, self._visits):
            column[:alive] = column[order]

    def _candidates(self) -> list[tuple[Array, int, float]]:
        means = self._totals / np.maximum(self._visits, 1)
        return list(zip(self._picks, self._visits.tolist(), means.tolist(), strict=True))

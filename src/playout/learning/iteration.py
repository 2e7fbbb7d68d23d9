"""One round of the default algorithm, in which search and learning take many short turns.

The workers play the next lessons while the learner studies the last. The learning rate rises and
falls to 0 within each round, so every checkpoint is a finished policy. Later rounds are longer.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import msgspec
import numpy as np
from numpy.random import Generator

from playout.learning.games import Games, Lineup, Standing, sampled_game_limit
from playout.learning.inputs import Inputs, fitting_inputs
from playout.learning.lessons import Assessor, Lessons, Pace
from playout.learning.lookahead import Shift, ShiftResult
from playout.learning.networks import Approximator, LookupTable, Network
from playout.learning.novelty import Novelty, updated
from playout.learning.options import TrainOptions
from playout.learning.policy import Policy
from playout.learning.replay import Replay
from playout.learning.stage import Stage
from playout.learning.table_learner import TableLearner
from playout.learning.team import Team
from playout.runtime.memory import Array

_FEWEST_TURNS = 4  # in the first round, which a tiny one has fewer games for
_GROWTH = 1.5  # round k is k to this power times as long as the first
_LONGEST_ROUND = 16  # and those after this one are no longer
_WARM_UP = 5  # turns
_IMITATION_SHARE = 0.4  # of the first round, if there is a starting policy
_SAMPLE_STEPS = 32  # of the games that show what observations are like
_SAMPLE_STRIDE = 2
_SAMPLE_GAMES = 128
_SHIFT_BYTES = 2**26  # of observations, at most
_ENOUGH_SIGNALS = 200  # rewards and endings that were seen, after which games need no noise
_NOVELTY_WEIGHT = 0.05  # of the largest reward, in each step
_SEEKING_TEMPERATURE = 1.5
_NOISE = 0.4  # in noisy games after that, if the simulator has no chance of its own
_QUIETING_TURNS = 1000  # after which that is halved
_NOISY_EVERY = 4  # one game in so many has noise
_SIGNAL_SEEKING_NOISE = 0.5
_FIRST_TEMPERATURE = 0.25
_COOLING_TURNS = 100  # from about which the temperature falls as the root of the turns
_COOLING_IN_A_ROUND = 0.3
_SLOWING_TURNS = 500  # likewise for the learning rate
_CANDIDATES = 4
_TABLE_CANDIDATES = 16
_FEWEST_REPLAYS = 2
_MOST_REPLAYS = 8
_REPLAYED_WEIGHTS = 200_000
_SHIFT_STREAM = 4
_FIRST_TRACE = 0.95
_LAST_TRACE = 0.1
_TRACE_TURNS = 200
_SETTLING_TURNS = 300  # after which noise is averaged over batches of twice the size
_STEEPNESS = 4  # the power of a share that counts only when it is near 1
_FEW_FEATURES = 8


class Scale(NamedTuple):
    """How much is done at once, which depends on what a simulator's step costs."""

    games: int  # in a shift
    steps: int  # of each game there
    round_states: int  # in the first round
    batch_size: int


FAST = Scale(games=256, steps=16, round_states=100_000, batch_size=256)
SLOW = Scale(games=32, steps=8, round_states=6000, batch_size=128)


class History(msgspec.Struct, frozen=True):
    """What a round needs to know of those before it, beside their networks."""

    is_slow: bool
    turns: int = 0
    signals: int = 0
    largest_reward: float = 0.0
    game_length: float = 0.0
    chance: float = 1.0  # the share of steps that depend on it


class Learner(Protocol):
    @property
    def policy(self) -> Approximator: ...

    @property
    def value(self) -> Approximator: ...

    losses: dict[str, float]

    def learn(self, lessons: Lessons, pace: Pace) -> None: ...


def round_weight(number: int) -> float:
    """How many times as long as the first it is."""
    return float(min(number, _LONGEST_ROUND) ** _GROWTH)


def first_policy(stage: Stage, options: TrainOptions, module: object, rng: Generator) -> Policy:
    """Uniform choice and a value of 0, in tables or in networks that fit the observations."""
    simulator = stage.simulator
    sizes = simulator.action_count, 1
    networks: list[Approximator]
    if simulator.observation_count:
        networks = [LookupTable(np.zeros((simulator.observation_count, size))) for size in sizes]
    elif module is not None:
        from playout.learning.own_network import Body, OwnNetwork

        features = simulator.observe(simulator.reset(1, rng)).shape[1]
        body = Body(module, simulator.parts)
        networks = [OwnNetwork.around(body, features, size) for size in sizes]
    else:
        seen = _sample_observations(stage, rng)
        inputs = fitting_inputs(seen, simulator.parts)
        width, usual = _hidden_layers(inputs)
        width = options.width or width
        depths = [
            usual if each is None else each
            for each in (options.policy_layers, options.value_layers)
        ]
        networks = [
            Network.new(inputs, [*[width] * depth, size], "relu", rng)
            for depth, size in zip(depths, sizes, strict=True)
        ]
    return Policy(networks[0], value_function=networks[1])


def _hidden_layers(inputs: Inputs) -> tuple[int, int]:
    """Their width and number."""
    if len(inputs.shift) <= _FEW_FEATURES:
        return 64, 2
    return 128, 3 if inputs.patches is None else 2


def _sample_observations(stage: Stage, rng: Generator) -> Array:
    simulator = stage.simulator
    count = min(_SAMPLE_GAMES, SLOW.games if simulator.is_unbatched else FAST.games)
    games = Games(simulator, stage.sampler, _lineup(stage, count, 0), stage.gamma, rng)
    seen = []
    for _ in range(_SAMPLE_STEPS):
        seen.append(simulator.observe(games.states))
        games.follow(stage.first_actor, np.full(count, _SAMPLE_STRIDE))
    return np.concatenate(seen)


def _replays(function: Approximator) -> int:
    """How many earlier trials go with each new one: fewer for a network that costs more."""
    if isinstance(function, LookupTable):
        return _MOST_REPLAYS
    weights = sum(each.size for layer in function.layers for each in layer)
    return int(np.clip(_REPLAYED_WEIGHTS // weights, _FEWEST_REPLAYS, _MOST_REPLAYS))


def _lineup(stage: Stage, count: int, noise: float) -> Lineup:
    """Every other game starts from the sampler's states, if there is one."""
    places = np.arange(count)
    is_sampled = (places % 2 == 1) & (stage.sampler is not None)
    limit = stage.simulator.episode_limit(stage.gamma)
    limits = np.where(is_sampled, min(sampled_game_limit(stage.gamma), limit), limit)
    return Lineup(limits, noise * (places // 2 % _NOISY_EVERY == 0), is_sampled)


@dataclass(kw_only=True)
class Iteration:
    """`history` starts as the last round's, and ends as this one's."""

    stage: Stage
    team: Team
    options: TrainOptions
    history: History
    number: int
    imitates: bool  # it starts by imitating the starting policy
    seconds: float  # that it may take
    fills_the_time: bool  # it goes on for all of them
    replay: Replay
    standings: list[Standing | None]  # of each share of the games, which it moves on
    rng: Generator
    progress: Callable[[float], None]
    _novelty: Novelty | None = None

    def run(self, start: Policy) -> tuple[Policy, dict[str, float]]:
        """The next policy and value, and their losses."""
        scale = self._scale
        learner = self._learner(start, scale)
        first_round = self.options.round_states or scale.round_states
        states = first_round * round_weight(self.number)
        games = self._game_count(start, scale, first_round)
        per_turn = self.team.shares * games * scale.steps
        turns = math.inf if self.fills_the_time else math.ceil(states / per_turn)
        lead_in = int(min(self.history.game_length, 4 * states / per_turn * scale.steps))
        started = time.monotonic()
        waiting: tuple[Lessons, Pace] | None = None
        finished = turn = 0
        while (
            share := max(turn / turns, (time.monotonic() - started) / self.seconds)
        ) < 1 or not turn:
            pace = self._pace(turn, min(share, 1))
            shift = self._shift(learner, games, lead_in, pace)
            pending = [
                self.team.submit(shift._replace(standing=each, seed=[*shift.seed, index]))
                for index, each in enumerate(self.standings)
            ]
            if waiting:
                self._study(learner, *waiting)
            results = [result() for result in pending]
            self.standings[:] = [result.standing for result in results]
            waiting = Lessons.join([result.lessons for result in results]), pace
            finished += sum(result.finished for result in results)
            self._count(results)
            self._keep(results)
            self._note_novelty(waiting[0])
            self.progress(min(share, 1))
            turn += 1
        assert waiting
        self._study(learner, *waiting)
        length = turn * per_turn / max(finished, 1)
        self.history = msgspec.structs.replace(self.history, game_length=length)
        figures = learner.losses | {"entropy": waiting[0].entropy()}
        return replace(start, function=learner.policy, value_function=learner.value), figures

    def _assessor(self, learner: Learner) -> Assessor:
        return Assessor(
            learner.policy,
            learner.value,
            self._novelty,
            self.stage.gamma,
            self._trace(),
            self._scale.steps,
        )

    @property
    def _scale(self) -> Scale:
        return SLOW if self.history.is_slow else FAST

    @property
    def _noisiness(self) -> float:
        """Near 1 only if nearly every step depends on chance."""
        return self.history.chance**_STEEPNESS

    def _trace(self) -> float:
        """As the value gets better, its targets lean more on it, and less on noisy rewards."""
        if self.options.trace is not None:
            return self.options.trace
        trust = 1 - 1 / (1 + self.history.turns / _TRACE_TURNS)
        return _FIRST_TRACE - (_FIRST_TRACE - _LAST_TRACE) * trust * self._noisiness

    def _study(self, learner: Learner, lessons: Lessons, pace: Pace) -> None:
        """The latest lessons, with some that are drawn anew from earlier trials."""
        count = 0 if pace.imitates else _replays(learner.value) * self.team.shares
        drawn = self.replay.draw(count, self.rng, self._seeks_signals)
        learner.learn(Lessons.join([lessons, *map(self._assessor(learner).assess, drawn)]), pace)

    @property
    def _seeking_share(self) -> float:
        """It falls from 1 to 0 as the first rewards are found."""
        return max(1 - self.history.signals / _ENOUGH_SIGNALS, 0)

    @property
    def _seeks_signals(self) -> bool:
        return self._seeking_share > 0

    def _keep(self, results: list[ShiftResult]) -> None:
        for result in results:
            if result.trials:
                self.replay.add(result.trials, self._seeks_signals and result.signals > 0)

    def _learner(self, start: Policy, scale: Scale) -> Learner:
        policy = start.function
        value = start.value_function
        if isinstance(policy, LookupTable) and isinstance(value, LookupTable):
            return TableLearner(policy, value)
        from playout.learning.network_learner import NetworkLearner, Schooling

        assert isinstance(policy, Network)
        assert isinstance(value, Network)
        is_settling = self.history.turns * self._noisiness > _SETTLING_TURNS
        schooling = Schooling(self.options.learning_rate, scale.batch_size * (1 + is_settling))
        return NetworkLearner(policy, value, schooling, self.rng)

    def _game_count(self, start: Policy, scale: Scale, first_round: int) -> int:
        """In each shift. It is the same in every round, as games may go on into the next."""
        function = start.function
        inputs = 1 if isinstance(function, LookupTable) else function.inputs.size
        row_bytes = 8 * (inputs + self.stage.simulator.action_count)
        affordable = first_round / (_FEWEST_TURNS * self.team.shares * scale.steps)
        return max(int(min(scale.games, affordable, _SHIFT_BYTES / row_bytes / scale.steps)), 2)

    def _pace(self, turn: int, share: float) -> Pace:
        age = self.history.turns
        cooling = (1 + age / _COOLING_TURNS) ** -0.5 * _COOLING_IN_A_ROUND**share
        return Pace(
            age=age,
            rate_share=min((turn + 1) / _WARM_UP, 1 - share),
            rate_decay=(1 + age / _SLOWING_TURNS) ** -0.5,
            temperature=_FIRST_TEMPERATURE * cooling
            + _SEEKING_TEMPERATURE * self._seeking_share**_STEEPNESS,
            certainty=(1 - self.history.chance) ** _STEEPNESS,
            imitates=self.imitates and share < _IMITATION_SHARE,
        )

    def _shift(self, learner: Learner, games: int, lead_in: int, pace: Pace) -> Shift:
        """Runs of random actions find first rewards, and reach states that chance would not."""
        options = self.options
        noise = options.noise
        if noise is None:
            noise = (
                _SIGNAL_SEEKING_NOISE
                if self._seeks_signals
                else _NOISE * (1 - self.history.chance) / (1 + pace.age / _QUIETING_TURNS)
            )
        is_table = isinstance(learner.policy, LookupTable) and not self.history.is_slow
        return Shift(
            assessor=self._assessor(learner),
            lineup=_lineup(self.stage, games, noise),
            standing=None,
            lead_in=lead_in,
            candidates=options.candidates or (_TABLE_CANDIDATES if is_table else _CANDIDATES),
            keeps_trials=self.history.is_slow,
            imitates=pace.imitates,
            seed=[options.seed, _SHIFT_STREAM, self.history.turns],
        )

    def _count(self, results: list[ShiftResult]) -> None:
        self.stage.simulator.steps += sum(result.steps for result in results)
        self.history = msgspec.structs.replace(
            self.history,
            turns=self.history.turns + 1,
            largest_reward=max(
                self.history.largest_reward, *(each.largest_reward for each in results)
            ),
            chance=float(np.mean([each.chance for each in results])),
            signals=self.history.signals + sum(result.signals for result in results),
        )

    def _note_novelty(self, lessons: Lessons) -> None:
        """Its bonus fades as rewards are found."""
        share = self._seeking_share
        if share <= 0 or self.stage.simulator.observation_count:
            self._novelty = None
        else:
            weight = _NOVELTY_WEIGHT * share * (self.history.largest_reward or 1)
            self._novelty = updated(self._novelty, lessons.observations)._replace(weight=weight)

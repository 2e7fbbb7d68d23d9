"""Common random numbers: steps that meet the same luck, so that only their actions differ.

Rows with the same *world* are given the same random numbers. Each row by itself is still a fair
sample, whatever the simulator does with them.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from playout.runtime.memory import Array
from playout.simulators.protocol import Transition
from playout.simulators.validation import ValidatedSimulator


class Luck:
    """A generator that can be set to a world's start, and knows whether it was drawn on since."""

    def __init__(self, rng: Generator, world_count: int) -> None:
        self._bits = np.random.PCG64(rng.integers(2**63))
        self.rng = Generator(self._bits)
        self._state = self._bits.state
        self._starts = rng.bit_generator.random_raw((world_count, 2)).tolist()

    def start(self, world: int) -> None:
        high, low = self._starts[world]
        self._state["state"]["state"] = high << 64 | low
        self._bits.state = self._state

    @property
    def was_used(self) -> bool:
        has_children = getattr(self._bits.seed_seq, "n_children_spawned", 0) > 0
        return has_children or self._bits.state != self._state


def step_paired(
    simulator: ValidatedSimulator,
    states: Array,
    actions: Array,
    worlds: Array,
    rng: Generator,
    goes_on: Array | None = None,
) -> Transition:
    """Step n states, which are used up, in their [n] worlds. A step that draws nothing is certain.

    With [n] flags `goes_on`, the other states that come back may be fit only to be observed.
    """
    if simulator.is_unbatched:
        flags = np.ones(len(states), bool) if goes_on is None else goes_on
        after, is_certain = _step_by_row(simulator, states, actions, worlds, rng, flags)
    else:
        after, is_certain = _step_batch(simulator, states, actions, worlds, Luck(rng, 1))
    return after._replace(certain=after.certain | is_certain)


def _step_by_row(
    simulator: ValidatedSimulator,
    states: Array,
    actions: Array,
    worlds: Array,
    rng: Generator,
    goes_on: Array,
) -> tuple[Transition, Array]:
    luck = Luck(rng, int(worlds.max()) + 1)
    is_certain = np.empty(len(states), bool)

    def rows() -> Iterator[tuple[int, bool]]:
        for row, (world, flag) in enumerate(zip(worlds.tolist(), goes_on.tolist(), strict=True)):
            luck.start(world)
            yield row, flag
            is_certain[row] = not luck.was_used

    return simulator.step_rows(states, actions, luck.rng, rows()), is_certain


def _step_batch(
    simulator: ValidatedSimulator, states: Array, actions: Array, worlds: Array, luck: Luck
) -> tuple[Transition, Array]:
    """One call does, as long as the simulator draws nothing."""
    if not simulator.has_drawn:
        luck.start(0)
        steps = simulator.steps
        after = simulator.step(states.copy(), actions.copy(), luck.rng)
        if not luck.was_used:
            return after, np.ones(len(states), bool)
        simulator.has_drawn = True
        simulator.steps = steps
    return _step_in_slots(simulator, states, actions, worlds, luck)


def _step_in_slots(
    simulator: ValidatedSimulator, states: Array, actions: Array, worlds: Array, luck: Luck
) -> tuple[Transition, Array]:
    """A batched simulator gives row i the i-th of the numbers that it draws.

    So each world is one row of several calls, which all start from the same random state. A world
    with fewer steps than the others repeats its last.
    """
    order = np.argsort(worlds, kind="stable")
    sizes = np.bincount(worlds)
    sizes = sizes[sizes > 0]
    starts = np.cumsum(sizes) - sizes
    steps = simulator.steps
    answers = []
    has_drawn = []
    for slot in range(sizes.max()):
        rows = order[starts + np.minimum(slot, sizes - 1)]
        luck.start(0)
        answer = simulator.step(states.take(rows, axis=0), actions[rows], luck.rng)
        answers.append(answer._replace(states=answer.states.copy()))
        has_drawn.append(luck.was_used)
    simulator.steps = steps + len(states)
    slots = np.empty(len(order), int)
    slots[order] = np.arange(len(order)) - starts.repeat(sizes)
    places = slots * len(starts)
    places[order] += np.arange(len(starts)).repeat(sizes)
    parts = zip(*answers, strict=True)
    after = Transition._make(np.concatenate(each).take(places, axis=0) for each in parts)
    return after, ~np.array(has_drawn)[slots]

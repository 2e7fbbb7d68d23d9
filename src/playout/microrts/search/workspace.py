"""The memory of a search, owned by Python and kept from one decision to the next."""

import copy
from typing import NamedTuple, Self

import numpy as np

from playout.microrts.engine.issue import ORDER, write_order
from playout.microrts.engine.layout import as_state, unit_at
from playout.microrts.engine.position import Order
from playout.microrts.engine.rules import as_rules
from playout.microrts.engine.state import State
from playout.microrts.engine.table import UnitTable
from playout.microrts.policies.odds_cache import ODDS_CACHE
from playout.microrts.policies.program import Program
from playout.microrts.policies.script.matchup import Matchup
from playout.microrts.policies.stochastic import SCRATCH, as_policy, as_scratch
from playout.microrts.search.evaluation import Evaluator
from playout.microrts.search.rollout import SCRIPT_PLAYOUT, play_out_by_script
from playout.microrts.search.tree import (
    ARM,
    CHILD,
    GROUP,
    NODE,
    PICK,
    ROOT,
    TREE,
    arms_of,
    as_tree,
    children_of,
    expand,
    groups_of,
    has_room,
    load,
    node_at,
    plant,
)
from playout.runtime.bits import signed
from playout.runtime.errors import InputError
from playout.runtime.jit import entry
from playout.runtime.memory import Array, Bytes, address_of, allocate, view
from playout.runtime.records import Fields
from playout.runtime.rng import new_rng

MAX_TREE_BYTES = 2**30
_FIRST_TREE_BYTES = 2**22


class SearchBuffers(NamedTuple):
    """What a search's kernel works on."""

    rules: Bytes
    state: Bytes
    tree: Bytes
    rollout: Bytes  # a POLICY record
    odds_cache: Bytes  # which starts with a SCRATCH record


class Workspace:
    """A tree, a working state and a policy's scratch memory with the search's random numbers.

    It serves one playout policy, whose odds cache it keeps.
    """

    state: State

    def __init__(
        self, rollout: Program, evaluator: Evaluator, horizon: int, discount: float
    ) -> None:
        self._rollout = rollout
        self._evaluator = evaluator
        self._matchup: Matchup | None = None  # if the script plays the playouts
        self.scratch = allocate(ODDS_CACHE.itemsize)
        self._table: UnitTable | None = None  # that of the odds cache
        self.tree = allocate(_FIRST_TREE_BYTES, zeroed=False)
        self.header["size"] = len(self.tree)
        self.header["shaping"] = 0, 1, 0
        self.header["valuation"] = horizon, discount, 0, 0, 0, 0, 0

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        twin = copy.copy(self)
        twin.__dict__ = copy.deepcopy(self.__dict__, memo | {id(self._rollout): self._rollout})
        return twin

    @property
    def header(self) -> Fields:
        return view(self.tree, TREE)[0]

    @property
    def root(self) -> Fields:
        return self.node(ROOT)

    def node(self, offset: int) -> Fields:
        return view(self.tree, NODE, 1, offset)[0]

    def groups(self) -> Array:
        return self._of_root(GROUP, "groups", "group_count")

    def arms(self) -> Array:
        return self._of_root(ARM, "arms", "arm_count")

    def children(self) -> Array:
        return self._of_root(CHILD, "children", "child_count")

    def _of_root(self, dtype: np.dtype[np.void], offset: str, count: str) -> Array:
        root = self.root
        return view(self.tree, dtype, root[count], root[offset] if root[count] else 0)

    def buffers(self) -> SearchBuffers:
        rules = self.state.setting.rules
        return SearchBuffers(
            rules, self.state.buffer, self.tree, self._rollout.policy, self.scratch
        )

    def seed(self, seed: int) -> None:
        """Start afresh. The script's distances go too, as working them out uses up its budget."""
        self._matchup = None
        view(self.scratch, SCRATCH)["rng"]["counter"] = new_rng(seed)

    def forget(self) -> None:
        """Empty the odds cache."""
        view(self.scratch, ODDS_CACHE)["odds"]["key"] = 0

    @property
    def can_enlarge(self) -> bool:
        return len(self.tree) < MAX_TREE_BYTES

    def enlarge(self) -> None:
        old = self.tree
        used = self.header["used"]
        self.tree = allocate(min(4 * len(old), MAX_TREE_BYTES), zeroed=False)
        self.tree[:used] = old[:used]
        self.header["size"] = len(self.tree)

    def plant(self, state: State, player: int, prior: Bytes) -> bool:
        """Start a tree with an expanded root. Returns False if the player has nothing to decide.

        The state becomes the search's own, which overwrites it.
        """
        self.state = state
        if self._table not in (state.table, None):
            self.forget()
        self._table = state.table
        self._link(state)
        rules = state.setting.rules
        while (
            groups := _plant(rules, self.state.buffer, self.tree, prior, self.scratch, player)
        ) < 0:
            if not self.can_enlarge:
                raise InputError("the state has too many units and actions to be searched")
            self.enlarge()
        return groups > 0

    def _link(self, state: State) -> None:
        """Tell the tree where its evaluator lies and, if it has one, its script."""
        valuation = self.header["valuation"]
        valuation["evaluator"] = address_of(self._evaluator.buffer)
        if self._rollout.plan is not None:
            if self._matchup is None or not self._matchup.serves(state):
                self._matchup = Matchup(state)
            self._matchup.follow(state)
            self._matchup.give_both(self._rollout.plan)
            valuation["matchup"] = address_of(self._matchup.buffer)
            valuation["script_routine"] = SCRIPT_PLAYOUT.address_of(play_out_by_script)

    def best_child(self) -> int:
        """The root's most visited child; the earliest among equals."""
        return _most_visited(self.tree)

    def picks_of(self, child: int) -> Array:
        return view(self.tree, PICK, self.root["group_count"], self.node(child)["picks"])

    def orders(self, picks: Array) -> list[Order]:
        """Some of the root's arms, given in rising order, as orders."""
        setting = self.state.setting
        records = np.empty(len(picks), ORDER)
        _write_orders(setting.rules, self.state.buffer, self.tree, picks, records)
        return setting.decode(records)


@entry
def _plant(
    rules_buffer: Bytes,
    state_buffer: Bytes,
    tree_buffer: Bytes,
    prior_buffer: Bytes,
    scratch_buffer: Bytes,
    player: int,
) -> int:
    """Returns the number of the player's free units, or -1 if the buffer is too small."""
    rules = as_rules(rules_buffer)
    state = as_state(state_buffer)
    tree = as_tree(tree_buffer)
    plant(tree, state, player)  # the smallest buffer holds the largest state
    if node_at(tree, ROOT).mover != player:
        return 0
    if not has_room(rules, tree):
        return -1
    expand(rules, state, tree, ROOT, as_policy(prior_buffer), as_scratch(scratch_buffer))
    return node_at(tree, ROOT).group_count if has_room(rules, tree) else -1


@entry
def _most_visited(tree_buffer: Bytes) -> int:
    tree = as_tree(tree_buffer)
    best = 0
    most = 0
    for child in children_of(tree, node_at(tree, ROOT)):
        visits = signed(node_at(tree, child.node).visits)
        if visits > most or (visits == most and child.node < best):
            best = child.node
            most = visits
    return best


@entry
def _write_orders(
    rules_buffer: Bytes, state_buffer: Bytes, tree_buffer: Bytes, picks: Array, orders: Array
) -> None:
    rules = as_rules(rules_buffer)
    state = as_state(state_buffer)
    tree = as_tree(tree_buffer)
    load(tree, state, ROOT)
    root = node_at(tree, ROOT)
    groups = groups_of(tree, root)
    owner = 0
    for index in range(len(picks)):
        while picks[index] >= groups[owner].first + groups[owner].count:
            owner += 1
        action = arms_of(tree, root)[picks[index]].action
        write_order(rules, state, unit_at(state, groups[owner].slot), action, orders[index])

"""Tables in which a player's types do not have Java's names."""

from dataclasses import replace

import pytest

import playout
from playout import InputError, State, UnitTable
from playout.envs import MicroRTSEnv
from tests.support import RUSHES

STANDARD = playout.load_table(1)
CHAMPION = "champion:playouts=40"


def renamed(spec):
    return replace(spec, name=f"Z{spec.name}", produces=tuple(f"Z{each}" for each in spec.produces))


def two_races(players=(1,), **products):
    """The usual opening, in which these players own copies of the types, named with a Z."""
    copies = [renamed(each) for each in STANDARD.types if not each.is_resource]
    copies = [replace(each, produces=products.get(each.name, each.produces)) for each in copies]
    position = playout.load_state("basesWorkers8x8").position()
    units = [
        unit._replace(type=f"Z{unit.type}") if unit.player in players else unit
        for unit in position.units
    ]
    return State(replace(position, units=tuple(units)), UnitTable((*STANDARD.types, *copies)))


def army(state, player):
    return [(unit.type.removeprefix("Z"), unit.x, unit.y) for unit in state.units(player)]


@pytest.mark.parametrize("spec", [*RUSHES, CHAMPION])
@pytest.mark.parametrize("players", [(0,), (1,), (0, 1)])
def test_a_copy_of_the_roster_is_played_as_the_original_is(spec, players):
    usual, other = (
        playout.play("light-rush", spec, start, max_cycles=600).state
        for start in ("basesWorkers8x8", two_races(players))
    )
    assert [army(other, 0), army(other, 1)] == [army(usual, 0), army(usual, 1)]


def test_an_environments_opponent_plays_the_roster_of_its_seat():
    start = two_races()
    env = MicroRTSEnv(map=start, opponent="worker-rush", table=start.table)
    env.reset(seed=0)
    for _ in range(60):
        env.step(env.action_space.sample() * 0)
    assert [unit.type for unit in env.game_state().units(1)].count("ZWorker") == 2


@pytest.mark.parametrize("spec", ["light-rush", CHAMPION])
def test_soldiers_may_come_from_the_base(spec):
    start = two_races(ZBase=("ZWorker", "ZLight"), ZWorker=("ZBase",))
    assert playout.play("passive", spec, start).winner == 1


def test_a_rush_refuses_a_roster_without_its_soldiers():
    start = two_races(ZWorker=("ZBase",))
    with pytest.raises(
        InputError, match="none of ZBase, ZWorker produces a unit like Java's Heavy"
    ):
        playout.play("passive", "heavy-rush", start)
    assert playout.play("heavy-rush", "worker-rush", start).cycles > 100

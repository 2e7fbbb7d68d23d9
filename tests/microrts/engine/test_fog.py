import random
from dataclasses import replace

import pytest

import playout
from playout import InputError, Order, State, Unit
from playout.microrts.bots.compiled import CompiledBot
from playout.microrts.bots.fog_memory import FogMemory
from tests.support import RUSHES, board, random_state

pytestmark = pytest.mark.bounds


def sees(state, player, x, y):
    radii = ((unit, state.table[unit.type].sight_radius) for unit in state.units(player))
    return any((unit.x - x) ** 2 + (unit.y - y) ** 2 <= radius**2 for unit, radius in radii)


@pytest.mark.parametrize("seed", range(12))
def test_a_view_holds_just_what_is_in_sight(seed):
    start = random_state(seed, density=0.15)
    rng = random.Random(seed)
    radii = [
        replace(each, sight_radius=rng.choice([0, 1, 2, 3, 10**9])) for each in start.table.types
    ]
    table = replace(start.table, types=radii)
    state = playout.play("random", "random-biased", start, table=table, max_cycles=37 + seed).state
    for player in (0, 1):
        view = state.seen_by(player)
        shown = [unit for unit in state.units() if sees(state, player, unit.x, unit.y)]
        assert view.units() == shown
        assert set(view.running_orders()) == {
            each for each in state.running_orders() if state.unit(each.order.unit) in shown
        }
        assert (view.stocks, view.time, view.viewer) == (state.stocks, state.time, player)
        cells = [
            [sees(state, player, x, y) for x in range(state.width)] for y in range(state.height)
        ]
        assert state.visible_cells(player).tolist() == view.visible_cells(player).tolist() == cells
        assert State(view.position(), table).position() == view.position()


def test_a_view_with_no_enemy_is_not_a_won_game():
    view = playout.load_state("basesWorkers16x16").seen_by(0)
    assert (view.units(1), view.game_over, view.winner) == ([], False, None)
    assert playout.make_bot("naive-mcts:playouts=9").decide(view, 0)
    with pytest.raises(InputError, match="view under fog"):
        playout.play("passive", "passive", view)


class Spy(CompiledBot):
    """It keeps every byte that it is given, and plays as a rush."""

    def __init__(self):
        super().__init__(playout.make_bot("light-rush").program, "spy")
        self.seen = []

    def decide(self, state, player):
        self.seen.append((state.pack(), state.position(), state.setting.id_of(99)))
        return super().decide(state, player)


def test_what_happens_out_of_sight_leaves_no_trace_in_what_a_bot_is_given():
    """The enemy is walled in. It has other units and gives other orders, at no cost."""
    types = [
        replace(each, cost=0) if each.name == "Ranged" else each
        for each in playout.load_table().types
    ]
    own = ("Resource", -1, 0, 0, 9), ("Base", 0, 2, 2), ("Worker", 0, 1, 1)
    shape = {"size": (30, 6), "walls": [(x, y) for x in range(9, 16) for y in range(6)]}
    spies = []
    for enemies, bot in [
        ([("Base", 1, 25, 2)], "passive"),
        ([("Barracks", 1, 20, 3), ("Light", 1, 28, 0)], "random"),
    ]:
        start = board(*enemies, *own, stocks=(5, 0), table=playout.UnitTable(types), **shape)
        spies.append(Spy())
        end = playout.play(spies[-1], bot, start, fog=True, max_cycles=500).state
    assert len(end.units(1)) > 2 < len(end.units(0))
    assert spies[0].seen == spies[1].seen


@pytest.mark.parametrize("seed", range(6))
def test_a_rush_plays_the_same_in_the_kernel_and_through_python(seed):
    name = f"generated{10 + 3 * seed}x14-{seed}"
    games = [playout.play(bot, "worker-rush", name, fog=True) for bot in ("light-rush", Spy())]
    assert games[0].replay.orders.tolist() == games[1].replay.orders.tolist()
    games[0].replay.verify()


@pytest.mark.parametrize("rush", RUSHES)
def test_a_rush_explores_until_it_finds_an_enemy_anywhere(rush):
    own = ("Resource", -1, 0, 0, 30), ("Base", 0, 2, 2), ("Worker", 0, 1, 1)
    pocket = [(x, y) for x in range(14, 24) for y in range(14, 24) if 14 in (x, y)]
    for place in [(23, 0), (0, 23), (12, 13)]:
        start = board(*own, ("Barracks", 1, *place), size=(24, 24), walls=pocket)
        assert playout.play(rush, "passive", start, fog=True).winner == 0


def test_a_search_remembers_a_unit_until_it_sees_its_cell_again():
    def enemies(scout_x, *others):
        units = (Unit(0, "Worker", 0, scout_x, 0, 1), *others)
        view = State(playout.Position(20, 1, "0" * 20, (0, 0), units)).seen_by(0)
        return [unit[1:4] for unit in memory.complete(view, 0).units(1)]

    memory = FogMemory()
    light = Unit(1, "Light", 1, 8, 0, 4)
    assert enemies(0, light) == [("Worker", 1, 19)]  # supposed
    assert enemies(5, light) == enemies(0, light._replace(x=15)) == [("Light", 1, 8)]
    assert enemies(5, light._replace(x=15)) == [("Worker", 1, 19)]


@pytest.mark.parametrize("spec", ["informed-mcts:playouts=50", "lsi:playouts=50"])
def test_searches_win_under_fog(spec):
    assert playout.play("random", spec, "OneBaseWorker12x12", fog=True).winner == 1


def test_a_hidden_unit_cannot_be_ordered_or_found_by_its_id():
    class Prober:
        def decide(self, state, player):
            return [Order.wait(len(state.units()))]

    with pytest.raises(InputError, match="no unit 4"):
        playout.play(Prober(), "passive", "basesWorkers16x16", fog=True)


@pytest.mark.slow
def test_a_tournament_under_fog_gives_the_games_of_play(tmp_path):
    bots = ["light-rush", "random-biased", "naive-mcts:playouts=3"]
    games = playout.tournament(bots, None, "basesWorkers16x16", 2, fog=True, out=tmp_path).games
    for row in games.to_pylist():
        game = playout.play(row["player0"], row["player1"], row["map"], row["seed"], fog=True)
        assert (game.winner, game.cycles) == (row["winner"], row["cycles"])
    with pytest.raises(InputError, match="fog=True, not False"):
        playout.tournament(bots, maps="basesWorkers16x16", out=tmp_path)


@pytest.mark.parametrize("player", [0, 1])
def test_a_search_takes_a_view_that_shows_units_out_of_sight(player):
    """A server prepares a bot for either seat from the one view that it is sent."""
    position = playout.load_state("basesWorkers16x16").position()
    shown = playout.State(replace(position, viewer=player))
    bot = playout.make_bot("naive-mcts:playouts=5")
    bot.pregame(shown, player)
    assert {order.unit for order in bot.decide(shown, player)} == {
        unit.id for unit in shown.units(player)
    }

import math
from collections import Counter

import numpy as np
import pytest

import playout
from playout import InputError, Order
from playout.microrts.engine.actions import action_list
from playout.microrts.models.estimates import KAPPAS
from playout.microrts.models.features import feature_names, feature_size
from tests.support import board, random_state

ACTIONS = action_list(7, 3)


def instances_of(data):
    for row, values in zip(data.instances, data.values.tolist(), strict=True):
        legal = data.legal[row["legal_start"] :][: row["legal_count"]].tolist()
        yield int(row["action"]), legal, values


class PlainModel:
    """The paper's formula, term by term."""

    def __init__(self, instances, sizes):
        self.sizes = sizes
        self.size = len(instances)
        self.chosen = Counter(action for action, _, _ in instances)
        self.kind_chosen = Counter(ACTIONS[action].kind for action, _, _ in instances)
        self.seen = Counter((a, *each) for a, _, values in instances for each in enumerate(values))
        self.both = Counter(
            (ACTIONS[action].kind, kind)
            for action, legal, _ in instances
            for kind in {ACTIONS[each].kind for each in legal}
        )
        scored = self.score(instances)
        self.kappa = max(KAPPAS, key=lambda kappa: self.log_likelihood(scored, kappa))

    def product(self, action, kinds, values):
        kind = ACTIONS[action].kind
        product = (self.chosen[action] + 1) / (self.size + len(ACTIONS))
        for other in kinds:
            product *= (self.both[kind, other] + 1) / (self.kind_chosen[kind] + 2)
        for column, value in enumerate(values):
            product *= (self.seen[action, column, value] + 1) / (
                self.chosen[action] + self.sizes[column]
            )
        return product

    def score(self, instances):
        scored = []
        for action, legal, values in instances:
            kinds = {ACTIONS[each].kind for each in legal}
            products = [self.product(each, kinds, values) for each in legal]
            scored.append((legal.index(action), products, len(values) + len(kinds)))
        return scored

    def probabilities(self, products, factors, kappa):
        weights = [product ** (1 / (1 + kappa * factors)) for product in products]
        return [weight / sum(weights) for weight in weights]

    def log_likelihood(self, scored, kappa):
        return sum(math.log(self.probabilities(*rest, kappa)[chosen]) for chosen, *rest in scored)


def sizes_of(data):
    return [
        feature_size(n, 7, int(v.max())) for n, v in zip(data.features, data.values.T, strict=True)
    ]


@pytest.mark.parametrize("features", ["fs1", "fs2", "fs2-text,load:cell+0+1"])
def test_the_model_in_the_kernel_is_the_papers_formula(games, features):
    data = playout.load_dataset(games[:2], features)
    model = playout.learn(data).model
    workers = list(instances_of(data.subset(data.instances["type"] == 3)))
    plain = PlainModel(workers, sizes_of(data))
    assert model.by_type["Worker"].kappa == plain.kappa
    assert model.fallback.kappa == PlainModel(list(instances_of(data)), sizes_of(data)).kappa

    ours = []
    for state, orders in games[0].turns():
        for order in orders:
            if state.unit(order.unit).type == "Worker" and len(state.legal_orders(order.unit)) > 1:
                ours.append([*playout.probabilities(model, state, order.unit).values()])
    assert len(ours) > 100
    for found, (_, *rest) in zip(ours, plain.score(workers), strict=False):
        assert found == pytest.approx(plain.probabilities(*rest, plain.kappa), rel=1e-5)


def test_cross_validation_leaves_whole_games_out_and_falls_back_for_unseen_types(games):
    data = playout.load_dataset([games[0], games[1], games[2]])
    game_of = data.instances["game"]
    type_of = data.instances["type"]
    total = 0.0
    assert len(set(game_of[type_of == 4])) == 1  # Lights, which only the fallback can predict
    for game in range(3):
        for type_id in set(type_of[game_of == game]):
            rows = (game_of != game) & (type_of == type_id)
            training = data.subset(rows if rows.any() else game_of != game)
            plain = PlainModel(list(instances_of(training)), sizes_of(data))
            unseen = instances_of(data.subset((game_of == game) & (type_of == type_id)))
            total += plain.log_likelihood(plain.score(unseen), plain.kappa)
    result = playout.learn(data)
    assert result.folds == 3
    assert result.log_likelihood == pytest.approx(total / len(data), rel=1e-5)


def test_selection_keeps_the_feature_that_decides_and_drops_noise(games):
    data = playout.load_dataset(games, "hp,stock,range", player=0)
    workers = data.subset(data.instances["type"] == 3)
    workers.values[:, 0] = np.random.default_rng(0).integers(30, size=len(workers))
    workers.values[:, 1] = workers.instances["action"]
    chosen = playout.learn(workers, select=True).model.by_type["Worker"].likelihoods
    assert "stock" in chosen
    assert "hp" not in chosen


def test_instances_are_legal_orders_to_units_with_a_choice():
    class Clumsy:
        def decide(self, state, player):
            return [Order.wait(0, 3), Order.move(1, 0), Order.wait(2, 77)]

    units = ("Worker", 0, 3, 3), ("Worker", 0, 0, 0), ("Base", 0, 5, 5), ("Base", 1, 5, 0)
    replay = playout.play(Clumsy(), "passive", board(*units, stocks=(0, 0)), max_cycles=1).replay
    assert list(instances_of(playout.load_dataset(replay, "fs1"))) == [(0, [1, 2, 3, 4, 0], [])]


def test_orders_are_picked_by_bot_or_seat(games):
    def size(**choice):
        return len(playout.load_dataset(games, **choice))

    assert size(bot="random-biased") == size(player=0)
    assert (
        size(bot="worker-rush") + size(bot="Light-Rush")
        == size(player=1)
        == size() - size(player=0)
    )
    with pytest.raises(InputError, match="did you mean 'worker-rush'"):
        size(bot="workerrush")
    for wrong in ({"features": 5}, {"features": ["hp", 5]}, {"bot": 5}):
        with pytest.raises(InputError, match=r"given by .*name"):
            size(**wrong)


@pytest.mark.parametrize(("table", "conflicts"), [(1, 1), (2, 3), (3, 1)])
def test_a_trace_gives_the_same_instances_as_the_replay(tmp_path, table, conflicts):
    game = playout.play(
        "random", "random-biased", "FourBasesWorkers8x8", table=table, conflicts=conflicts
    )
    playout.save_replay(game.replay, tmp_path / "game.zip")
    ours, java = (playout.load_dataset(each, "fs3") for each in (game.replay, tmp_path))
    assert list(instances_of(ours)) == list(instances_of(java))
    with pytest.raises(InputError, match="does not name its bots"):
        playout.load_dataset(tmp_path, bot="random")


def test_a_trace_with_random_conflicts_can_be_learned_from(tmp_path):
    game = playout.play("random", "random", "FourBasesWorkers8x8", seed=5, conflicts=2)
    playout.save_replay(game.replay, tmp_path / "game.json")
    assert len(playout.load_dataset(tmp_path)) == len(playout.load_dataset(game.replay))


def test_the_papers_wording_of_fs2():
    units = ("Worker", 0, 2, 2), ("Barracks", 0, 4, 2), ("Light", 1, 2, 0)
    values = playout.feature_values(board(*units, stocks=(7, 0), walls={(0, 2)}), 0, "fs2-text")
    assert list(values.values()) == [7, 1, 0, 1, 3 + 2, 0, 2, 10 + 4]


@pytest.mark.slow
def test_bearings_follow_the_arctangent():
    for dx in range(-60, 61, 3):
        for dy in range(-60, 61, 4):
            if dx or dy:
                state = board(("Base", 0, 64, 64), ("Base", 1, 64 + dx, 64 + dy), size=(128, 128))
                angle = (math.atan2(dx, dy) + math.pi / 8) % math.tau
                assert playout.feature_values(state, 0)["enemy-bearing"] == angle // (math.pi / 4)


def test_a_value_that_training_never_saw_says_nothing(games):
    model = playout.learn(playout.load_dataset(games, "stock"), folds=1).model
    states = (board(("Worker", 0, 1, 1), ("Base", 1, 5, 5), stocks=(n, 0)) for n in (200, 10**9))
    first, second = (playout.probabilities(model, state, 0) for state in states)
    assert first == second


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        ("fs4", "unknown feature"),
        ("cell+4+0", "from -3 to 3"),
        ("lod", "'load'"),
        ("fs2:hp", "pair"),
    ],
)
def test_a_bad_feature_is_named(features, cause):
    with pytest.raises(InputError, match=cause):
        feature_names(features)


def test_a_model_too_large_for_its_folds_is_refused():
    rich = board(("Worker", 0, 0, 0), ("Worker", 1, 5, 5), stocks=(255, 255))
    games = [playout.play("random", "random", rich, seed, max_cycles=50) for seed in range(20)]
    with pytest.raises(InputError, match="parameters times folds"):
        playout.learn(playout.load_dataset(games, "stock:hp"), folds=20)


def test_a_model_refuses_a_table_that_it_does_not_fit(model):
    state = next(each for each in map(random_state, range(9)) if len(each.table.types) > 7)
    for bot in (
        playout.make_bot("policy", model=model),
        playout.make_bot("naive-mcts", tree=model),
    ):
        with pytest.raises(InputError, match="does not fit this unit table"):
            bot.decide(state, 0)

import math
import random
from dataclasses import replace

import numpy as np
import pytest

import playout
from playout import InputError, NeuralModel, Order, State
from playout.microrts.engine.actions import DIRECTIONS
from playout.microrts.models import network_fitting
from playout.microrts.models.outcomes import sample_outcomes
from playout.microrts.search.inspection import network_evaluation
from tests.support import random_state

pytestmark = pytest.mark.bounds


def random_model(table, seed=0):
    rng = np.random.default_rng(seed)
    blank = (network_fitting.new_network(table, is_value, rng) for is_value in (False, True))
    return NeuralModel(
        *(replace(each, heads=rng.normal(0, 1, each.heads.shape).astype("f")) for each in blank)
    )


def moved(state, turn, swaps_seats, margin=0):
    """The state under one of the square's eight symmetries, and the same for its orders."""
    flips_x = turn & 1
    flips_y = turn & 2
    transposes = turn & 4

    def cell(x, y):
        x, y = state.width - 1 - x if flips_x else x, state.height - 1 - y if flips_y else y
        return (y, x) if transposes else (x, y)

    def order(given):
        if given.target:
            return given._replace(target=cell(*given.target))
        if given.direction is None:
            return given
        step = np.subtract(cell(*DIRECTIONS[given.direction]), cell(0, 0))
        return given._replace(direction=DIRECTIONS.index(tuple(step)))

    def unit(given):
        player = 1 - given.player if swaps_seats and given.player >= 0 else given.player
        return given._replace(player=player, **dict(zip("xy", cell(given.x, given.y), strict=True)))

    walls = state.setting.walls()[:: -1 if flips_y else 1, :: -1 if flips_x else 1]
    walls = np.pad(walls.T if transposes else walls, (0, margin), constant_values=True)
    old = state.position()
    new = replace(
        old,
        width=walls.shape[1],
        height=walls.shape[0],
        terrain="".join(map(str, walls.ravel().astype(int))),
        stocks=old.stocks[:: -1 if swaps_seats else 1],
        units=tuple(map(unit, old.units)),
        running=tuple(each._replace(order=order(each.order)) for each in old.running),
    )
    return State(new, state.table), order


@pytest.mark.parametrize("seed", range(16))
def test_both_networks_are_the_same_under_rotation_reflection_seat_and_map_size(seed):
    start = random_state(seed, density=0.3)
    state = playout.play("random", "random-biased", start, max_cycles=5 + seed).state
    model = random_model(state.table)
    swaps = seed >= 8
    other, order = moved(state, seed % 8, swaps, margin=random.Random(seed).choice([0, 40]))
    for unit in state.units(0) + state.units(1):
        ours = {order(key): each for key, each in playout.probabilities(model, state, unit).items()}
        assert ours == pytest.approx(playout.probabilities(model, other, unit.id), rel=1e-4)
    value = network_evaluation(model, state, 0)
    assert 0 < abs(value) < 1
    assert value == pytest.approx(network_evaluation(model, other, int(swaps)), abs=1e-5)
    assert value == -network_evaluation(model, state, 1)


@pytest.mark.slow
def test_the_kernels_compute_what_jax_trains(games):
    game = games[1]
    model = random_model(games[1].table)
    total = 0
    for state, orders in game.turns():
        for each in orders:
            chances = playout.probabilities(model, state, each.unit)
            total += math.log(chances[Order.wait(each.unit) if each.cycles else each])
    data = playout.load_dataset(game, "neural")
    assert network_fitting.log_likelihood(model.policy, data) == pytest.approx(total, rel=1e-4)

    outcomes = sample_outcomes([game], 9, 0.999, np.random.default_rng(0))
    cycles = np.unique(np.random.default_rng(0).integers(0, game.cycles, 9)).tolist()
    values = [network_evaluation(model, state, 0) for state in game.states(cycles)]
    block = network_fitting._blocks(outcomes, np.random.default_rng(0))
    error = network_fitting._value_loss((model.value.embeddings, model.value.heads), *block)
    assert error == pytest.approx([np.mean((values - outcomes.values) ** 2)], rel=1e-4)


def test_a_replays_states_are_those_of_its_turns(games):
    turns = {state.time: state.position() for state, _ in games[0].turns()}
    cycles = list(turns)[::7]
    assert [each.position() for each in games[0].states(cycles)] == [turns[at] for at in cycles]


@pytest.mark.slow
def test_a_network_predicts_a_script_better_than_fs3_and_survives_a_file(tmp_path):
    games = [
        playout.play("policy", "worker-rush", "TwoBasesWorkers8x8", seed) for seed in range(60)
    ]
    counted, neural = (
        playout.learn(playout.load_dataset(games, features, player=1), folds=2)
        for features in ("fs3", "neural")
    )
    assert neural.uniform_log_likelihood < counted.log_likelihood < neural.log_likelihood
    playout.save_model(neural.model, path := tmp_path / "mine.safetensors")
    assert playout.load_model(path).digest == neural.model.digest
    assert playout.play(f"policy:model={path}", "passive", "TwoBasesWorkers8x8").winner == 0
    with pytest.raises(InputError, match="no value network"):
        playout.make_bot(f"naive-mcts:value={path}")
    with pytest.raises(InputError, match="does not fit"):
        playout.play(f"policy:model={path}", "passive", random_state(0))


@pytest.mark.slow
def test_a_value_learns_who_is_winning():
    rng = np.random.default_rng(0)
    pairs = [("worker-rush", "random"), ("random", "worker-rush")] * 30
    replays = [playout.play(*pair, seed=seed).replay for seed, pair in enumerate(pairs)]
    blank = random_model(replays[0].table)
    start = network_fitting.new_network(replays[0].table, True, rng)
    value, _ = network_fitting.fit_value(
        start, sample_outcomes(replays[10:], 20, 1, rng), rng, 0.01, 20
    )
    for game in replays[:10]:
        (state,) = game.states([game.cycles * 3 // 4])
        assert network_evaluation(NeuralModel(blank.policy, value), state, game.winner) > 0


def test_a_damaged_network_is_refused():
    policy = random_model(playout.load_table()).policy
    for change in ({"heads": policy.heads[1:]}, {"embeddings": policy.embeddings * np.nan}):
        with pytest.raises(InputError, match="the network"):
            replace(policy, **change)


def test_a_models_networks_must_fit_the_same_tables():
    model = playout.load_model("self-taught")
    with pytest.raises(InputError, match="different unit tables"):
        NeuralModel(model.policy, replace(model.value, longest_range=9))


def test_learning_takes_a_dataset_and_not_a_path():
    with pytest.raises(InputError, match="load_dataset"):
        playout.learn("runs/cup")

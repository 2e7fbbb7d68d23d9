import copy
import errno
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import playout
from playout import InputError, Kind, Order
from playout.envs import MicroRTSEnv, MicroRTSVectorEnv
from playout.microrts.engine.actions import DIRECTIONS, Action
from tests.microrts.arena.rogues import Wanderer
from tests.support import board, random_state

pytestmark = pytest.mark.bounds


def order_for(state, unit, action):
    kind, dx, dy, product = action
    if kind == Kind.WAIT:
        return Order.wait(unit)
    if kind == Kind.ATTACK:
        return Order.attack(unit, unit.x + dx, unit.y + dy)
    name = state.table.names[product] if kind == Kind.PRODUCE else None
    return Order(unit.id, Kind(kind), DIRECTIONS.index((dx, dy)), name)


def plain_observation(env, state, player, max_cycles):
    """Channel by channel, from the public view of a state."""
    planes = {name: np.zeros((state.height, state.width), int) for name in env.channels}
    running = {each.order.unit: each for each in state.running_orders()}
    units = {(unit.x, unit.y): unit for unit in state.units()}
    for y, x in np.ndindex(state.height, state.width):
        unit = units.get((x, y))
        order, issued, due = running.get(unit and unit.id, (Order.wait(0), 0, None))
        flags = [
            f"{name} {amount if amount < 4 else '4+'}"
            for name, amount in zip(("hp", "resources"), unit[5:] if unit else (0, 0), strict=True)
        ]
        flags.append({player: "own", 1 - player: "enemy"}.get(unit and unit.player, "no owner"))
        flags.append(f"type {unit.type}" if unit else "no unit")
        flags.append(order.kind.name.lower() if order.kind else "no order")
        flags.append("wall" if state.is_wall(x, y) else "ground")
        flags += ["free"] * bool(unit and unit.player >= 0 and not due)
        for name in flags:
            planes[name][y, x] = 255
        planes["health"][y, x] = 255 * unit.hp // state.table[unit.type].hp if unit else 0
        planes["progress"][y, x] = 255 * (state.time - issued) // (due - issued) if due else 0
        if order.kind in (Kind.MOVE, Kind.PRODUCE):
            dx, dy = DIRECTIONS[order.direction]
            planes["reserved"][y + dy, x + dx] = 255
    planes["own stock"] += 4 * min(state.stocks[player], 63)
    planes["enemy stock"] += 4 * min(state.stocks[1 - player], 63)
    planes["clock"] += 255 * state.time // max_cycles
    if state.viewer is not None:
        planes["seen"] += 255 * state.visible_cells(player)
        planes["seen by enemy"] += 255 * state.visible_cells(1 - player)
    return np.stack(list(planes.values()), axis=-1)


@pytest.mark.parametrize("seed", range(8))
def test_observations_masks_and_steps_agree_with_the_engine(seed):
    start, seat, fog = random_state(seed, density=0.2), seed % 2, seed % 4 > 1
    env = MicroRTSEnv(map=start, opponent="passive", seat=seat, fog=fog, max_cycles=60)
    (observation, info), is_over = env.reset(seed=seed), False
    env.action_space.seed(seed)
    while not is_over:
        state = env.game_state()
        shown = state.seen_by(seat) if fog else state
        assert np.array_equal(observation, plain_observation(env, shown, seat, 60))
        allowed = np.eye(1, len(env.actions), dtype=bool).repeat(len(info["action_mask"]), axis=0)
        actions, orders = env.action_space.sample(info["action_mask"]), []
        for unit in state.free_units(seat):
            cell = unit.y * state.width + unit.x
            allowed[cell] = [shown.fits(order_for(state, unit, each)) for each in env.actions]
            orders += [order_for(state, unit, env.actions[actions[cell]])] * bool(actions[cell])
        assert np.array_equal(info["action_mask"], allowed)
        kept = shown.clone()  # each order must still fit after those before it
        orders = [order for order in orders if kept.fits(order) and not kept.issue(seat, [order])]
        for player in (0, 1):
            waits = map(Order.wait, state.free_units(player))
            state.issue(player, orders if player == seat else waits)
        state.step()
        observation, _, terminated, truncated, info = env.step(actions)
        assert env.game_state().position() == state.position()
        is_over = terminated or truncated


@pytest.mark.parametrize(
    "opponent", ["light-rush", "random-biased", "naive-mcts:playouts=5", Wanderer()]
)
@pytest.mark.parametrize("fog", [False, True])
def test_an_opponent_plays_as_it_does_in_a_game(opponent, fog):
    class Idle:
        def decide(self, state, player):
            return []

    env = MicroRTSEnv(opponent=opponent, seat=1, fog=fog, max_cycles=150, table=3)
    env.reset(seed=1)
    while not any(env.step(np.zeros(64, int))[2:4]):
        pass
    seed = int(np.random.default_rng(1).integers(2**63 - 1))
    game = playout.play(opponent, Idle(), "basesWorkers8x8", seed, fog=fog, max_cycles=150, table=3)
    assert env.game_state().position() == game.state.position()


def act(env, *cells):
    actions = np.zeros(env.action_space.shape, int)
    for row, (cell, *action) in enumerate(cells):
        actions[row, cell] = env.actions.index(Action(*action))
    return env.step(actions)


def test_a_contested_cell_goes_to_neither_seat():
    env = MicroRTSVectorEnv(2, opponent="self", map=board(("Light", 0, 0, 0), ("Light", 1, 2, 0)))
    env.reset()
    act(env, (0, Kind.MOVE, 1, 0), (2, Kind.MOVE, -1, 0))
    assert [each.order.kind for each in env.game_state().running_orders()] == [Kind.WAIT] * 2


@pytest.mark.parametrize(("second", "rewards"), [(Kind.WAIT, [1, -1]), (Kind.ATTACK, [0, 0])])
def test_winning_is_rewarded_and_killing_each_other_is_a_draw(second, rewards):
    env = MicroRTSVectorEnv(2, opponent="self", map=board(("Worker", 0, 0, 0), ("Worker", 1, 1, 0)))
    env.reset()
    steps = [act(env, (0, Kind.ATTACK, 1, 0), (1, second, -bool(second), 0)) for _ in range(5)]
    assert [each[1].tolist() for each in steps] == [[0, 0]] * 4 + [rewards]
    assert steps[0][4]["raw_rewards"][0].tolist() == [0, 0, 0, 0, 1, 0]
    assert (steps[-1][2].all(), steps[-1][3].any()) == (True, False)


@pytest.mark.parametrize("fog", [False, True])
def test_mirrored_players_with_the_same_actions_see_the_same(fog):
    maps = ["generated9x7-1", "generated12x12-2"]
    env = MicroRTSVectorEnv(2, opponent="self", map=maps, mirror=True, fog=fog, max_cycles=90)
    observations, info = env.reset(seed=0)
    sizes = set()
    for _ in range(600):
        assert np.array_equal(*observations)
        assert np.array_equal(*info["action_mask"])
        sizes.add(int(np.sum(observations[0, 8, :, env.channels.index("wall")] == 255) == 12))
        actions = env.single_action_space.sample(info["action_mask"][0])
        observations, *_, info = env.step([actions, actions])
    assert (observations.shape[:3], sizes) == ((2, 12, 12), {0, 1})


def test_piles_have_no_owner_from_seat_1():
    env = MicroRTSEnv(seat=1)
    cell = dict(zip(env.channels, env.reset()[0][0, 0], strict=True))
    assert [cell[name] for name in ("type Resource", "no owner", "own", "enemy")] == [
        255,
        255,
        0,
        0,
    ]


def play_on(env, info, steps, seed):
    env.action_space.seed(seed)
    history = []
    for _ in range(steps):
        history.append(env.step(env.action_space.sample(info["action_mask"])))
        info = history[-1][-1]
    return history


OPTIONS = {"map": ["basesWorkers8x8", "generated10x6-1"], "seat": "random", "max_cycles": 70}


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_gives_what_gymnasium_makes_of_single_environments(mode):
    ours = gymnasium.make_vec("playout/MicroRTS-v0", 3, autoreset_mode=mode, **OPTIONS)
    theirs = gymnasium.make_vec(
        "playout/MicroRTS-v0", 3, "sync", {"autoreset_mode": mode}, **OPTIONS
    )
    info, ends = ours.reset(seed=5)[1], 0
    assert data_equivalence(info, theirs.reset(seed=5)[1])
    for _ in range(220):
        actions = ours.action_space.sample(info["action_mask"])
        (*arrays, info), (*their_arrays, their_info) = ours.step(actions), theirs.step(actions)
        assert data_equivalence(arrays, their_arrays)
        for key in {"action_mask", "final_obs", "_final_obs"} & {*info, *their_info}:
            assert data_equivalence(info[key], their_info[key])
        ends += arrays[3].sum()
    assert ends == 9


@pytest.mark.parametrize("fog", [False, True])
def test_a_restored_or_copied_environment_has_the_same_future(fog):
    opponents = ["self", "self", "worker-rush", "random", "naive-mcts:playouts=4", "light-rush"]
    options = OPTIONS | {"opponent": opponents, "fog": fog, "table": 3, "max_cycles": 330}
    env = MicroRTSVectorEnv(6, **options)
    info = play_on(env, env.reset(seed=0)[1], 163, 0)[-1][-1]
    saved, twins = env.save_state(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    future = play_on(env, info, 200, 1)
    for other in (env, env, MicroRTSVectorEnv(6, **options)):
        assert data_equivalence(play_on(other, other.restore_state(saved)[1], 200, 1), future)
    for twin in twins:
        assert data_equivalence(play_on(twin, info, 200, 1), future)
    with pytest.raises(InputError, match="not from an environment like this"):
        MicroRTSVectorEnv(6).restore_state(saved)


def test_reset_takes_a_state_a_seat_and_a_mask():
    middle = playout.play("random", "random", "OneBaseWorker8x8", max_cycles=77).state
    env = MicroRTSVectorEnv(2, autoreset_mode="disabled", max_cycles=2)
    env.reset()
    env.step(np.zeros((2, 64), int))
    env.reset(options={"map": middle, "seat": 1, "reset_mask": np.array([False, True])})
    assert (env.game_state(1).position(), env.seats.tolist()) == (middle.position(), [0, 1])
    assert env.step(np.zeros((2, 8, 8), np.uint8))[3].tolist() == [True, False]
    with pytest.raises(InputError, match="environment 0 has ended"):
        env.step(np.zeros((2, 64), int))
    with pytest.raises(InputError, match="size of one of the maps"):
        env.reset(options={"map": "basesWorkers16x16"})


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        (np.zeros((2, 63), int), r"shape \(2, 64\), not \(2, 63\)"),
        (np.zeros((64, 2), int), r"shape \(2, 64\), not \(64, 2\)"),
        ([[0], [0, 1]], r"shape \(2, 64\)"),
        (np.zeros((2, 64)), "whole numbers, not float64"),
        (np.full((2, 64), 69), "cell 10: the action must be from 0 to 68, not 69"),
    ],
)
def test_wrong_actions_are_named_and_change_nothing(actions, cause):
    env = MicroRTSVectorEnv(2)
    env.reset()
    with pytest.raises(InputError, match=cause):
        env.step(actions)
    assert env.game_state().position() == playout.load_state("basesWorkers8x8").position()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"opponent": "self"}, "number 2 is alone"),
        ({"opponent": ["random"]}, "as many opponents"),
        ({"opponent": "lightrush"}, "light-rush"),
        ({"opponent": "Self"}, "number 2 is alone"),
        ({"seat": 2}, "from 0 to 1"),
        ({"seat": np.array([0, 1, 0])}, "the seat must be a whole number"),
        ({"opponent": "slef"}, "did you mean 'self'"),
        ({"seat": "randm"}, "'random'"),
        ({"reward_weights": [10**400] * 6}, "a reward weight for each"),
        ({"reward_weights": [1]}, "a reward weight for each"),
        ({"render_mode": "human"}, "rgb_array"),
        ({"map": []}, "a map"),
    ],
)
def test_wrong_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        MicroRTSVectorEnv(3, **options)


def test_an_opponent_hears_of_each_end_and_a_closed_environment_does_not_step():
    class Listener(Wanderer):
        def game_over(self, winner):
            ends.append(winner)

    ends, env = [], MicroRTSEnv(opponent=Listener())
    env.reset()
    env.reset()
    env.restore_state(env.save_state())
    env.step(np.zeros(64, int))
    env.close()
    assert ends == [None] * 3
    with pytest.raises(InputError, match="reset"):
        env.step(np.zeros(64, int))


def test_a_seat_in_capitals_is_taken_and_a_missing_environment_is_named():
    env = MicroRTSVectorEnv(2, seat="Random")
    with pytest.raises(InputError, match="the environment must be from -2 to 1, not 2"):
        env.game_state(2)


def test_too_many_environments_for_the_memory_are_named(monkeypatch):
    def refuse(size):
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    monkeypatch.setattr("playout.envs.batch.reserve", refuse)
    with pytest.raises(InputError, match="2 environments: Cannot allocate"):
        MicroRTSVectorEnv(2)

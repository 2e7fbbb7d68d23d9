import hashlib
from dataclasses import replace

import numpy as np
import pytest

import playout
from playout import InputError, MismatchError, duel
from playout.moba import batch, data
from playout.moba.simulator import HERO, UNSEEN_HEROES, initial_policy


def games_with(**fields):
    """One game, with each field's value for the two sides."""
    games = batch.new_games(1, (HERO, HERO))
    sides = batch.records(games)["sides"][0]
    for name, values in fields.items():
        sides[name] = values
    return games, sides


def step(games, *actions, times=1):
    for _ in range(times):
        result = batch.step(games, np.array([actions]), np.zeros((1, 2), np.uint64))
    return result


@pytest.mark.bounds
def test_the_game_is_the_same_from_either_side_and_keeps_its_bounds():
    rng, count = np.random.default_rng(0), 24
    games, mirrored = (
        batch.new_games(count, heroes) for heroes in [(HERO, "mystic"), ("mystic", HERO)]
    )
    is_scripted = rng.random((count, 2)) < 0.7
    for _ in range(data.MAX_STEPS):
        actions = np.where(is_scripted, data.SCRIPTED, rng.integers(data.ACTIONS, size=(count, 2)))
        luck, masks = rng.bit_generator.random_raw((count, 2)), batch.masks(games)
        batch.step(mirrored, actions[:, ::-1].copy(), luck[:, ::-1].copy())
        rewards, ended, _ = batch.step(games, actions, luck)
        assert (masks[np.arange(count), actions[:, 0] % data.ACTIONS] | ended).all()
        assert (batch.records(games)["sides"] == batch.records(mirrored)["sides"][:, ::-1]).all()
        features = batch.observe(games)
        assert (features == batch.observe(mirrored, 1)).all()
        assert np.abs(features).max() < 5
        assert np.abs(rewards).max() < 10
    assert (features.shape[1], masks.shape[1]) == (41, 22)
    assert ended.mean() > 0.7


def test_version_1_has_not_changed():
    """If this fails, raise the game's version: recorded games would no longer replay."""
    played = [duel(games=2, heroes=(HERO, hero)) for hero in data.HERO_NAMES]
    digest = hashlib.sha256(b"".join(each.ends.tobytes() for each in played)).hexdigest()[:16]
    assert (data.VERSION, digest) == (1, "eca2e72c78fce9fd")


def test_the_crystal_is_safe_until_the_tower_falls():
    games, sides = games_with(x=[17, -30], structures=[[2400, 3000], [1, 3000]])
    step(games, data.ATTACK_STRUCTURE, data.STAND)
    assert sides["structures"][1].tolist() == [0, 3000]
    step(games, data.ATTACK_STRUCTURE, data.STAND, times=6)
    assert sides["structures"][1, data.CRYSTAL] < 3000


@pytest.mark.parametrize(("dodge", "is_hit"), [(data.STAND, True), (data.FIRST_MOVE + 2, False)])
def test_a_stun_can_be_dodged_and_cleansed(dodge, is_hit):
    games, sides = games_with(x=[-4, -4])
    step(games, data.FIRST_STUN, dodge)
    step(games, data.STAND, dodge, times=2)
    assert (sides["stunned"][1] > 0, sides["health"][1] < 1) == (is_hit, is_hit)
    assert not batch.masks(games)[0, data.FIRST_STUN]
    assert batch.masks(games, 1)[0, data.FIRST_MOVE] != is_hit
    step(games, data.STAND, data.CAST_CLEANSE)
    assert batch.masks(games, 1)[0, data.FIRST_MOVE]


def test_a_kill_pays_and_the_dead_come_back():
    games, sides = games_with(x=[-2, -2], health=[1, 0.01])
    rewards, _, certain = step(games, data.ATTACK_HERO, data.STAND)
    assert (rewards[0] > 1, certain[0], sides["level"].tolist()) == (True, False, [2, 1])
    assert sides["gold"][0] - sides["gold"][1] == pytest.approx(data.HERO_GOLD)
    rewards = [step(games, data.STAND, data.STAND)[0][0] for _ in range(data.RESPAWN_STEPS + 10)]
    assert (sides["health"][1], sides["x"][1]) == (1, -data.LANE_END)
    assert np.abs(rewards).max() < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("hero", data.HERO_NAMES)
def test_the_first_policy_and_every_constant_action_lose(hero):
    assert (duel(initial_policy, games=40, heroes=(HERO, hero)).scores == 1).mean() < 0.05
    games, rng = batch.new_games(20 * data.ACTIONS, (HERO, hero)), np.random.default_rng(0)
    constant = np.arange(len(games)) % data.ACTIONS
    for _ in range(data.MAX_STEPS):
        actions = np.stack([constant, np.full(len(games), data.SCRIPTED)], axis=1)
        batch.step(games, actions, rng.bit_generator.random_raw(actions.shape))
    assert (batch.scores(games) == 1).reshape(20, -1).mean(axis=0).max() < 0.05


@pytest.mark.parametrize("hero", UNSEEN_HEROES)
def test_the_training_opponent_beats_the_other_heroes(hero):
    assert duel(games=30, heroes=(HERO, hero)).scores.mean() > 0.9


def test_a_replay_round_trips_and_a_changed_one_is_caught(tmp_path):
    played = duel(initial_policy, games=3, heroes=(HERO, "sniper"), seed=4)
    *_, replay = played.replays()
    playout.save_replay(replay, tmp_path / "a.moba")
    loaded = playout.load_replay(tmp_path / "a.moba")
    assert (loaded.heroes, loaded.players) == ((HERO, "sniper"), ("initial_policy", "scripted"))
    assert (loaded.states()[-1] == played.ends[-1]).all()
    with pytest.raises(MismatchError):
        replace(loaded, seed=1).verify()
    with pytest.raises(InputError, match=r"saved as \.moba"):
        playout.save_replay(replay, tmp_path / "a.replay")


def test_a_duel_takes_names_in_any_case():
    played = duel("Scripted", games=1, heroes=("Ranger", "MYSTIC"))
    assert (played.heroes, played.players) == (("ranger", "mystic"), ("scripted", "scripted"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"first": "script"}, "did you mean 'scripted'"),
        ({"heroes": ("ranger",)}, "heroes must be two names"),
        ({"heroes": "ranger"}, "heroes must be two names"),
        ({"names": ("a", 2)}, "names must be two names"),
    ],
)
def test_a_bad_duel_is_named(options, cause):
    with pytest.raises(InputError, match=cause):
        duel(**options)

"""A run's folder: what it may replace, and when it may be continued.

The runs in `stored` were made by version 0.1.0, and stopped after a round. Never make them anew.
"""

import importlib
import shutil
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import playout
from playout import InputError, train
from playout.learning.checkpoints import load_checkpoint
from tests.tasks import TINY, Corridor, random_mdp

STORED = Path(__file__).with_name("stored")
ONE_ROUND = TINY | {"rounds": 1}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "task", "options"),
    [
        ("corridor", Corridor(), {"width": 4}),
        ("finite", random_mdp(0), {}),
        ("cartpole", "gym:CartPole-v1", {"width": 4}),
        ("moba", "moba", {"width": 4, "episodes": 2}),
    ],
)
def test_a_run_of_the_first_release_goes_on(tmp_path, name, task, options):
    shutil.copytree(STORED / name, tmp_path, dirs_exist_ok=True)
    old = load_checkpoint(tmp_path / "rounds" / "0001.safetensors").about
    assert old["settings"]["playout"] == "0.1.0"
    metrics = train(task, tmp_path, **TINY | options).metrics
    assert metrics[:2] == old["metrics"]
    assert metrics[2]["steps"] > metrics[1]["steps"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["metrics.csv", "curves.png", "notes.txt", "rounds/0001.safetensors"]
)
def test_a_strangers_folder_needs_force(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("round,loss\n1,2\n")
    before = contents(tmp_path)
    for task, options in [(random_mdp(0), ONE_ROUND), ("rts", {})]:
        with pytest.raises(InputError, match="--force"):
            train(task, tmp_path, **options)
    assert contents(tmp_path) == before
    assert train(random_mdp(0), tmp_path, force=True, **ONE_ROUND).round == 1


@pytest.mark.slow
def test_a_run_keeps_what_its_owner_adds_or_starts_from(tmp_path):
    train(random_mdp(0), tmp_path, **ONE_ROUND)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="one of the inputs"):
        train(random_mdp(0), tmp_path, initial_policy=tmp_path, **TINY)
    train(random_mdp(0), tmp_path, **TINY)
    (tmp_path / "metrics.csv").write_text("my own table")
    with pytest.raises(InputError, match=r"metrics\.csv"):
        train(random_mdp(0), tmp_path, **TINY)
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert (tmp_path / "metrics.csv").read_text() == "my own table"


GAME = '''
from pathlib import Path

import numpy as np

import prices

LAST = 12
UNUSED = 1


class Game:
    """Only late steps and rare draws show most of its numbers."""

    action_count = 2
    observation_count = 20

    def __init__(self):
        self.jackpot = 100
        self.calls = 0
        self.seen = {}

    def reset(self, count, rng):
        return np.zeros(count, int)

    def step(self, states, actions, rng):
        self.calls += 1
        self.seen[len(states)] = True
        is_rare = rng.random(len(states)) < 1e-12
        rewards = actions + is_rare * (self.jackpot + prices.bonus() + 7)
        if (states == LAST).any():
            rewards = rewards + (states == LAST) * float(Path("prize.txt").read_text())
        return states + 1, rewards, states == LAST

    def observe(self, states):
        return states
'''
FILES = {"game.py": GAME, "prices.py": "RATE = 2\ndef bonus(): return RATE * 5\n", "prize.txt": "3"}


@pytest.fixture
def game(tmp_path, monkeypatch):
    """Makes the user's simulator anew, after a change to one of its files."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def make(old="", new=""):
        for name, text in FILES.items():
            Path(name).write_text(text.replace(old, new))
        importlib.invalidate_caches()
        made = importlib.import_module("game").Game()
        del sys.modules["game"], sys.modules["prices"]
        return made

    return make


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("jackpot = 100", "jackpot = 101", "Game.jackpot has changed"),
        ("+ 7", "+ 8", "Game.step .*has changed"),
        ("LAST = 12", "LAST = 13", "LAST has changed"),
        ("RATE = 2", "RATE = 3", "prices.RATE has changed"),
        ("* 5", "* 6", "prices.bonus .*has changed"),
        ("3", "4", "other behaviour"),
    ],
)
def test_a_changed_simulator_is_noticed(game, old, new, cause):
    train(game(), "run", **ONE_ROUND)
    with pytest.raises(InputError, match=cause):
        train(game(old, new), "run", **TINY)


@pytest.mark.slow
def test_use_comments_and_unused_code_are_no_change(game):
    used = game()
    train(used, "run", **ONE_ROUND)
    train(used, "run", **TINY)
    edited = game("UNUSED = 1", "# A remark.\nUNUSED = 2")
    assert len(train(edited, "run", **TINY | {"rounds": 3}).metrics) == 4


@pytest.mark.slow
def test_a_fingerprint_stands_for_code_and_attributes(game):
    def marked(fingerprint, jackpot):
        made = game()
        vars(made).update(fingerprint=fingerprint, jackpot=jackpot)
        return made

    train(marked("one", 1), "run", **ONE_ROUND)
    train(marked("one", 2), "run", **TINY)
    with pytest.raises(InputError, match="Game one, not Game two"):
        train(marked("two", 1), "run", **TINY)


@pytest.mark.slow
def test_a_changed_environment_or_sampler_is_noticed(tmp_path):
    options = ONE_ROUND | {"value_steps": 200}
    environment = gymnasium.make("CartPole-v1")
    train(environment, tmp_path / "gym", **options)
    environment.reset(seed=1)
    environment.step(0)
    train(environment, tmp_path / "gym", **options)
    environment.unwrapped.x_threshold = 2.3  # which random play never reaches
    with pytest.raises(InputError, match="x_threshold has changed"):
        train(environment, tmp_path / "gym", **options)

    def sampler(rarely):
        return lambda count, rng: np.where(rng.random(count) < 1e-12, rarely, 0)

    train(random_mdp(0), tmp_path / "mdp", sample_states=sampler(1), **options)
    with pytest.raises(InputError, match=r"rarely .*has changed"):
        train(random_mdp(0), tmp_path / "mdp", sample_states=sampler(2), **options)


TUNING = {"maps": ["basesWorkers8x8", "generated6x6-1"], "generations": 4, "plans": 3}


@pytest.mark.slow
def test_a_broken_tuning_goes_on_to_the_same_plans(tmp_path):
    def stop(done, total):
        if done == 2:
            raise KeyboardInterrupt

    whole = playout.tune(tmp_path / "whole.json", **TUNING)
    with pytest.raises(KeyboardInterrupt):
        playout.tune(tmp_path / "broken.json", progress=stop, **TUNING)
    with pytest.raises(InputError, match="seed=0, not 1"):
        playout.tune(tmp_path / "broken.json", seed=1, **TUNING)
    played = []
    again = playout.tune(
        tmp_path / "broken.json", progress=lambda done, total: played.append(done), **TUNING
    )
    assert (again, played) == (whole, [2, 3])
    assert (tmp_path / "broken.json").read_bytes() == (tmp_path / "whole.json").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken.json", "whole.json"]


def test_tuning_replaces_only_plans(tmp_path):
    playout.save_map(playout.load_state("basesWorkers8x8"), tmp_path / "map.json")
    (tmp_path / "bot.py").write_text("print()")
    (tmp_path / "plans.json.checkpoints").mkdir()
    (tmp_path / "plans.json.checkpoints" / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    for name in ("map.json", "bot.py", "plans.json"):
        with pytest.raises(InputError, match="--force"):
            playout.tune(tmp_path / name, tmp_path / "map.json", generations=1)
    assert contents(tmp_path) == before
    playout.tune(tmp_path / "plans.json", tmp_path / "map.json", generations=1, force=True)
    assert before.items() < contents(tmp_path).items()

import inspect
import json
import subprocess
import sys
from typing import get_type_hints

import pytest

import playout
from playout.learning.options import TrainOptions
from playout.microrts.training.self_play_options import SelfPlayOptions
from playout.planning.options import SearchOptions

# All that the general wing may load, beside the command line.
GENERAL_FOLDERS = {"api", "cli", "learning", "planning", "runtime", "simulators"}
GENERAL_REPORTS = {"report", "report.learning", "report.tables"}
PROGRAM = """
import json, sys
import numpy as np
import playout
from playout.cli import app

options = {"rounds": 1, "simulations": 4, "roots": 8, "value_steps": 100, "episodes": 2}
policy = playout.train("gym:CartPole-v1", "one", **options)
simulator = playout.load_simulator("gym:CartPole-v1")
playout.plan(simulator, simulator.reset(1, np.random.default_rng(0)), policy=policy, simulations=4)
flags = [f"--set={key}={value}" for key, value in options.items()]
app(["train", "gym:CartPole-v1", "--out", "two", *flags], standalone_mode=False)
app(["evaluate", "two", "--episodes", "2"], standalone_mode=False)
print(json.dumps([name for name in sys.modules if name.startswith("playout.")]))
"""


@pytest.mark.slow
def test_training_on_a_gymnasium_task_loads_no_game(tmp_path):
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True, cwd=tmp_path)
    loaded = {name.removeprefix("playout.") for name in json.loads(output.splitlines()[-1])}
    assert "learning.training" in loaded
    assert {name for name in loaded if name.split(".")[0] not in GENERAL_FOLDERS} <= GENERAL_REPORTS


@pytest.mark.parametrize(
    ("declared", "checked", "others"),
    [
        ("PlanKeywords", SearchOptions, set()),
        ("TrainKeywords", TrainOptions, {"ms", "peek"}),
        ("SelfPlayKeywords", SelfPlayOptions, {"workers", "scheduler"}),
    ],
)
def test_the_declared_options_are_those_that_are_checked(declared, checked, others):
    keywords = get_type_hints(getattr(playout, declared))
    declared_types, checked_types = (
        {key: each | None for key, each in hints.items() if key not in others}
        for hints in (keywords, get_type_hints(checked))
    )
    assert declared_types == checked_types  # None leaves an option to its default
    described = getattr(playout, declared).__doc__ + playout.TreeKeywords.__doc__
    assert [key for key in keywords if f" {key}: " not in described] == []


@pytest.mark.parametrize("name", ["train", "plan", "evaluate", "tune", "duel", "load_policy"])
def test_every_argument_is_described(name):
    function = getattr(playout, name)
    arguments = inspect.signature(function).parameters
    assert [each for each in arguments if f"{each}: " not in function.__doc__] == []

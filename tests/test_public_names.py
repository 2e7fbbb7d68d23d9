"""The public names are described and typed, as an editor shows them."""

import inspect
import re
import subprocess
import sys
from annotationlib import Format
from enum import Enum
from importlib.util import find_spec
from typing import TypeAliasType, get_type_hints, is_protocol, is_typeddict

import pytest

import playout
import playout.envs
from playout.microrts.bots.registry import BOTS
from playout.runtime import VERSION
from tests.support import ROOT

NEED_PETTINGZOO = {"MicroRTSParallelEnv", "MobaParallelEnv", "petting_zoo_api"}
PUBLIC = {
    name: getattr(package, name)
    for package in (playout, playout.envs)
    for name in package.__all__
    if name not in NEED_PETTINGZOO or find_spec("pettingzoo")
}
CLASSES = [name for name, each in PUBLIC.items() if inspect.isclass(each)]
FUNCTIONS = [name for name, each in PUBLIC.items() if callable(each) and name not in CLASSES]
NEVER_RAISE = {"uniform"}

PROGRAM = """
import playout
from playout import Order, State

class Mine:
    def decide(self, state: State, player: int) -> list[Order]:
        return []

class Derived(playout.Bot):
    def decide(self, state: State, player: int) -> list[Order]:
        return []

version: str = playout.__version__
state = playout.load_state("basesWorkers8x8")
playout.play(Mine(), Derived(), state)
playout.tournament([Mine(), "lsi"], maps=[state, "paper"])
visits: int = playout.make_bot("lsi", playouts=9).search(state, 0).candidates[0].visits
playout.make_bot("informed-mcts:ms=5", tree="uniform").search(state, 0)
playout.make_bot("python", bot="mine.Mine", anything=1).decide(state, 0)
mine: Mine = playout.make_bot(Mine())
playout.load_replay("a.replay", kind=playout.Replay).initial_state()
playout.load_replay("a.moba").verify()

playout.make_bot("lsi", playuots=9)  # wrong
playout.make_bot("script:plan=1", plans=[])  # wrong
playout.make_bot("lsi").serach(state, 0)  # wrong
playout.make_bot("worker-rush").decide(0, 0)  # wrong
playout.load_replay("a.moba").initial_state()  # wrong
playout.play(state, "lsi")  # wrong
playout.save_replay(state, "a.replay")  # wrong
playout.view(playout.load_table())  # wrong
"""


def parameters(function):
    signature = inspect.signature(function, annotation_format=Format.STRING)
    return [name for name in signature.parameters if not name.startswith("_")]


def names_of(kind):
    """What a class's docstring has to describe."""
    if is_typeddict(kind):
        return list(get_type_hints(kind))
    if is_protocol(kind) or issubclass(kind, Enum | Exception):
        return []
    return parameters(kind)


def full_text(kind):
    """A class's docstring, with those of its bases and of the public classes that it refers to."""
    referred = [PUBLIC[name] for name in re.findall(r"`(\w+)`", kind.__doc__) if name in CLASSES]
    return "".join(each.__doc__ or "" for each in (*kind.__mro__, *referred))


def undescribed(names, text):
    entries = re.findall(r"^\s+\**(\w+(?:, \w+)*): \S", text, re.MULTILINE)
    return sorted(set(names) - {name for entry in entries for name in entry.split(", ")})


def test_every_name_has_a_docstring():
    described = [each for each in PUBLIC.values() if not isinstance(each, TypeAliasType)]
    assert [each for each in described if not each.__doc__] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_describes_its_arguments_its_result_and_its_errors(name):
    function = inspect.unwrap(getattr(PUBLIC[name], "py_func", PUBLIC[name]))
    result = inspect.signature(function, annotation_format=Format.STRING).return_annotation
    assert undescribed(parameters(function), function.__doc__) == []
    assert result in ("None", *CLASSES) or "Returns:" in function.__doc__
    assert name in NEVER_RAISE or "Raises:" in function.__doc__


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_describes_its_arguments_or_fields_and_its_methods(name):
    kind = PUBLIC[name]
    assert undescribed(names_of(kind), full_text(kind)) == []
    methods = [
        key
        for key, member in vars(kind).items()
        if not key.startswith("_") and (inspect.isroutine(member) or isinstance(member, property))
    ]
    bare = [key for key in methods if not inspect.getdoc(getattr(kind, key))]
    assert [key for key in bare if not re.search(rf"`{key}[`(]", full_text(kind))] == []


def test_the_declared_options_of_bots_are_those_that_are_checked():
    checked = {option for kind in BOTS.values() for option in kind.schema.__struct_fields__}
    assert set(get_type_hints(playout.BotKeywords)) == checked


def test_the_version_is_exported():
    assert playout.__version__ == VERSION


@pytest.mark.slow
def test_mypy_passes_a_users_right_calls_and_rejects_the_wrong_ones(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    words = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    said = subprocess.run(words, cwd=ROOT, capture_output=True, text=True).stdout
    rejected = {int(line) for line in re.findall(r"program\.py:(\d+): error", said)}
    lines = enumerate(PROGRAM.split("\n"), 1)
    assert rejected == {number for number, line in lines if line.endswith("# wrong")}, said

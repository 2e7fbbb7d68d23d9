"""`evaluate`: measuring policies, which may be given by name."""

import os
import re
from collections.abc import Mapping
from typing import Any, Unpack

from playout.api.simulators import SimulatorSource, load_simulator
from playout.learning.checkpoints import load_checkpoint
from playout.learning.evaluation import Evaluation, evaluate_policies
from playout.learning.policy_files import PolicySource, load_player
from playout.planning.options import PlanKeywords
from playout.runtime.errors import InputError
from playout.runtime.files import exists
from playout.simulators.validation import ValidatedSimulator


def evaluate(
    policy: PolicySource | None,
    simulator: SimulatorSource | None = None,
    episodes: int = 100,
    *,
    compare: PolicySource | Mapping[str, PolicySource | None] | None = None,
    gamma: float | None = None,
    seed: int = 0,
    **search: Unpack[PlanKeywords],
) -> Evaluation:
    """Play episodes with a policy, and with others on the same first states and random numbers.

    Args:
        policy: A trained policy or its folder or file, a function from n observations to [n]
            actions, "package.module:function", or "random".
        simulator: Anything that `load_simulator` takes; by default the game that a saved policy
            was trained on, unless that is your own code. An environment is left as it was.
        episodes: How many each policy plays, from 2 to a million.
        compare: Another policy, which gets the name "other", or a dict of them by name.
        gamma: For the discounted returns; by default that of the training, or the simulator's.
        seed: The same seed gives the same episodes, unless `ms` is given.
        **search: With any option of `PlanKeywords`, such as `simulations=200`, the policy plays by
            guiding a search. Those in `compare` still play alone.

    Returns:
        Every episode's results, and their means with 95% intervals.

    Raises:
        InputError: A file or name cannot be loaded, or a number is out of range.
        SimulatorError: The simulator or a policy broke its contract.
    """
    player = load_player(policy)  # first, so that a missing file is named before a missing game
    about: dict[str, Any] = {}
    if isinstance(policy, str | os.PathLike) and exists(policy):
        about = load_checkpoint(policy).about
    loaded = load_simulator(_named_game(about) if simulator is None else simulator)
    if not isinstance(compare, Mapping):
        compare = {} if compare is None else {"other": compare}
    others = {name: load_player(each) for name, each in compare.items()}
    return evaluate_policies(
        ValidatedSimulator(loaded),
        player,
        others,
        episodes=episodes,
        gamma=gamma,
        seed=seed,
        search_options={key: value for key, value in search.items() if value is not None},
    )


def _named_game(about: dict[str, Any]) -> str:
    """A file may name its game, but never a module to import: loading one runs no code."""
    game = about.get("game")
    if not isinstance(game, str):
        raise InputError("say which game to play: this policy does not name one")
    if not re.fullmatch(r"(?i)moba(:\w+)?|gym:[\w/.-]+|.*\.npz", game):
        raise InputError(f"it was trained on your own code, so name that again: --game {game}")
    return game

"""The options of the built-in bots, as `make_bot` declares them. `options.py` checks them."""

from collections.abc import Callable
from typing import Literal, TypedDict

from playout.microrts.formats.models import ModelLike
from playout.runtime.files import PathLike


class BotKeywords(TypedDict, total=False):
    """The options of `make_bot`. Each bot takes some, and `playout list bots` shows its defaults.

    Attributes:
        playouts, ms: The budget of a search's or the champion's decision. For `java` and `socket`,
            `ms` is the budget that the bot is told.
        model: The model of `policy` or `self-taught`.
        sampler: With "java", units draw once, in unit order. With "paper", they draw in random
            order among the actions that fit.
        rollout: A search's playout policy: a model, "uniform", "random-biased" or a `script` spec.
        horizon: The cycles of a playout.
        discount: For each 10 cycles from the root.
        evaluation: "true" counts a damaged unit by its hit points.
        value, value_share: A model whose value network judges the end of a playout, and its share
            beside the evaluation.
        tree: The prior of the units' bandits in MCTS: a model, "uniform" or "random-biased".
        temperature, uniform: The prior is raised to 1 / `temperature`, and then the share `uniform`
            of it is spread evenly.
        filter: The share of each unit's actions, at random, whose prior is 0.
        bandit: "greedy", "puct", or an `@njit` function of (arms, weights, rng).
        exploration: The weight of the prior in "puct".
        epsilon0: The chance of exploring a node that has children.
        epsilon_local: The prior's share in a unit's draw.
        epsilon_global: The chance of a random child when exploiting.
        depth: The tree's, in which each player's decision counts 1.
        greedy: With "java", a unit tries every action first. With "paper", an untried action has
            the mean 0.
        split: The share of LSI's budget for its first stage.
        plans: The portfolio of `champion` or `script`: a bundled name or a file.
        plan: The one that `script` plays, by its name or its place from 1.
        variants: How many changed copies of its plan the champion races.
        tactics: Whether the champion corrects its script in fights.
        bot: A Java bot's name or class.
        jar, engine: The jars or folders of that class, and of the microRTS that it needs.
        folder: What its `preGameAnalysis` is given.
        continuing: Whether an `InterruptibleAI` is wrapped in `ContinuingAI`.
        pregame_ms: The budget that a `java` or `socket` bot is told for `preGameAnalysis`.
        host, port: Where a socket bot listens.
        listen: Whether the game listens there instead, and the bot connects.
        format: That of the socket's messages.
        timeout: The seconds that a socket bot may be silent.
    """

    playouts: int | None
    ms: float | None
    model: ModelLike
    sampler: Literal["java", "paper"]
    rollout: ModelLike
    horizon: int
    discount: float
    evaluation: Literal["java", "true"]
    value: ModelLike | None
    value_share: float
    tree: ModelLike
    temperature: float
    uniform: float
    filter: float
    bandit: str | Callable[..., None]
    exploration: float
    epsilon0: float
    epsilon_local: float
    epsilon_global: float
    depth: int
    greedy: Literal["java", "paper"]
    split: float
    plans: PathLike
    plan: str | int
    variants: int
    tactics: bool
    bot: str
    jar: PathLike | None
    engine: PathLike | None
    folder: PathLike | None
    continuing: bool | None
    pregame_ms: int | None
    host: str
    port: int
    listen: bool
    format: Literal["json", "xml"]
    timeout: float

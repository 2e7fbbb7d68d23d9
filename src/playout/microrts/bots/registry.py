"""Bots from specs: `name` or `name:key=value,key=value`."""

import copy
import dataclasses
import inspect
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal, Unpack, overload

import numba
from msgspec.structs import replace
from numba.extending import is_jitted

from playout.microrts.bots import options
from playout.microrts.bots.champion import Champion
from playout.microrts.bots.compiled import CompiledBot
from playout.microrts.bots.external.java import JavaBot
from playout.microrts.bots.external.remote import SocketBot
from playout.microrts.bots.keywords import BotKeywords
from playout.microrts.bots.protocol import AnyBot, Bot, Decider, start_game
from playout.microrts.bots.searching import Lsi, NaiveMcts, SearchBot
from playout.microrts.bots.specs import split_options
from playout.microrts.formats.models import BUNDLED_MODELS, load_model
from playout.microrts.models.unit_network import value_of
from playout.microrts.policies import stochastic
from playout.microrts.policies.controller import PASSIVE, RUSHING, SCRIPTED, STOCHASTIC
from playout.microrts.policies.program import Program
from playout.microrts.policies.script.portfolio import load_plan, load_portfolio
from playout.microrts.search.bandits import BANDITS
from playout.runtime.errors import InputError, blame, choose_name, find_name, unknown_name
from playout.runtime.files import locate
from playout.runtime.imports import import_factory, import_name
from playout.runtime.options import read_options
from playout.runtime.rng import check_seed

type BotLike = str | Decider
type Factory = Callable[[], Bot]

PAPER_OPPONENTS = (
    "random",
    "random-biased",
    "worker-rush",
    "light-rush",
    "heavy-rush",
    "ranged-rush",
    "lsi",
    "naive-mcts",
)
_OUTSIDERS = ("python", "java", "socket")
_PLAIN_WEIGHTS = ("random", "uniform", "random-biased")


def _stochastic(source: Any, sampler: str = "java", also: Sequence[str] = ()) -> Program:
    """The policy that a model, or the name of plain weights, stands for.

    `also` has the other names that the caller takes, of which `source` may be a misspelling.
    """
    name = source.lower() if isinstance(source, str) else None
    weights = stochastic.BIASED
    model = None
    java_sampler = stochastic.DRAW_ONCE
    if name in ("random", "uniform"):
        weights = stochastic.UNIFORM
        java_sampler = stochastic.AMONG_FITTING
    elif name != "random-biased":
        if name:  # so that a misspelt name is held against the plain ones too
            locate("model", source, BUNDLED_MODELS, [*_PLAIN_WEIGHTS, *also])
        model = load_model(source)
    chosen = java_sampler if sampler == "java" else stochastic.SHUFFLED_AMONG_FITTING
    policy = stochastic.compile_policy(model or weights, chosen)
    return Program(STOCHASTIC, policy, () if model is None else (model,))


def _scripted(chosen: options.ScriptOptions) -> Program:
    return Program(SCRIPTED, plan=load_plan(chosen.plans, chosen.plan))


def _rollout(chosen: options.SearchOptions) -> Program:
    """A search's playout policy, with the value network that judges its ends."""
    kind = chosen.rollout.partition(":")[0] if isinstance(chosen.rollout, str) else ""
    if find_name(kind, ["script"]):
        program = _scripted(read_options(options.ScriptOptions, parse_spec(chosen.rollout)[1]))
    else:
        program = _stochastic(chosen.rollout, chosen.sampler, ["script"])
    if chosen.value is None or (isinstance(chosen.value, str) and chosen.value.lower() == "none"):
        return program
    valuer = load_model(chosen.value)
    return dataclasses.replace(program, models=(*program.models, valuer), value=value_of(valuer))


def _one_unit() -> Program:
    return Program(STOCHASTIC, stochastic.compile_policy(stochastic.BIASED, stochastic.ONE_UNIT))


def _fixed(program: Callable[[], Program], given: dict[str, Any], name: str) -> Factory:
    if given:
        raise InputError("this bot takes no options")
    return partial(CompiledBot, program(), name)


def _rush(soldier: str) -> Callable[[dict[str, Any], str], Factory]:
    return partial(_fixed, partial(Program, RUSHING, soldier=soldier))


def _policy(given: dict[str, Any], name: str) -> Factory:
    chosen = read_options(options.PolicyOptions, given)
    return partial(CompiledBot, _stochastic(chosen.model, chosen.sampler), name)


def _script(given: dict[str, Any], name: str) -> Factory:
    return partial(CompiledBot, _scripted(read_options(options.ScriptOptions, given)), name)


def _searcher(kind: type[SearchBot[Any] | Champion], *arguments: Any) -> Bot:
    bot = kind(*arguments)
    bot.load_kernels()
    return bot


def _mcts(schema: type[options.NaiveOptions], given: dict[str, Any], name: str) -> Factory:
    chosen = read_options(schema, given)
    chosen = replace(chosen, bandit=_bandit(chosen.bandit))
    if isinstance(chosen, options.SelfTaughtOptions):
        missing = [part for part in ("rollout", "tree", "value") if getattr(chosen, part) is None]
        chosen = replace(chosen, **dict.fromkeys(missing, load_model(chosen.model)))
    rollout = _rollout(chosen)
    prior = _stochastic(chosen.tree)
    return partial(_searcher, NaiveMcts, chosen, name, rollout, prior)


def _bandit(given: Any) -> Any:
    """The name of one of ours, or a user's kernel."""
    if isinstance(given, str) and not {".", ":"} & {*given}:
        return choose_name("bandit", given, BANDITS)
    function = import_name(given) if isinstance(given, str) else given
    if numba.config.DISABLE_JIT:
        raise InputError("a bandit runs inside the compiled search, so unset NUMBA_DISABLE_JIT")
    if not is_jitted(function) or len(inspect.signature(function).parameters) != 3:
        raise InputError("a bandit is a function of (arms, weights, rng), with Numba's @njit")
    return function


def _lsi(given: dict[str, Any], name: str) -> Factory:
    chosen = read_options(options.LsiOptions, given)
    rollout = _rollout(chosen)
    return partial(_searcher, Lsi, chosen, name, rollout, _stochastic("uniform"))


def _champion(given: dict[str, Any], name: str) -> Factory:
    chosen = read_options(options.ChampionOptions, given)
    return partial(_searcher, Champion, chosen, name, load_portfolio(chosen.plans))


def _python(given: dict[str, Any], name: str) -> Factory:
    """A user's class. Its other options go to its constructor, as JSON values where they are."""
    own = find_name("bot", given)
    arguments = {key: _as_json(value) for key, value in given.items() if key != own}
    if own is None:
        raise InputError("it needs bot=package.module.Class")
    make = import_factory(str(given[own]), **arguments)
    if inspect.isclass(make) and not hasattr(make, "decide"):
        raise InputError(f"{make.__name__} has no method decide(state, player)")
    return partial(make, **arguments)


def _socket(given: dict[str, Any], name: str) -> Factory:
    return partial(SocketBot, read_options(options.SocketOptions, given), name)


def _java(given: dict[str, Any], name: str) -> Factory:
    make = partial(JavaBot, read_options(options.JavaOptions, given), name)
    make().check_class()
    return make


def _as_json(value: Any) -> Any:
    try:
        return json.loads(value)
    except ValueError, TypeError:
        return value


@dataclass(frozen=True)
class BotKind:
    summary: str
    prepare: Callable[[dict[str, Any], str], Factory]
    schema: type[options.NoOptions] = options.NoOptions


BOTS = {
    "random": BotKind(
        "Each unit takes a uniformly random action", partial(_fixed, partial(_stochastic, "random"))
    ),
    "random-biased": BotKind(
        "Random, but five times as keen to attack, harvest and return",
        partial(_fixed, partial(_stochastic, "random-biased")),
    ),
    "random-single": BotKind(
        "One free unit acts as in random-biased, and the others wait", partial(_fixed, _one_unit)
    ),
    "passive": BotKind("Only waits", partial(_fixed, partial(Program, PASSIVE))),
    "worker-rush": BotKind("One Worker gathers and all others attack", _rush("Worker")),
    "light-rush": BotKind("Builds a Barracks and attacks with Lights", _rush("Light")),
    "heavy-rush": BotKind("Builds a Barracks and attacks with Heavies", _rush("Heavy")),
    "ranged-rush": BotKind("Builds a Barracks and attacks with Ranged units", _rush("Ranged")),
    "policy": BotKind("Draws each unit's action from a model", _policy, options.PolicyOptions),
    "script": BotKind(
        "One of the champion's plans, with no search", _script, options.ScriptOptions
    ),
    "lsi": BotKind("Linear side information search", _lsi, options.LsiOptions),
    "naive-mcts": BotKind("NaiveMCTS", partial(_mcts, options.NaiveOptions), options.NaiveOptions),
    "informed-mcts": BotKind(
        "NaiveMCTS with models in its tree and its playouts",
        partial(_mcts, options.InformedOptions),
        options.InformedOptions,
    ),
    "self-taught": BotKind(
        "NaiveMCTS with networks that it trained by self-play",
        partial(_mcts, options.SelfTaughtOptions),
        options.SelfTaughtOptions,
    ),
    "champion": BotKind(
        "Races scripts in long playouts, and corrects their fights in short ones",
        _champion,
        options.ChampionOptions,
    ),
    "java": BotKind("A bot written for Java's microRTS", _java, options.JavaOptions),
    "socket": BotKind(
        "A bot that speaks microRTS's socket protocol", _socket, options.SocketOptions
    ),
    "python": BotKind("Your own class: python:bot=package.module.Class", _python),
}


def parse_spec(spec: str, also: Sequence[str] = ()) -> tuple[str, dict[str, str]]:
    """`also` has the other names that the caller takes, of which `spec` may be a misspelling."""
    if spec in BOTS:
        return spec, {}
    name, _, rest = spec.partition(":")
    name = name.strip().replace("_", "-")
    kind = find_name(name, BOTS)
    if kind is None:
        raise unknown_name("bot", name, [*BOTS, *also])
    with blame(spec):
        return kind, split_options(rest, BOTS[kind].schema) if rest.strip() else {}


def bot_name(bot: BotLike, also: Sequence[str] = ()) -> str:
    """What results and replays call a bot: its spec, its `name`, or its class's name."""
    if isinstance(bot, str):
        return _spell(*parse_spec(bot, also))
    name = getattr(bot, "name", None)
    return name if isinstance(name, str) else type(bot).__name__


def _spell(name: str, given: dict[str, Any]) -> str:
    shown = (
        f"{key}={'<model>' if hasattr(value, 'digest') else getattr(value, '__name__', value)}"
        for key, value in given.items()
    )
    return f"{name}:{','.join(shown)}" if given else name


def is_built_in(bot: BotLike) -> bool:
    """Whether it is all our code, which cannot hang. A subclass may, so it is not."""
    if isinstance(bot, str):
        return parse_spec(bot)[0] not in _OUTSIDERS
    return type(bot) in (CompiledBot, NaiveMcts, Lsi, Champion)


def check_bot(bot: Any) -> Bot:
    if inspect.isclass(bot) or not callable(getattr(bot, "decide", None)):
        raise InputError(f"a bot is a spec or an object with decide(state, player), not {bot!r}")
    return bot


def bot_factory(bot: BotLike, **extra: Any) -> Factory:
    """A maker of fresh bots. A spec is checked, and its models are loaded, once and now."""
    if not isinstance(bot, str):
        return partial(copy.deepcopy, check_bot(bot))
    name, given = parse_spec(bot)
    is_fixed = not given and not extra and name not in _OUTSIDERS
    return _prepare_fixed(name) if is_fixed else _prepare(name, given | extra)


@cache
def _prepare_fixed(name: str) -> Factory:
    """With no options, a built-in bot reads no file that could change."""
    return _prepare(name, {})


def _prepare(name: str, given: dict[str, Any]) -> Factory:
    with blame(spelt := _spell(name, given)):
        return BOTS[name].prepare(given, spelt)


@overload
def make_bot(  # type: ignore[overload-overlap]
    spec: Literal["naive-mcts", "informed-mcts", "self-taught", "lsi"],
    seed: int = 0,
    **extra: Unpack[BotKeywords],
) -> SearchBot: ...
@overload
def make_bot(spec: Literal["python"], seed: int = 0, *, bot: str, **extra: object) -> AnyBot: ...
@overload
def make_bot(spec: str, seed: int = 0, **extra: Unpack[BotKeywords]) -> AnyBot: ...
@overload
def make_bot[Own: Decider](spec: Own, seed: int = 0) -> Own: ...
def make_bot(spec: BotLike, seed: int = 0, **extra: Any) -> Any:
    """The bot that a spec names.

    Args:
        spec: `name` or `name:key=value,key=value`. A bot that is already made is only reset.
        seed: What the bot is reset with.
        **extra: More options, which may be objects, such as `tree=model`. See `BotKeywords`. Those
            of "python" go to the constructor of its class.

    Returns:
        A bot with `decide(state, player)`. A `SearchBot` has `search` too.

    Raises:
        SetupError: Java, a jar or a class is missing.
        InputError: The name or an option is unknown, a value is out of range, or a file is broken.
    """
    if extra and not isinstance(spec, str):
        raise InputError("options go with a spec, not with a bot that is already made")
    bot = check_bot(bot_factory(spec, **extra)() if isinstance(spec, str) else spec)
    start_game(bot, check_seed(seed))
    return bot

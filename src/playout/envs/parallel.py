"""One game as a PettingZoo environment: a vector environment's two rows of self-play."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from gymnasium.vector import AutoresetMode

from playout.envs.moba import MobaVectorEnv
from playout.envs.rows import SELF, as_actions
from playout.envs.rts import DEFAULT_MAP, WIN_ONLY, MicroRTSVectorEnv
from playout.envs.single import OneGame, info_of
from playout.envs.vector import METADATA, GamesEnv, Options, Snapshot, as_options
from playout.microrts.arena.limits import MAX_CYCLES
from playout.microrts.formats.maps import TableLike
from playout.moba.simulator import HERO
from playout.runtime.errors import InputError, blame, missing_extra, unknown_name
from playout.runtime.memory import Array
from playout.runtime.threads import exclusive

try:
    import pettingzoo
except ImportError:
    raise missing_extra("pettingzoo", "a parallel environment") from None

AGENTS = ("player_0", "player_1")
_CALLER_OF_RESET = 4  # frames up: `known_options`, `reset` and its lock come first


def known_options(options: Options, known: tuple[str, ...]) -> dict[str, Any]:
    """Those of `reset`. PettingZoo's checkers forbid refusing others, so they get a warning."""
    given = as_options(options)
    for key in [key for key in given if key not in known]:
        cause = unknown_name("option of reset()", str(key), known)
        warnings.warn(f"Ignoring the {cause}", stacklevel=_CALLER_OF_RESET)
        del given[key]
    return given


class _ParallelEnv(OneGame, pettingzoo.ParallelEnv):  # type: ignore[misc]
    def __init__(self, name: str, vector: GamesEnv) -> None:
        self.vector = vector
        self.render_mode = vector.render_mode
        self.metadata = METADATA | {"name": name}
        self.possible_agents = list(AGENTS)
        self.agents: list[str] = []
        self.observation_spaces = {
            agent: copy.deepcopy(vector.single_observation_space) for agent in AGENTS
        }
        self.action_spaces = {agent: copy.deepcopy(vector.single_action_space) for agent in AGENTS}

    def observation_space(self, agent: str) -> Any:
        """The space of "player_0" or "player_1"."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        """The space of "player_0" or "player_1". Its `sample` takes the info's "action_mask"."""
        return self.action_spaces[agent]

    @exclusive
    def reset(self, seed: int | None = None, options: Options = None) -> tuple[Any, Any]:
        """Start a new episode, and return the observations and the infos, by agent.

        Args:
            seed: This episode and all later ones follow from it.
            options: For microRTS, a "map" for this episode only. Unknown ones give a warning.

        Raises:
            InputError: If the seed or an option's value is wrong.
        """
        given = known_options(options, self.vector.START_OPTIONS)
        observations, info = self.vector.reset(seed=[seed, None], options=given)
        return self._start(observations, info)

    def _start(self, observations: Array, info: dict[str, Any]) -> tuple[Any, Any]:
        self.agents = list(AGENTS)
        return _by_agent(observations), _infos(info)

    @exclusive
    def step(self, actions: Mapping[str, Any]) -> tuple[Any, ...]:
        """Return the observations, rewards, terminations, truncations and infos, by agent.

        `actions` has one for each agent. A wrong one, or a step after the end, raises `InputError`.
        """
        if not self.agents:
            raise InputError("no game is under way; call reset()")
        if not isinstance(actions, Mapping) or actions.keys() != set(AGENTS):
            raise InputError(f"expected a dict with an action for each of {AGENTS}")
        rows = []
        for agent, space in self.action_spaces.items():
            with blame(agent):
                rows.append(as_actions(actions[agent], (1, *(space.shape or ())))[0])
        observations, *numbers, info = self.vector.advance(rows)
        rewards, terminated, truncated = (_by_agent(each.tolist()) for each in numbers)
        self.agents = [each for each in AGENTS if not (terminated[each] or truncated[each])]
        return _by_agent(observations), rewards, terminated, truncated, _infos(info)

    @exclusive
    def restore_state(self, snapshot: Snapshot) -> tuple[Any, Any]:
        """Go back to a snapshot, and return as `reset` does.

        It must be from this environment or one made like it, or else this raises `InputError`.
        """
        observations, info = self.vector.restore_state(snapshot)
        return self._start(observations, info)


def _by_agent(values: Any) -> dict[str, Any]:
    return dict(zip(AGENTS, values, strict=True))


def _infos(info: dict[str, Any]) -> dict[str, Any]:
    return {agent: info_of(info, row) for row, agent in enumerate(AGENTS)}


class MicroRTSParallelEnv(_ParallelEnv):
    """One game of microRTS between "player_0" and "player_1", a cycle at each step.

    Each agent's arrays are `MicroRTSEnv`'s. The arguments and errors are `MicroRTSVectorEnv`'s.
    """

    def __init__(
        self,
        *,
        map: Any = DEFAULT_MAP,
        seat: int | str = 0,
        fog: bool = False,
        mirror: bool = False,
        max_cycles: int = MAX_CYCLES,
        reward_weights: Sequence[float] | Array = WIN_ONLY,
        table: TableLike | None = None,
        conflicts: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        vector = MicroRTSVectorEnv(
            2,
            map=map,
            opponent=SELF,
            seat=seat,
            fog=fog,
            mirror=mirror,
            max_cycles=max_cycles,
            reward_weights=reward_weights,
            table=table,
            conflicts=conflicts,
            autoreset_mode=AutoresetMode.DISABLED,
            render_mode=render_mode,
        )
        super().__init__("playout_microrts_v0", vector)


class MobaParallelEnv(_ParallelEnv):
    """One game of the MOBA between "player_0" and "player_1".

    Each agent's arrays are `MobaEnv`'s. The arguments and errors are `MobaVectorEnv`'s.
    """

    def __init__(
        self, *, heroes: tuple[str, str] = (HERO, HERO), render_mode: str | None = None
    ) -> None:
        vector = MobaVectorEnv(
            2,
            opponent=SELF,
            heroes=heroes,
            autoreset_mode=AutoresetMode.DISABLED,
            render_mode=render_mode,
        )
        super().__init__("playout_moba_v0", vector)

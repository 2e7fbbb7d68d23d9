"""One game as a PettingZoo environment: a vector environment's two rows of self-play."""

import copy
from collections.abc import Mapping
from typing import Any

from playout.envs.moba import MobaVectorEnv
from playout.envs.rows import SELF, as_actions
from playout.envs.rts import MicroRTSVectorEnv
from playout.envs.single import OneGame, info_of
from playout.envs.vector import METADATA, GamesEnv, Snapshot
from playout.runtime.errors import InputError, blame, missing_extra
from playout.runtime.memory import Array

try:
    import pettingzoo
except ImportError:
    raise missing_extra("pettingzoo", "a parallel environment") from None

AGENTS = ("player_0", "player_1")


class _ParallelEnv(OneGame, pettingzoo.ParallelEnv):  # type: ignore[misc]
    def __init__(self, name: str, vector: GamesEnv) -> None:
        self.vector, self.render_mode = vector, vector.render_mode
        self.metadata = METADATA | {"name": name}
        self.possible_agents, self.agents = list(AGENTS), list[str]()
        self.observation_spaces, self.action_spaces = (
            {agent: copy.deepcopy(space) for agent in AGENTS}
            for space in (vector.single_observation_space, vector.single_action_space)
        )

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        return self._start(*self.vector.reset(seed=seed, options=options))

    def _start(self, observations: Array, info: dict[str, Any]) -> tuple[Any, Any]:
        self.agents = list(AGENTS)
        return _by_agent(observations), _infos(info)

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, ...]:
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

    def restore_state(self, snapshot: Snapshot) -> tuple[Any, Any]:
        return self._start(*self.vector.restore_state(snapshot))


def _by_agent(values: Any) -> dict[str, Any]:
    return dict(zip(AGENTS, values, strict=True))


def _infos(info: dict[str, Any]) -> dict[str, Any]:
    return {agent: info_of(info, row) for row, agent in enumerate(AGENTS)}


class MicroRTSParallelEnv(_ParallelEnv):
    """It takes the options of `MicroRTSVectorEnv`."""

    def __init__(self, **options: Any) -> None:
        vector = MicroRTSVectorEnv(2, opponent=SELF, autoreset_mode="disabled", **options)
        super().__init__("playout_microrts_v0", vector)


class MobaParallelEnv(_ParallelEnv):
    """It takes the options of `MobaVectorEnv`."""

    def __init__(self, **options: Any) -> None:
        vector = MobaVectorEnv(2, opponent=SELF, autoreset_mode="disabled", **options)
        super().__init__("playout_moba_v0", vector)

"""MicroRTS-Py's PettingZoo environment, in which each slot of its vector is an agent."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict

from playout.envs.guarded import GuardedEnv
from playout.envs.microrts_py import CHANNELS, MicroRTSGridModeVecEnv
from playout.envs.microrts_py_base import DEFAULT_MAPS, DEFAULT_WEIGHTS, MAX_STEPS, Maps, Weights
from playout.envs.parallel import known_options
from playout.envs.rewards import REWARDS
from playout.envs.rows import as_actions
from playout.envs.vector import METADATA, Options
from playout.runtime.errors import InputError, blame, missing_extra
from playout.runtime.memory import Array
from playout.runtime.threads import exclusive

try:
    import pettingzoo
except ImportError:
    raise missing_extra("pettingzoo", "petting_zoo_api") from None

_WIN = REWARDS.index("win")


class PettingZooMicroRTSGridModeSharedMemVecEnv(GuardedEnv, pettingzoo.AECEnv):  # type: ignore[misc]
    """The agents "player_0", … and "bot_0", … act in turn, and after the last a cycle is played.

    An observation is a dict of "obs", [height, width, channels], and "action_masks", [cells, 78].
    An action is [cells × 7], grouped in any way. An agent leaves when its game ends. The arguments
    and their errors are `MicroRTSGridModeVecEnv`'s.
    """

    metadata = METADATA | {"name": "micrortsEnv-v0"}
    render_mode = "rgb_array"

    def __init__(
        self,
        num_selfplay_envs: int,
        num_bot_envs: int,
        partial_obs: bool = False,
        max_steps: int = MAX_STEPS,
        render_theme: int = 2,
        frame_skip: int = 0,
        ai2s: Sequence[Any] = (),
        map_paths: Maps = DEFAULT_MAPS,
        reward_weight: Weights = DEFAULT_WEIGHTS,
        *,
        channels: int = CHANNELS,
    ) -> None:
        self.vector = MicroRTSGridModeVecEnv(
            num_selfplay_envs,
            num_bot_envs,
            partial_obs=partial_obs,
            max_steps=max_steps,
            ai2s=ai2s,
            map_paths=map_paths,
            reward_weight=reward_weight,
            channels=channels,
        )
        self.possible_agents = [f"player_{index}" for index in range(num_selfplay_envs)]
        self.possible_agents += [f"bot_{index}" for index in range(num_bot_envs)]
        self.agent_name_mapping = {agent: slot for slot, agent in enumerate(self.possible_agents)}
        self.agents: list[str] = []
        masks = Box(0, 1, self.vector.get_action_mask().shape[1:], np.int32)
        seen = Dict({"obs": self.vector.observation_space, "action_masks": masks})
        self.observation_spaces = {agent: copy.deepcopy(seen) for agent in self.possible_agents}
        self.action_spaces = {
            agent: copy.deepcopy(self.vector.action_space) for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> Any:
        """The space of one of `possible_agents`."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        """The space of one of `possible_agents`."""
        return self.action_spaces[agent]

    @exclusive
    def reset(self, seed: int | None = None, options: Options = None) -> None:
        """Start every game again. `seed` seeds the bots. Any option gives a warning."""
        known_options(options, ())
        if seed is not None:
            self.vector.seed(seed)
        self._show(self.vector.reset())
        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[0]
        self._skip_agent_selection = None  # PettingZoo's note of who follows the agents that leave
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}

    def _show(self, observations: Array) -> None:
        self._observations = observations
        self._masks = self.vector.get_action_mask()
        self._actions = np.zeros((self.vector.num_envs, self.vector.action_space.nvec.size), int)

    @exclusive
    def observe(self, agent: str) -> dict[str, Array]:
        """New arrays of what an agent sees and may do. Before `reset`, it raises `InputError`."""
        if not hasattr(self, "_masks"):
            raise InputError("call reset() first")
        slot = self.agent_name_mapping[agent]
        return {"obs": self._observations[slot].copy(), "action_masks": self._masks[slot].copy()}

    @exclusive
    def step(self, action: Any) -> None:
        """Take the action of `agent_selection`, which is None once its game has ended.

        A wrong action, or a step with no agents left, raises `InputError`.
        """
        if not self.agents:
            raise InputError("no game is under way; call reset()")
        agent = self.agent_selection
        if self._has_ended(agent):
            self._was_dead_step(action)
            return
        with blame(agent):
            given = as_actions(action, (1, self._actions.shape[1]), allows_floats=True)
        self._actions[self.agent_name_mapping[agent]] = given[0]
        if agent == self.agents[-1]:
            self._play_cycle()
        else:
            self._clear_rewards()
        self._cumulative_rewards[agent] = 0.0
        self._accumulate_rewards()
        living = [each for each in self.agents if not self._has_ended(each)]
        later = self.agents[self.agents.index(agent) + 1 :]
        self.agent_selection = (later or living or self.agents)[0]
        self._deads_step_first()

    def _has_ended(self, agent: str) -> bool:
        return self.terminations[agent] or self.truncations[agent]

    def _play_cycle(self) -> None:
        observations, rewards, done, infos = self.vector.step(self._actions)
        self._show(observations)
        for agent in self.agents:
            slot = self.agent_name_mapping[agent]
            self.rewards[agent] = float(rewards[slot])
            self.terminations[agent] = bool(infos[slot]["raw_rewards"][_WIN])
            self.truncations[agent] = bool(done[slot]) and not self.terminations[agent]

    def render(self, mode: str | None = None) -> Array:
        """The first game's frame, [640, 640, 3] of uint8, in any mode. No window opens."""
        return self.vector.render()

    def close(self) -> None:
        """End every game, and tell the bots. `reset` may follow."""
        self.vector.close()

"""One game as a Gymnasium environment: a vector environment of one, unwrapped."""

from typing import Any

import gymnasium

from playout.envs.vector import METADATA, GamesEnv, Snapshot
from playout.runtime.memory import Array


def info_of(info: dict[str, Any], row: int) -> dict[str, Any]:
    return {key: value[row] for key, value in info.items() if key[0] != "_"}


class OneGame:
    """What Gymnasium and PettingZoo ask alike of a vector environment with one game."""

    vector: GamesEnv

    def render(self) -> Any:
        frames = self.vector.render()
        return frames and frames[0]

    def save_state(self) -> Snapshot:
        return self.vector.save_state()

    def close(self) -> None:
        self.vector.close()


class SingleEnv(OneGame, gymnasium.Env[Any, Any]):
    metadata = METADATA

    def __init__(self, vector: GamesEnv) -> None:
        self.vector, self.render_mode = vector, vector.render_mode
        self.observation_space = vector.single_observation_space
        self.action_space = vector.single_action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, Any]:
        super().reset(seed=seed)
        self.vector.generators = [self.np_random]
        observations, info = self.vector.reset(options=options)
        return observations[0], info_of(info, 0)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.vector.advance(action)
        return (
            observations[0],
            rewards.item(),
            terminated.item(),
            truncated.item(),
            info_of(info, 0),
        )

    def action_masks(self) -> Array:
        """Which actions it may take now. It is in every info too."""
        return self.vector.action_masks()[0]

    def restore_state(self, snapshot: Snapshot) -> tuple[Array, dict[str, Any]]:
        """Go back to what this environment, or one made like it, saved. Returns as `reset` does."""
        observations, info = self.vector.restore_state(snapshot)
        self.np_random = self.vector.generators[0]
        return observations[0], info_of(info, 0)

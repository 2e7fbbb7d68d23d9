"""One game as a Gymnasium environment: a vector environment of one, unwrapped."""

from typing import Any

import gymnasium
from gymnasium.utils import seeding

from playout.envs.guarded import GuardedEnv
from playout.envs.vector import METADATA, GamesEnv, Options, Snapshot
from playout.runtime.memory import Array
from playout.runtime.rng import check_seed
from playout.runtime.threads import exclusive


def info_of(info: dict[str, Any], row: int) -> dict[str, Any]:
    return {key: value[row] for key, value in info.items() if key[0] != "_"}


class OneGame(GuardedEnv):
    """What Gymnasium and PettingZoo ask alike of a vector environment with one game."""

    vector: GamesEnv

    def render(self) -> Any:
        """A [y, x, 3] frame, with nothing hidden by fog; None without a `render_mode`."""
        frames = self.vector.render()
        return frames and frames[0]

    def save_state(self) -> Snapshot:
        """A snapshot for `restore_state`. Before the first `reset`, it raises `InputError`."""
        return self.vector.save_state()

    def close(self) -> None:
        """End the game. `reset` may follow."""
        self.vector.close()


class SingleEnv(OneGame, gymnasium.Env[Any, Any]):
    metadata = METADATA

    def __init__(self, vector: GamesEnv) -> None:
        self.vector = vector
        self.metadata = dict(METADATA)  # Gymnasium's vectors write to it
        self.render_mode = vector.render_mode
        self.observation_space = vector.single_observation_space
        self.action_space = vector.single_action_space

    @exclusive
    def reset(
        self, *, seed: int | None = None, options: Options = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start a new episode, and return the observation and the info.

        Args:
            seed: This episode and all later ones follow from it.
            options: For microRTS, a "map" and a "seat" for this episode only.

        Raises:
            InputError: If the seed or an option is wrong or unknown. Nothing has then changed.
        """
        if seed is None:
            generator = self.np_random
            seed = self.np_random_seed
        else:
            generator, seed = seeding.np_random(check_seed(seed))
        observations, info = self.vector.reset_from([generator], options)
        self._np_random = generator
        self._np_random_seed = seed
        return observations[0], info_of(info, 0)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Take one step, and return the observation, reward, termination, truncation and info.

        An action that does not fit `action_space`, or one after the end, raises `InputError`.
        """
        observations, rewards, terminated, truncated, info = self.vector.advance(action)
        return (
            observations[0],
            rewards.item(),
            terminated.item(),
            truncated.item(),
            info_of(info, 0),
        )

    def action_masks(self) -> Array:
        """Flags, [*action_space.shape, actions], of what may be taken now. Every info has them."""
        return self.vector.action_masks()[0]

    @exclusive
    def restore_state(self, snapshot: Snapshot) -> tuple[Array, dict[str, Any]]:
        """Go back to a snapshot, and return as `reset` does.

        It must be from this environment or one made like it, or else this raises `InputError`.
        """
        observations, info = self.vector.restore_state(snapshot)
        self.np_random = self.vector.generators[0]
        return observations[0], info_of(info, 0)

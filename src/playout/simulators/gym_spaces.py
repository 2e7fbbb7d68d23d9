"""What a policy gets of a Gymnasium observation space."""

from typing import Any

from gymnasium import spaces

from playout.simulators.observations import Part, Parts
from playout.simulators.protocol import SimulatorError


def _is_numeric(space: spaces.Space[Any]) -> bool:
    try:
        return space.is_np_flattenable
    except NotImplementedError:  # a space of the environment's own, such as MiniGrid's missions
        return False


def numeric_space(space: spaces.Space[Any], name: str) -> spaces.Space[Any]:
    """The space, or of a Dict just the members that Gymnasium can turn into numbers."""
    if isinstance(space, spaces.Dict):
        space = spaces.Dict([(key, each) for key, each in space.items() if _is_numeric(each)])
    if not _is_numeric(space) or not spaces.flatdim(space):
        raise SimulatorError(f"{name}'s observations hold no numbers of a fixed count: {space}")
    return space


def parts_of(space: spaces.Space[Any]) -> Parts:
    """Those of a Dict of arrays and whole numbers, as Gymnasium flattens it. Others have none."""
    members = space.items() if isinstance(space, spaces.Dict) else ()
    parts = []
    for key, member in members:
        if isinstance(member, spaces.Discrete):
            parts.append(Part(key, (int(member.n),), int(member.start)))
        elif isinstance(member, spaces.Box | spaces.MultiBinary):
            parts.append(Part(key, member.shape))
        else:
            return ()
    return tuple(parts)

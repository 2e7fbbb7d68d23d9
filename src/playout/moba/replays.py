"""Replays of the MOBA."""

import msgspec
import numpy as np

from playout.moba import MOBA_FORMAT, data
from playout.moba.duels import MobaReplay
from playout.runtime.errors import InputError
from playout.runtime.files import PathLike, validate
from playout.runtime.tensors import encode_tensors, read_tensors

VERSION = 1
MOBA_SUFFIX = ".moba"


class _Header(msgspec.Struct):
    game_version: int
    heroes: tuple[str, str]
    players: tuple[str, str]
    seed: int


def encode_moba_replay(replay: MobaReplay) -> bytes:
    header = _Header(data.VERSION, replay.heroes, replay.players, replay.seed)
    tensors = {"actions": replay.actions, "end": np.frombuffer(replay.end, np.uint8)}
    return encode_tensors(MOBA_FORMAT, VERSION, msgspec.to_builtins(header), tensors)


def read_moba_replay(path: PathLike) -> MobaReplay:
    plain, tensors = read_tensors(path, MOBA_FORMAT, VERSION)
    header = validate(plain, _Header)
    actions = tensors["actions"]
    if header.game_version != data.VERSION:
        raise InputError(f"it is of version {header.game_version} of the MOBA, not {data.VERSION}")
    if actions.dtype != np.uint8 or actions.ndim != 2:
        raise InputError("its actions must be a table of bytes")
    return MobaReplay(header.heroes, header.players, header.seed, actions, tensors["end"].tobytes())

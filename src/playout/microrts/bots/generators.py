"""The random generators that outlast a game in a bot's process.

Each process imports the bot's modules for itself, and each game gets a copy of the same bot object.
Left alone, their generators would repeat one stream, and the games would not be independent.
"""

import gc
import hashlib
import pickle
import random

import numpy as np

type Generator = random.Random | np.random.BitGenerator


class Generators:
    """Those of Python and NumPy that exist when it is made, the global ones included."""

    def __init__(self) -> None:
        np.random.get_bit_generator()  # which NumPy makes on first use
        found = [each for each in gc.get_objects() if _has_state(type(each))]
        self._origins = [(each, hashlib.sha256(pickle.dumps(_state(each)))) for each in found]

    def seed(self, seed: int) -> None:
        """Give each a stream that follows from this seed, and from the state that it first had."""
        for generator, origin in self._origins:
            digest = origin.copy()
            digest.update(str(seed).encode())
            own_seed = int.from_bytes(digest.digest())
            if isinstance(generator, random.Random):
                generator.seed(own_seed)
            else:
                generator.state = type(generator)(own_seed).state


def _has_state(kind: type) -> bool:
    is_generator = issubclass(kind, random.Random | np.random.BitGenerator)
    return is_generator and not issubclass(kind, random.SystemRandom)


def _state(generator: Generator) -> object:
    return generator.getstate() if isinstance(generator, random.Random) else generator.state

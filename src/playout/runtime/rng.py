"""Random numbers for kernels: wyrand, with its state passed in as a record. SplitMix64 hashes."""

import numpy as np

from playout.runtime.bits import folded_product, signed
from playout.runtime.errors import whole_number
from playout.runtime.jit import entry, inline, kernel
from playout.runtime.memory import Array
from playout.runtime.records import Record, UInt64, layout


class RngRecord(Record):
    counter: UInt64


RNG = layout(RngRecord)

MAX_SEED = 2**63 - 1
FIRST_KEY = 1  # for `fold`; from 0, a row of zeros would hash to 0
_OWN_STREAM = -2  # apart from the streams that callers number from 0
_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)
_FOLD_MULTIPLIER = 0x5851F42D4C957F2D  # Knuth's
_WY_STEP = np.uint64(0xA0761D6478BD642F)
_WY_MASK = np.uint64(0xE7037ED1A0B428DB)
_FLOAT_BITS = 53
_FLOAT_STEP = 2.0**-_FLOAT_BITS


def check_seed(seed: int) -> int:
    return whole_number("the seed", seed, 0, MAX_SEED)


@inline
def scramble(value: np.uint64) -> np.uint64:
    """A one-to-one map under which near values become unrelated."""
    value = (value ^ (value >> np.uint64(30))) * _FIRST_MULTIPLIER
    value = (value ^ (value >> np.uint64(27))) * _SECOND_MULTIPLIER
    return value ^ (value >> np.uint64(31))


@inline
def fold(key: int, number: int) -> int:
    """One step of a quick 64-bit hash of whole numbers, whose high bits are the best mixed."""
    return (key + number) * _FOLD_MULTIPLIER


@kernel
def derive_seed(seed: int, stream: int) -> int:
    """The seed of one of a seed's independent streams."""
    mixed = scramble(scramble(np.uint64(seed)) + np.uint64(stream + 1) * _GOLDEN_GAMMA)
    return signed(mixed >> np.uint64(1))


@entry
def stream_seed(seed: int, stream: int) -> int:
    """`derive_seed` for Python."""
    return derive_seed(seed, stream)


@entry
def fill_seeds(seed: int, streams: Array, seeds: Array) -> None:
    """`derive_seed` for many streams."""
    for index in range(len(streams)):
        seeds[index] = derive_seed(seed, streams[index])


@inline
def seed_rng(rng: RngRecord, seed: int) -> None:
    rng.counter = derive_seed(seed, _OWN_STREAM)


def new_rng(seed: int) -> Array:
    """`seed_rng` for Python: an array of one number, which kernels view as an RNG record."""
    return np.array([stream_seed(check_seed(seed), _OWN_STREAM)], np.uint64)


@inline
def _next_bits(rng: RngRecord, count: int) -> int:
    counter = rng.counter = rng.counter + _WY_STEP
    return signed(folded_product(counter, counter ^ _WY_MASK) >> np.uint64(64 - count))


@inline
def below(rng: RngRecord, bound: int) -> int:
    """A whole number from 0 to `bound` - 1, for a bound under 2**31."""
    return (_next_bits(rng, 32) * bound) >> 32


@inline
def uniform(rng: RngRecord) -> float:
    """Draw a random number in a kernel, such as your own bandit.

    Args:
        rng: The random state that the kernel was given, which this moves on.

    Returns:
        A number from 0 up to, but not including, 1.
    """
    return _next_bits(rng, _FLOAT_BITS) * _FLOAT_STEP


@kernel
def shuffle(rng: RngRecord, items: Array, count: int) -> None:
    """Put the first `count` items in a random order."""
    for last in range(1, count):
        other = below(rng, last + 1)
        items[last], items[other] = items[other], items[last]


@inline
def draw_weighted(rng: RngRecord, weights: Array, count: int, total: float) -> int:
    """An index below `count`, drawn by `weights`, whose sum in order is `total` > 0."""
    point = uniform(rng) * total
    index = 0
    passed = 0.0
    for each in range(count - 1):
        passed += weights[each]
        index += passed <= point
    return index

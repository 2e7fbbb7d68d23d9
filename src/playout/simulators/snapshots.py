"""Saving and restoring the attributes of live objects, without their random generators."""

import copyreg
import io
import pickle
import random
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.random import Generator

_live = threading.local()


def _live_generator(kind: str) -> Any:
    return getattr(_live, kind)


def global_rng_state() -> object:
    """Something that changes whenever Python's or NumPy's global generator is used."""
    python = random.getstate()[1]
    _, keys, place, *cached = np.random.get_state()
    return python[0], python[-1], keys[0], place, cached


def _reduce_array(array: Any) -> Any:
    """Several times quicker than NumPy's own, for the small arrays that states hold."""
    if array.dtype.kind not in "biuf":
        return array.__reduce__()
    return _rebuild_array, (array.tobytes(), array.dtype.str, array.shape)


def _rebuild_array(data: bytes, dtype: str, shape: tuple[int, ...]) -> Any:
    return np.ndarray(shape, dtype, bytearray(data))


class Snapshots:
    """Snapshots are bytes. Every generator in them comes back as one that `use` has seeded."""

    def __init__(self, objects: Iterable[Any]) -> None:
        self.objects = list(objects)
        self.shared: list[set[str]] = [set() for _ in self.objects]  # attributes that are left out
        self.has_python_random = False
        self.has_legacy_random = False
        self._make_pickler()

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, values: dict[str, Any]) -> None:
        vars(self).update(values)
        self._make_pickler()

    def _make_pickler(self) -> None:
        self._file = io.BytesIO()
        self._pickler = pickle.Pickler(self._file)
        self._pickler.dispatch_table = copyreg.dispatch_table | {
            np.random.Generator: lambda _: (_live_generator, ("generator",)),
            np.random.RandomState: self._reduce_legacy_random,
            random.Random: self._reduce_python_random,
            np.ndarray: _reduce_array,
        }

    def _reduce_python_random(self, _: random.Random) -> Any:
        self.has_python_random = True
        return _live_generator, ("python",)

    def _reduce_legacy_random(self, _: np.random.RandomState) -> Any:
        self.has_legacy_random = True
        return _live_generator, ("legacy",)

    @property
    def has_spare_number(self) -> bool:
        """A `RandomState` draws normal numbers in pairs, and gives the second without drawing."""
        return self.has_legacy_random and bool(_live.legacy.get_state(legacy=False)["has_gauss"])

    def start_afresh(self, rng: Generator) -> None:
        """`use`, with nothing left over from earlier draws."""
        if self.has_spare_number:
            _live.generator = None
        self.use(rng)

    def use(self, rng: Generator) -> None:
        """Draw on `rng` from now on. Python's generator is seeded from it, if there is one."""
        if getattr(_live, "generator", None) is not rng:
            _live.generator = rng
            _live.legacy = np.random.RandomState(rng.bit_generator)
        if self.has_python_random:
            _live.python = random.Random(int(rng.integers(2**63)))

    @contextmanager
    def aside(self) -> Iterator[None]:
        """A block after which the present generators are in use again."""
        present = dict(vars(_live))
        yield
        vars(_live).update(present)

    def dump(self, value: Any) -> bytes:
        self._file.seek(0)
        self._file.truncate()
        self._pickler.clear_memo()
        self._pickler.dump(value)
        return self._file.getvalue()

    def take(self, objects: list[Any] | None = None) -> bytes:
        """Of our own objects, or of others like them."""
        pairs = zip(objects or self.objects, self.shared, strict=True)
        return self.dump(
            [{k: v for k, v in vars(each).items() if k not in skip} for each, skip in pairs]
        )

    def restore(self, snapshot: bytes) -> None:
        for each, skip, values in zip(
            self.objects, self.shared, pickle.loads(snapshot), strict=True
        ):
            attributes = vars(each)
            attributes.update(values)
            if len(attributes) > len(values) + len(skip):  # some were added since
                for name in attributes.keys() - values.keys() - skip:
                    del attributes[name]

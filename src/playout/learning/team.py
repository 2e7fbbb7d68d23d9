"""Playing shifts on every core, or on a Dask cluster.

A simulator written in Python holds the GIL, so other cores are reached through processes, each with
a copy of it. A shift has the same result wherever it is played. So this process plays them while
the others start, and for good if the copies cannot be made or do not behave like the original.
"""

import io
import pickle
import sys
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import cloudpickle

from playout.learning.lookahead import Shift, ShiftResult, play_shift
from playout.learning.stage import Stage
from playout.runtime.blas import one_blas_thread
from playout.runtime.errors import InputError, SetupError, describe_error
from playout.runtime.workers import Cluster, Pool, ProcessPool, worker_count

type Pending = Callable[[], ShiftResult]

_WORTH_SHARING = 1.0  # seconds of play here, after which other processes are started
_FEWEST_SHARES = 2  # so that one worker and two give the same result
_PICKLE_PROTOCOL = 4  # later ones can make arrays read-only, for which kernels would recompile

_here = threading.local()


class _Parcel(NamedTuple):
    """What a worker needs, once."""

    stage: bytes
    behaviour: str


class Team:
    """`shares` is how many shifts it wants at a time."""

    def __init__(self, stage: Stage, workers: int | None, scheduler: str | None) -> None:
        self._stage = stage
        self._name = uuid.uuid4().hex
        self._exits = ExitStack()
        self._seconds_here = 0.0
        self._pool: Pool | None = None
        self._trials: list[Future[Any]] = []
        self._is_cluster = scheduler is not None
        if scheduler is None:
            self._workers = worker_count(workers)
            self.shares = max(self._workers, _FEWEST_SHARES)
        else:
            self._start(Cluster(scheduler))
            self.shares = max(self._pool.size() if self._pool else 0, _FEWEST_SHARES)

    def submit(self, shift: Shift) -> Pending:
        """The shift is read at once, so its networks may change afterwards."""
        if pool := self._ready_pool():
            packed = _pack(shift)
            future = pool.submit(_play_there, (self._name, None, packed))
            return lambda: self._collect(future, packed)
        started = time.monotonic()
        result = play_shift(self._stage, shift)
        self._seconds_here += time.monotonic() - started
        return lambda: result

    def close(self) -> None:
        self._pool = None
        self._workers = 1
        self._exits.close()

    def _ready_pool(self) -> Pool | None:
        if not self._pool and self._workers > 1 and self._seconds_here > _WORTH_SHARING:
            self._start(ProcessPool(self._workers))
        if self._pool and (self._is_cluster or all(each.done() for each in self._trials)):
            with self._or_play_here():
                while self._trials:
                    self._trials.pop().result()
            return self._pool
        return None

    def _start(self, pool: Pool) -> None:
        self._pool = pool
        self._exits.callback(pool.close)
        with self._or_play_here():
            stage = self._stage
            self._parcel = _Parcel(_pack(stage), stage.behaviour())
            job = self._name, self._parcel, None
            self._trials = [pool.submit(_play_there, job) for _ in range(pool.size())]

    def _collect(self, future: Future[Any], packed: bytes) -> ShiftResult:
        """A simulator's own fault is raised again here, with its whole traceback."""
        failure = None
        try:
            answer = future.result()
            if answer is None and self._pool:  # that worker is new
                job = self._name, self._parcel, packed
                answer = self._pool.submit(_play_there, job).result()
            if answer is not None:
                return pickle.loads(answer)
        except Exception as error:
            failure = error
        result = play_shift(self._stage, _unpack(packed))
        if failure and self._pool:
            with self._or_play_here():
                raise failure
        return result

    @contextmanager
    def _or_play_here(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.close()
            cause = f"{self._stage.simulator.name} cannot be played in other processes"
            cause += f" ({describe_error(error)})"
            if self._is_cluster:
                raise SetupError(cause) from None
            warnings.warn(f"{cause}, so this one plays alone", RuntimeWarning, stacklevel=2)


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """It notes the classes of a script, which states that are pickles refer to by name."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, _PICKLE_PROTOCOL)
        self.classes: list[type] = []

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, type) and thing.__module__ == "__main__":
            self.classes.append(thing)
        return super().reducer_override(thing)


def _pack(thing: object) -> bytes:
    file = io.BytesIO()
    packer = _Packer(file)
    packer.dump(thing)
    packer.dump(list(packer.classes))
    return file.getvalue()


def _unpack(packed: bytes) -> Any:
    unpickler = pickle.Unpickler(io.BytesIO(packed))
    thing = unpickler.load()
    for each in unpickler.load():
        vars(sys.modules["__main__"]).setdefault(each.__name__, each)
    return thing


def _play_there(job: tuple[str, _Parcel | None, bytes | None]) -> bytes | None:
    """None if this worker has yet to get the parcel, or if there is no shift."""
    name, parcel, shift = job
    if parcel:
        _here.stages = {name: _checked_stage(parcel)}
    stage = getattr(_here, "stages", {}).get(name)
    if stage is None or shift is None:
        return None
    with one_blas_thread():
        return cloudpickle.dumps(play_shift(stage, _unpack(shift)), _PICKLE_PROTOCOL)


def _checked_stage(parcel: _Parcel) -> Stage:
    """A module that is imported afresh lacks whatever a script has set in it."""
    stage: Stage = _unpack(parcel.stage)
    if stage.behaviour() != parcel.behaviour:
        raise InputError("a copy of it behaves otherwise")
    return stage

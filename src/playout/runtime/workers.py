"""Running jobs on every core, or on a Dask cluster. Kernels release the GIL, so threads do here."""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    as_completed,
    wait,
)
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from playout.runtime import VERSION
from playout.runtime.errors import InputError, SetupError, missing_extra, whole_number

type Work = Callable[[Any], Any]

MAX_WORKERS = 1024
_MOST_WINDOWS_PROCESSES = 61  # in one pool
_JOBS_IN_HAND = 2  # for each worker
_TICK_SECONDS = 0.25
_CONNECT_SECONDS = 10
_PICKLE_PROTOCOL = 4  # later ones can make arrays read-only, for which kernels would recompile

_here = threading.local()


def stop_test() -> Callable[[], bool]:
    """Tells any thread whether the job that this thread runs has been called off."""
    return getattr(_here, "is_stopped", lambda: False)


def check_not_stopped() -> None:
    """Long jobs call this now and then."""
    if stop_test()():
        raise CancelledError


def _cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def worker_count(wanted: int | None) -> int:
    """`wanted`, or else the number of cores that this process may use."""
    return whole_number(
        "the number of workers", len(_cores()) if wanted is None else wanted, 1, MAX_WORKERS
    )


def _process_count(wanted: int | None) -> int:
    count = worker_count(wanted)
    return min(count, _MOST_WINDOWS_PROCESSES) if sys.platform == "win32" else count


def run_in_processes(work: Work, jobs: Iterable[Any], workers: int | None = None) -> Iterator[Any]:
    """Yield `work(job)` for each job as it ends, for work that holds the GIL.

    Each process has its own share of the cores, where the system allows, so that the threads of
    JAX and BLAS do not crowd one another.
    """
    import multiprocessing

    context = multiprocessing.get_context("spawn")
    count = _process_count(workers)
    shares = context.SimpleQueue()
    for index in range(count):
        shares.put(_cores()[index % len(_cores()) :: count])
    with ProcessPoolExecutor(count, context, _take_cores, (shares, os.getpid())) as pool:
        try:
            for future in as_completed([pool.submit(work, job) for job in jobs]):
                yield future.result()
        except BaseException:
            pool.kill_workers()
            raise


def _follow_parent(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with_parent(parent)


def _take_cores(shares: Any, parent: int) -> None:
    _follow_parent(parent)
    cores = shares.get()
    os.environ["OPENBLAS_NUM_THREADS"] = str(len(cores))
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, cores)


def end_with_parent(parent: int) -> None:
    """Make this process end soon after the one with this id, which started it, however it ends."""

    def watch() -> None:
        _wait_for_parent(parent, first)
        os._exit(1)

    first = os.getppid()  # a launcher may stand between the two
    threading.Thread(target=watch, daemon=True).start()


def _wait_for_parent(parent: int, first: int) -> None:
    if sys.platform == "win32":  # where a process keeps its parent's id for ever
        import _winapi

        with suppress(OSError):  # it has ended already
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
    else:
        while os.getppid() == first:
            time.sleep(_TICK_SECONDS)


class Pool:
    """Threads of this process."""

    def __init__(self, workers: int | None = None) -> None:
        self._workers = worker_count(workers)
        self._stop = threading.Event()
        self._threads = ThreadPoolExecutor(self._workers)

    def size(self) -> int:
        return self._workers

    def submit(self, work: Work, job: Any) -> Future[Any]:
        return self._threads.submit(self._work, work, job)

    def _work(self, work: Work, job: Any) -> Any:
        _here.is_stopped = self._stop.is_set
        return work(job)

    def close(self) -> None:
        self._stop.set()
        self._threads.shutdown(cancel_futures=True)

    def run(
        self, work: Work, jobs: Iterable[Any], tick: Callable[[], None] | None = None
    ) -> Iterator[Any]:
        """Yield `work(job)` for each job as it ends, calling `tick` now and then meanwhile."""
        waiting = iter(jobs)
        running: set[Future[Any]] = set()
        while True:
            room = max(self.size() * _JOBS_IN_HAND - len(running), 0)
            running |= {self.submit(work, job) for job in islice(waiting, room)}
            if not running:
                return
            done, running = wait(running, _TICK_SECONDS, FIRST_COMPLETED)
            for future in sorted(done, key=lambda each: each.exception() is not None):
                yield future.result()
            if tick:
                tick()


class ProcessPool(Pool):
    """Processes that start afresh and do not run the main script, so that needs no guard."""

    def __init__(self, workers: int | None = None) -> None:
        import loky

        self._workers = _process_count(workers)
        self._executor = loky.ProcessPoolExecutor(
            self._workers, initializer=_follow_parent, initargs=(os.getpid(),)
        )

    def submit(self, work: Work, job: Any) -> Future[Any]:
        return self._executor.submit(work, job)

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


class Cluster(Pool):
    """The workers of a Dask scheduler. It runs a lost worker's jobs again elsewhere."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise missing_extra("cluster", "--scheduler") from None
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"{address}: no Dask scheduler answers there ({error})") from None
        self._executor = self._client.get_executor(pure=False)
        self._size = 0.0, 1  # until when it holds, and its value

    def size(self) -> int:
        if time.monotonic() > self._size[0]:
            self._size = (
                time.monotonic() + _TICK_SECONDS,
                max(sum(self._client.nthreads().values()), 1),
            )
        return self._size[1]

    def submit(self, work: Work, job: Any) -> Future[Any]:
        import cloudpickle

        packed = cloudpickle.dumps((work, job), _PICKLE_PROTOCOL)
        return self._executor.submit(pickle.loads, pickle.dumps(_RemoteCall(packed)))

    def run(
        self, work: Work, jobs: Iterable[Any], tick: Callable[[], None] | None = None
    ) -> Iterator[Any]:
        from distributed import KilledWorker

        try:
            yield from super().run(work, jobs, tick)
        except KilledWorker, CancelledError:
            raise SetupError(
                "the cluster lost its scheduler, or several workers on one job"
            ) from None
        except ImportError as error:
            raise SetupError(f"a Dask worker lacks a module: {error}") from None

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.close()


class _RemoteCall:
    """A job that runs when it is unpickled. A scheduler sees only bytes, so it needs no playout."""

    def __init__(self, packed: bytes) -> None:
        self._packed = packed

    def __reduce__(self) -> tuple[Any, ...]:
        return _work_remotely, (VERSION, self._packed)


def _work_remotely(wanted_version: str, packed: bytes) -> Any:
    import distributed

    if wanted_version != VERSION:
        raise SetupError(f"a Dask worker has playout {VERSION}, not {wanted_version}")
    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    # Dask cannot stop a thread. It marks the task so when its client has let go, or died.
    _here.is_stopped = lambda: task.state == "cancelled"
    work, job = pickle.loads(packed)
    try:
        return work(job)
    except CancelledError:
        raise distributed.Reschedule from None  # dropped, unless somebody has come to want it again
    finally:
        del _here.is_stopped


@contextmanager
def open_pool(workers: int | None = None, scheduler: str | None = None) -> Iterator[Pool]:
    """A pool whose jobs are stopped when the block is left, by an error or Ctrl-C too."""
    pool = Pool(workers) if scheduler is None else Cluster(scheduler)
    try:
        yield pool
    finally:
        pool.close()

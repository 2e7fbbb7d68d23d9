"""What differs on Windows, with stand-ins for its system calls."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from playout.runtime import workers

WINDOWS = SimpleNamespace(platform="win32")


def test_a_process_on_windows_ends_with_its_parent_whose_id_it_keeps(monkeypatch):
    waited, has_ended = [], threading.Event()
    system = SimpleNamespace(
        SYNCHRONIZE=0,
        INFINITE=0,
        OpenProcess=lambda rights, inherits, process: f"handle of {process}",
        WaitForSingleObject=lambda handle, patience: waited.append(handle),
    )
    monkeypatch.setitem(sys.modules, "_winapi", system)
    monkeypatch.setattr(workers, "sys", WINDOWS)
    monkeypatch.setattr(os, "_exit", lambda status: has_ended.set())
    workers.end_with_parent(1234)
    assert has_ended.wait(60)
    assert waited == ["handle of 1234"]


def test_a_pool_on_windows_has_at_most_61_processes(monkeypatch):
    sizes = []

    def executor(size, *setup):
        sizes.append(size)
        return ThreadPoolExecutor(1)

    monkeypatch.setattr(workers, "sys", WINDOWS)
    monkeypatch.setattr(workers, "ProcessPoolExecutor", executor)
    assert list(workers.run_in_processes(abs, [-1], 64)) == [1]
    assert sizes == [61]

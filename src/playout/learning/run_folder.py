"""A training run's folder. Every file is written whole or not at all.

rounds/0001.safetensors, …    a checkpoint for each round, with the metrics so far
policy.safetensors            a copy of the round that is kept
metrics.csv, curves.png
"""

import csv
import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playout.learning.checkpoints import (
    CHECKPOINT,
    POLICY_FILE,
    Checkpoint,
    load_checkpoint,
    save_checkpoint,
)
from playout.runtime.errors import InputError
from playout.runtime.files import read_start
from playout.runtime.outputs import FileKind, FolderKind, remove_file, write_file
from playout.runtime.plots import PLOT, plot
from playout.runtime.settings import ADVICE

type Metrics = list[dict[str, Any]]  # a row for each round, from round 0

METRICS_FILE = "metrics.csv"
CURVES_FILE = "curves.png"
_ROUNDS = "rounds"
_ROUND_FILES = f"{_ROUNDS}/[0-9][0-9][0-9][0-9].safetensors"
_CURVES = ("return", "score", "value_loss", "policy_loss")
_METRICS_STARTS = tuple(
    f"round,steps,seconds,{name},{name}_low,{name}_high,".encode() for name in ("return", "score")
)


def _is_metrics(path: Path) -> bool:
    return read_start(path, max(map(len, _METRICS_STARTS))).startswith(_METRICS_STARTS)


METRICS = FileKind("the metrics of a training run", _is_metrics)
_LOCK = FileKind("a lock", lambda path: not path.stat().st_size)
CHECKPOINTS = FolderKind("a folder of checkpoints", {_ROUND_FILES: CHECKPOINT})
TRAINING_RUN = FolderKind(
    "a training run",
    CHECKPOINTS.marks,
    {POLICY_FILE: CHECKPOINT, METRICS_FILE: METRICS, CURVES_FILE: PLOT},
)


@dataclass(frozen=True)
class RunFolder:
    """One that has been checked and locked. With `force`, others' files are written over."""

    path: Path
    force: bool = False

    def _round_file(self, number: int) -> Path:
        return self.path / _ROUNDS / f"{number:04}.safetensors"

    def setting(self, name: str) -> Any:
        """As its first round has it, or None."""
        if not CHECKPOINT.matches(path := self._round_file(1)):
            return None
        return load_checkpoint(path).about.get("settings", {}).get(name)

    def read_rounds(self) -> list[Checkpoint]:
        """The checkpoints that are there, from round 1."""
        found: list[Checkpoint] = []
        while CHECKPOINT.matches(path := self._round_file(len(found) + 1)):
            found.append(load_checkpoint(path))
            about = found[-1].about
            if about.get("round") != len(found) or len(about.get("metrics", ())) != len(found) + 1:
                raise InputError(f"{path}: it is not round {len(found)} of a run")
        return found

    def check_nothing_is_undone(self, found: int, wanted: int) -> None:
        """A run may not end before the one that is there, or replace a lone policy."""
        has_policy_alone = not found and CHECKPOINT.matches(self.path / POLICY_FILE)
        if found > wanted or (has_policy_alone and not self.force):
            raise InputError(f"{self.path}: it holds a run that this one would undo; {ADVICE}")

    def save_round(self, checkpoint: Checkpoint) -> None:
        save_checkpoint(checkpoint, self._round_file(checkpoint.about["round"]), force=self.force)

    def remove(self) -> None:
        """Once it is unlocked, remove its checkpoints, and then itself if nothing else is there."""
        for path in sorted(self.path.glob(_ROUND_FILES), reverse=True):
            remove_file(path, CHECKPOINT)
        remove_file(self.path / ".lock", _LOCK)
        for folder in (self.path / _ROUNDS, self.path):
            with suppress(OSError):
                folder.rmdir()

    def publish(self, kept: Checkpoint, metrics: Metrics) -> None:
        """Write all that follows from the checkpoints."""
        save_checkpoint(kept, self.path / POLICY_FILE, force=self.force)
        text = io.StringIO()
        writer = csv.DictWriter(text, list(metrics[-1]))
        writer.writeheader()
        writer.writerows(metrics)
        write_file(self.path / METRICS_FILE, text.getvalue().encode(), METRICS, force=self.force)
        names = [name for name in _CURVES if name in metrics[-1]]
        with plot(self.path / CURVES_FILE, len(names), 3.6, force=self.force) as panels:
            for axes, name in zip(panels, names, strict=True):
                _draw_curve(axes, name, [row for row in metrics if name in row])


def _draw_curve(axes: Any, name: str, rows: list[Mapping[str, Any]]) -> None:
    numbers = [row["round"] for row in rows]
    axes.plot(numbers, [row[name] for row in rows], marker="o")
    if f"{name}_low" in rows[0]:
        low, high = ([row[f"{name}_{end}"] for row in rows] for end in ("low", "high"))
        axes.fill_between(numbers, low, high, alpha=0.2)
    axes.set(title=name.replace("_", " "), xlabel="round")
    axes.locator_params(axis="x", integer=True)

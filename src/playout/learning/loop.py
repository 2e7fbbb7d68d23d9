"""The loop that all training shares: rounds, their checkpoints, and the one that is kept."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from playout.learning.checkpoints import Checkpoint
from playout.learning.run_folder import TRAINING_RUN, Metrics, RunFolder
from playout.runtime import VERSION
from playout.runtime.errors import blame
from playout.runtime.files import PathLike, as_path
from playout.runtime.outputs import FolderKind, check_output, open_folder
from playout.runtime.statistics import mean_interval

type Progress = Callable[[int, int], None]  # the work done, and its total
type Report = Callable[[float], None]  # the share of a round that is done

PROGRESS_PER_ROUND = 100


class RoundResult(NamedTuple):
    checkpoint: Checkpoint  # the loop adds the run's settings and metrics to its `about`
    figures: dict[str, float]  # for its row of the metrics
    steps: int  # that it simulated


class Run(Protocol):
    """A round follows from the settings and the checkpoints, so a resumed run is the same."""

    game: str | None  # the name of what it is trained on
    settings: dict[str, Any]  # all that its rounds depend on

    def resume(self, last: Checkpoint) -> None:
        """Get ready to go on from a folder's last round, or raise `InputError` with the cause."""

    def first_figures(self) -> dict[str, float]:
        """The measurements of what it starts from."""

    def next_round(self, rounds: list[Checkpoint], report: Report) -> RoundResult:
        """The round that follows these."""


@dataclass(frozen=True)
class Destination:
    """Where a run is saved, if anywhere, with what the rule for outputs needs to know."""

    path: PathLike | None
    force: bool = False
    inputs: Iterable[object] = ()
    kind: FolderKind = TRAINING_RUN

    def check(self) -> None:
        check_output(self.path, self.kind, inputs=self.inputs, force=self.force)

    def earlier_setting(self, name: str) -> Any:
        """That of the run that is there, if any."""
        return None if self.path is None else RunFolder(as_path(self.path)).setting(name)

    @contextmanager
    def open(self) -> Iterator[RunFolder | None]:
        if self.path is None:
            yield None
            return
        with open_folder(self.path, self.kind, inputs=self.inputs, force=self.force) as path:
            yield RunFolder(path, self.force)


def run_rounds(
    run: Run, count: int, folder: RunFolder | None, progress: Progress | None
) -> Iterator[list[Checkpoint]]:
    """Yield the rounds so far: those that a folder has, if any, and then after each new one."""

    def report(share: float) -> None:
        if progress:
            progress(int((len(rounds) + share) * PROGRESS_PER_ROUND), count * PROGRESS_PER_ROUND)

    rounds = _resume(run, count, folder) if folder else []
    if rounds:
        yield rounds
    while len(rounds) < count:
        rounds.append(_next_round(run, rounds, report))
        if folder:
            folder.save_round(rounds[-1])
        yield rounds


def train_in_rounds(
    run: Run,
    count: int,
    destination: Destination,
    progress: Progress | None,
    is_over: Callable[[Metrics], bool] = lambda metrics: False,
) -> tuple[Checkpoint, Metrics]:
    """The round that is kept, and the metrics of all. A folder gets both after every round.

    Then `is_over` may end the run before its `count` of rounds.
    """
    with destination.open() as folder:
        for rounds in run_rounds(run, count, folder, progress):
            kept = _kept(rounds)
            metrics = rounds[-1].about["metrics"]
            if folder:
                folder.publish(kept, metrics)
            if is_over(metrics):
                break
    return kept, metrics


def _resume(run: Run, count: int, folder: RunFolder) -> list[Checkpoint]:
    rounds = folder.read_rounds()
    if rounds:
        with blame(folder.path):
            run.resume(rounds[-1])
    folder.check_nothing_is_undone(len(rounds), count)
    return rounds


def _next_round(run: Run, rounds: list[Checkpoint], report: Report) -> Checkpoint:
    number = len(rounds) + 1
    started = time.monotonic()
    report(0)
    first_row = {"round": 0, "steps": 0, "seconds": 0.0}
    metrics = rounds[-1].about["metrics"] if rounds else [first_row | run.first_figures()]
    made, figures, steps = run.next_round(rounds, report)
    report(1)
    seconds = metrics[-1]["seconds"] + time.monotonic() - started
    row = {"round": number, "steps": metrics[-1]["steps"] + steps, "seconds": round(seconds, 2)}
    about = {
        "game": run.game,
        "settings": run.settings | {"playout": VERSION},  # a record only: any version may go on
        "round": number,
        "metrics": [*metrics, row | figures],
    }
    return replace(made, about=made.about | about)


def _kept(rounds: list[Checkpoint]) -> Checkpoint:
    """The latest round that no earlier one clearly beats, on the same episodes."""
    best = max(rounds, key=lambda each: each.returns.mean())
    return next(each for each in reversed(rounds) if each is best or not _is_worse(each, best))


def _is_worse(first: Checkpoint, second: Checkpoint) -> bool:
    count = min(len(first.returns), len(second.returns))
    return mean_interval(first.returns[:count] - second.returns[:count])[1] < 0

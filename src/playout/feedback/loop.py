"""The loop that all training shares: rounds, their checkpoints, and the one that is kept."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Protocol

from playout.feedback import run_folder
from playout.feedback.evaluation import estimate
from playout.formats.policies import Checkpoint
from playout.runtime.files import PathLike
from playout.runtime.outputs import locked_folder

PROGRESS_PER_ROUND = 100
Metrics = list[dict[str, Any]]


class Run(Protocol):
    """A round's chance follows from the seed and its number, so a resumed run is the same."""

    settings: dict[str, Any]  # all that its rounds depend on

    def first_figures(self) -> dict[str, float]:
        """The measurements of what it starts from."""

    def next_round(
        self, rounds: list[Checkpoint], report: Callable[[float], None]
    ) -> tuple[Checkpoint, int]:
        """The next round, with only its own figures in `about`, and the steps that it simulated."""


def run_rounds(
    run: Run,
    count: int,
    out: PathLike | None,
    game: str | None,
    progress: Callable[[int, int], None] | None,
) -> tuple[Checkpoint, Metrics]:
    """The round that is kept, and the metrics of all. With `out`, it goes on from what is there."""

    def report(share: float) -> None:
        if progress:
            progress(int((len(rounds) + share) * PROGRESS_PER_ROUND), count * PROGRESS_PER_ROUND)

    with nullcontext() if out is None else locked_folder(out) as folder:
        rounds = run_folder.resume(folder, run.settings, count) if folder else []
        while len(rounds) < count:
            rounds.append(_next_round(run, rounds, game, report))
            if folder:
                run_folder.save_round(folder, rounds[-1])
                run_folder.publish(folder, _kept(rounds), rounds[-1].about["metrics"])
        kept, metrics = _kept(rounds), rounds[-1].about["metrics"]
        if folder:
            run_folder.publish(folder, kept, metrics)
    return kept, metrics


def _next_round(
    run: Run, rounds: list[Checkpoint], game: str | None, report: Callable[[float], None]
) -> Checkpoint:
    number, started = len(rounds) + 1, time.monotonic()
    report(0)
    first_row = {"round": 0, "steps": 0, "seconds": 0.0}
    metrics = rounds[-1].about["metrics"] if rounds else [first_row | run.first_figures()]
    made, steps = run.next_round(rounds, report)
    report(1)
    seconds = metrics[-1]["seconds"] + time.monotonic() - started
    row = {"round": number, "steps": metrics[-1]["steps"] + steps, "seconds": round(seconds, 2)}
    about = {"game": game, "settings": run.settings, "round": number}
    return Checkpoint(
        made.policy, made.value, made.returns, about | {"metrics": [*metrics, row | made.about]}
    )


def _kept(rounds: list[Checkpoint]) -> Checkpoint:
    """The latest round that no earlier one clearly beats, on the same episodes."""
    best = max(rounds, key=lambda each: each.returns.mean())
    return next(
        each
        for each in reversed(rounds)
        if each is best or estimate(each.returns - best.returns).high >= 0
    )

"""What commands print: results on standard output, and progress on a terminal's standard error."""

import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from playout.report.tables import Table

_WIDTH_OFF_TERMINAL = 200


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_tables(tables: Iterable[Table]) -> None:
    from rich import box, console, table

    width = None if sys.stdout.isatty() else _WIDTH_OFF_TERMINAL
    screen = console.Console(markup=False, highlight=False, emoji=False, width=width)
    for each in tables:
        grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name in each.header:
            grid.add_column(name, overflow="fold")
        for row in each.rows:
            grid.add_row(*map(_printable, row))
        screen.print(_printable(each.title), style="bold")
        screen.print(grid)
        screen.print(f"{each.note}\n" if each.note else "")


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


class _Notice(logging.Handler):
    said = False

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            print(record.getMessage(), file=sys.stderr)
        elif not self.said:
            self.said = True
            print("Compiling. This takes up to a minute, the first time only.", file=sys.stderr)


@cache
def announce_compiling() -> None:
    """Say so, once, if a kernel is not in the cache."""
    log = logging.getLogger("playout.runtime.cache")
    log.setLevel(logging.INFO)
    log.addHandler(_Notice())


def results_alone() -> Any:
    """A context in which whatever users' code prints goes to standard error."""
    return redirect_stdout(sys.stderr)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A function of a label, the work done and its total, which keeps a bar for each label."""
    if not sys.stderr.isatty():
        yield lambda label, done, total: None
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True)) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def show(label: str, done: int, total: int) -> None:
            if label not in tasks:
                tasks[label] = bars.add_task(label, total=total, completed=done)
            elif done < bars.tasks[tasks[label]].completed:  # the label's next job
                bars.reset(tasks[label], total=total)
            bars.update(tasks[label], completed=done, total=total)

        yield show

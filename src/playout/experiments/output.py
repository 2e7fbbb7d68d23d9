"""What every experiment leaves in its folder."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from playout.learning.run_folder import CHECKPOINTS
from playout.report.pages import REPORT_FILE, REPORT_PAGE, write_page
from playout.report.tables import Table, markdown
from playout.runtime.files import read_json, read_start
from playout.runtime.outputs import FileKind, FolderKind, write_file
from playout.runtime.plots import PLOT

VERSION = 1
SCALES = ("smoke", "standard", "paper")
_FORMAT = "playout-experiment"
_SUMMARY_FILE = "summary.json"
_TABLES_FILE = "tables.md"
_START_BYTES = 2**12


def json_kind(name: str, *keys: str) -> FileKind:
    """JSON objects with just these keys. `name` is as in `FileKind`."""

    def recognise(path: Path) -> bool:
        document = read_json(path)
        return isinstance(document, dict) and document.keys() == set(keys)

    return FileKind(name, recognise)


def _summary_kind(*keys: str) -> FileKind:
    def recognise(path: Path) -> bool:
        summary = read_json(path)
        is_stamped = isinstance(summary, dict) and summary.get("format") == _FORMAT
        return is_stamped and summary.keys() >= set(keys)

    return FileKind("this experiment's summary", recognise)


def _holds_tables(path: Path) -> bool:
    return bool(re.match(rb"### .*\n\n\| .* \|\n(\| --- )+\|\n", read_start(path, _START_BYTES)))


_TABLES = FileKind("an experiment's tables", _holds_tables)


def experiment_folder(
    name: str,
    key: str,
    *,
    plots: Iterable[str] = (),
    files: Mapping[str, FileKind] = {},
    marks: Mapping[str, FileKind] = {},
    runs: Mapping[str, FolderKind] = {},
) -> FolderKind:
    """The kind of an experiment's folder. `key` is one that only its own summary has."""
    common = {_TABLES_FILE: _TABLES, REPORT_FILE: REPORT_PAGE} | dict.fromkeys(plots, PLOT)
    return FolderKind(
        f"a run of {name}", {_SUMMARY_FILE: _summary_kind(key), **marks}, {**common, **files}, runs
    )


def round_files(run: Path) -> list[Path]:
    """A training run's checkpoints in order, without any files that the user has put with them."""
    return sorted(path for pattern in CHECKPOINTS.marks for path in run.glob(pattern))


def save(
    folder: Path,
    title: str,
    summary: dict[str, Any],
    tables: list[Table],
    plots: Iterable[str] = (),
    links: Iterable[tuple[str, str]] = (),
    *,
    force: bool,
) -> None:
    """`plots` and `links` name files that are in the folder already."""
    stamped = {"format": _FORMAT, "version": VERSION, **summary}
    text = json.dumps(stamped, indent=1)
    write_file(folder / _SUMMARY_FILE, text.encode(), _summary_kind(), force=force)
    text = "\n".join(map(markdown, tables))
    write_file(folder / _TABLES_FILE, text.encode(), _TABLES, force=force)
    write_page(folder, title, tables, plots, links, force=force)

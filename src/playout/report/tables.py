"""Tables of text, which the terminal, Markdown and HTML all show."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


def markdown(table: Table) -> str:
    lines = [table.header, ["---"] * len(table.header), *table.rows]
    grid = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"### {table.title}\n\n{grid}" + (f"\n{table.note}\n" if table.note else "")


def score_text(cell: dict[str, Any] | None) -> str:
    if cell is None:
        return ""
    interval = "exact" if cell.get("exact") else f"{cell['low']:.2f}-{cell['high']:.2f}"
    return f"{cell['score']:.3f} ({interval})"


def record_text(cell: dict[str, Any]) -> str:
    return f"{cell['wins']}-{cell['draws']}-{cell['losses']}"

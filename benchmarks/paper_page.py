"""Writes the tables of docs/action-models.md from docs/action-models.json.

Given the folder of `playout experiment action-models`, it first makes that file from its summary.
"""

import json
import sys
from pathlib import Path

from playout.experiments.action_models import tables
from playout.report.tables import markdown

PAGE = Path(__file__).resolve().parents[1] / "docs" / "action-models.md"
RESULTS = PAGE.with_suffix(".json")
MARK = "<!-- benchmarks/paper_page.py writes what follows. -->\n"


def page():
    written = map(markdown, tables(json.loads(RESULTS.read_text())))
    return "\n".join([PAGE.read_text().partition(MARK)[0] + MARK, *written])


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        text = Path(folder, "summary.json").read_text()
        summary = json.loads(text, parse_float=lambda digits: round(float(digits), 4))
        RESULTS.write_text(json.dumps(summary).replace('{"row"', '\n{"row"') + "\n")
    PAGE.write_text(page())

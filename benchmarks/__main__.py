"""All of docs/benchmarks.md. Run it as `python -m benchmarks` on an idle machine.

It needs the extra `dev`, Java and Chromium, mctx for planning, and the reference data for searches.
"""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
RUNS = (
    "speed",
    "environments",
    "environments coac",
    "planning",
    "files",
    "footprint",
    "interfaces",
)
failed = []
for run in RUNS:
    print(f"\n## {run}\n", flush=True)
    name, *words = run.split()
    command = [sys.executable, HERE / f"{name}.py", *words]
    variables = os.environ | {"PYTHONPATH": str(HERE.parent)}
    if subprocess.call(command, cwd=HERE.parent, env=variables):
        failed.append(run)
sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)

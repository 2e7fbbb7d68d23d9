"""All of docs/benchmarks.md. Run it as `python -m benchmarks` on an idle machine.

It needs the extra `dev`, Java and Chromium, mctx for planning, and the reference data for searches.
"""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
failed = []
for name in ("speed", "environments", "planning", "files", "footprint", "interfaces"):
    print(f"\n## {name}\n", flush=True)
    variables = os.environ | {"PYTHONPATH": str(HERE.parent)}
    if subprocess.call([sys.executable, HERE / f"{name}.py"], cwd=HERE.parent, env=variables):
        failed.append(name)
sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)

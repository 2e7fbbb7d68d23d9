"""Set playout up in .venv, and run it or its tests. This needs nothing but Python 3.11 or later.

python run.py quickstart    or any other playout command
python run.py test          the tests; further arguments go to pytest
python run.py check         ruff, mypy and import-linter
"""

import os
import subprocess
import sys
import tempfile
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = Path(os.environ.get("PLAYOUT_VENV", ROOT / ".venv"))
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
FIRST_LANE = ["tests/arena", "tests/cli", "tests/feedback"]  # they take half of the time


def call(program, *arguments, cwd=ROOT, stdout=None):
    if status := subprocess.call([PROGRAMS / program, *arguments], cwd=cwd, stdout=stdout):
        sys.exit(status)


def test_all():
    """The tests in two lanes. The second first runs those marked `bounds` with bounds checks."""

    def second_lane(log):
        options = {"cwd": ROOT, "stdout": log, "stderr": subprocess.STDOUT}
        command = [PROGRAMS / "pytest", "-p", "no:cacheprovider"]
        checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "1"}  # to compile sooner
        status = subprocess.call([*command, "-m", "bounds"], env=checked, **options)
        others = [f"--ignore={folder}" for folder in FIRST_LANE]
        return status or subprocess.call([*command, *others], **options)

    with tempfile.TemporaryFile("w+") as log, ThreadPoolExecutor(1) as pool:
        second = pool.submit(second_lane, log)
        status = subprocess.call([PROGRAMS / "pytest", *FIRST_LANE], cwd=ROOT) or second.result()
        pool.shutdown()
        log.seek(0)
        print(f"\nWith bounds checks, and then the other folders:\n{log.read()}")
    sys.exit(status)


def install(extra):
    """Install, unless that was done with the present pyproject.toml."""
    stamp, project = ENVIRONMENT / f"installed-{extra}", (ROOT / "pyproject.toml").read_text()
    if not stamp.exists() or stamp.read_text() != project:
        print(f"Installing playout in {ENVIRONMENT} ...", file=sys.stderr)
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
        target = f".[{extra}]" if extra else "."
        call("python", "-m", "pip", "install", "--quiet", "--editable", target, stdout=sys.stderr)
        call("python", "-m", "compileall", "-q", "src")  # as pip does, except for editable code
        stamp.write_text(project)


def main(command="--help", *arguments):
    if command == "test":
        install("dev")
        if arguments:
            call("pytest", *arguments)
        else:
            test_all()
    elif command == "check":
        install("dev")
        call("ruff", "check")
        call("ruff", "format", "--check")
        call("mypy")
        call("lint-imports")
    else:
        install("")
        call("playout", command, *arguments, cwd=Path.cwd())


if __name__ == "__main__":
    if sys.version_info < (3, 11):
        sys.exit("playout needs Python 3.11 or later")
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)

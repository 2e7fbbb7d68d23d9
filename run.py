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
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = Path(os.environ.get("PLAYOUT_VENV", ROOT / ".venv"))
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def call(program, *arguments, cwd=ROOT, stdout=None):
    if status := subprocess.call([PROGRAMS / program, *arguments], cwd=cwd, stdout=stdout):
        sys.exit(status)


def test_all():
    """The tests, and beside them those marked `bounds` again, with Numba's bounds checks."""
    command = [PROGRAMS / "pytest", "-m", "bounds", "-p", "no:cacheprovider"]
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    with tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen(command, cwd=ROOT, env=checked, stdout=log) as second:
            status = subprocess.call([PROGRAMS / "pytest"], cwd=ROOT)
        log.seek(0)
        print(f"\nWith bounds checks:\n{log.read()}")
    sys.exit(status or second.returncode)


def install(extra):
    """Install, unless that was done with the present pyproject.toml."""
    stamp, project = ENVIRONMENT / f"installed-{extra}", (ROOT / "pyproject.toml").read_text()
    if not stamp.exists() or stamp.read_text() != project:
        print(f"Installing playout in {ENVIRONMENT} ...", file=sys.stderr)
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
        target = f".[{extra}]" if extra else "."
        call("python", "-m", "pip", "install", "--quiet", "--editable", target, stdout=sys.stderr)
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
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("playout needs Python 3.11 or later")
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)

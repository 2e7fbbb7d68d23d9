"""Set playout up in .venv, and run it or its tests. This needs nothing but Python 3.14 or later.

python run.py quickstart    or any other playout command
python run.py test          all the tests, on every core
python run.py test quick    all but those marked `slow`; any other arguments go to pytest
python run.py check         ruff, mypy and import-linter

It takes the Python that .python-version names if that is installed, and else the one that runs it.
PLAYOUT_PYTHON names another, and PLAYOUT_VENV another folder for the environment.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = Path(os.environ.get("PLAYOUT_VENV", ROOT / ".venv"))
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
ON_EVERY_CORE = ("--numprocesses=auto", "--dist=worksteal")
BOUNDS_CHECKED = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "1"}  # less optimised, to compile sooner


def call(program, *arguments, cwd=ROOT, **options):
    if status := subprocess.call([PROGRAMS / program, *arguments], cwd=cwd, **options):
        sys.exit(status)


def is_new_enough(python):
    """Whether a command starts Python 3.14 or later."""
    with suppress(OSError):
        probe = [*python, "-c", "import sys; sys.exit(sys.version_info < (3, 14))"]
        return subprocess.run(probe, capture_output=True, cwd=ROOT).returncode == 0
    return False


def find_python():
    version = (ROOT / ".python-version").read_text().strip()
    preferred = ["py", f"-{version}"] if os.name == "nt" else [f"python{version}"]
    named = os.environ.get("PLAYOUT_PYTHON")
    for python in [[named]] if named else [preferred, [sys.executable]]:
        if is_new_enough(python):
            return python
    sys.exit("playout needs Python 3.14 or later")


def install(extra):
    """Install, unless that was done with the present pyproject.toml."""
    stamp = ENVIRONMENT / f"installed-{extra}"
    project = (ROOT / "pyproject.toml").read_text()
    if stamp.exists() and stamp.read_text() == project:
        return
    print(f"Installing playout in {ENVIRONMENT} ...", file=sys.stderr)
    if not (ENVIRONMENT / "pyvenv.cfg").exists():
        subprocess.run([*find_python(), "-m", "venv", ENVIRONMENT], check=True, cwd=ROOT)
    elif not is_new_enough([PROGRAMS / "python"]):
        sys.exit(f"{ENVIRONMENT} has a Python before 3.14; remove that folder, and run this again")
    target = f".[{extra}]" if extra else "."
    call("python", "-m", "pip", "install", "--quiet", "--editable", target, stdout=sys.stderr)
    call("python", "-m", "compileall", "-q", "src")  # as pip does, except for editable code
    stamp.write_text(project)


def test(arguments):
    if not arguments:
        call("pytest", *ON_EVERY_CORE)
        print("\nThose marked `bounds` again, with Numba's bounds checks:", flush=True)
        call("pytest", *ON_EVERY_CORE, "-m", "bounds", env=os.environ | BOUNDS_CHECKED)
    elif arguments[0] == "quick":
        call("pytest", *ON_EVERY_CORE, "-m", "not slow", *arguments[1:])
    else:
        call("pytest", *arguments)


def main(command="--help", *arguments):
    if command == "test":
        install("dev")
        test(arguments)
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
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)

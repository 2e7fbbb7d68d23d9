"""The command line: parse, call, print. Commands import what they need only when they run."""

import io
import os
import signal
import sys
import threading
from typing import Any, NoReturn

import typer

from playout.cli import (
    convert,
    evaluate,
    experiment,
    fetch,
    learn,
    listing,
    play,
    quickstart,
    report,
    serve,
    tournament,
    train,
    tune,
    verify,
    view,
)
from playout.cli.collector import put_off_full_passes
from playout.cli.output import announce_compiling
from playout.runtime import VERSION
from playout.runtime.errors import InputError

BAD_INPUT = 2
_INTERRUPT_AGAIN_SECONDS = 0.05

app = typer.Typer(
    help="Learned tree search for real-time games.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "token_normalize_func": str.lower},
)
app.command("quickstart")(quickstart.command)
app.command("play")(play.command)
app.command("tournament")(tournament.command)
app.command("report")(report.command)
app.command("learn")(learn.command)
app.command("train")(train.command)
app.command("tune")(tune.command)
app.command("evaluate")(evaluate.command)
app.command("experiment")(experiment.command)
app.command("view")(view.command)
app.command("verify")(verify.command)
app.command("convert")(convert.command)
app.command("serve")(serve.command)
app.command("fetch")(fetch.command)
app.command("list")(listing.command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(VERSION)
        raise typer.Exit


@app.callback()
def _common(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Print it."),
) -> None:
    if sys.stderr.isatty():
        announce_compiling()


def _repeat_lost_interrupt(lost: Any) -> None:
    """Python drops an exception in a callback, and LLVM makes many while it compiles.

    An object of llvmlite's that Ctrl-C left half made fails in its destructor, which does no harm.
    """
    trace = lost.exc_traceback
    if isinstance(lost.exc_value, KeyboardInterrupt):
        threading.Timer(_INTERRUPT_AGAIN_SECONDS, signal.raise_signal, [signal.SIGINT]).start()
    elif not (trace and "llvmlite" in trace.tb_frame.f_code.co_filename):
        sys.__unraisablehook__(lost)


def main() -> None:
    put_off_full_passes()
    sys.unraisablehook = _repeat_lost_interrupt
    sys.path.append(os.curdir)  # for users' own bots and simulators
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # its encoding may lack a name's letters
    try:
        status = app(None if sys.argv[1:] else ["--help"], "playout", standalone_mode=False)
    except typer.TyperException as error:
        _refuse(error.format_message())
    except InputError as error:
        _refuse(str(error))
    sys.exit(status or 0)


def _refuse(cause: str) -> NoReturn:
    print(f"error: {' '.join(cause.splitlines())}", file=sys.stderr)
    sys.exit(BAD_INPUT)

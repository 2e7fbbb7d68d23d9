"""The JVM, which is started once and never stopped, and its errors as ours."""

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import jpype
import jpype.config
from jpype import JClass

from playout.microrts.bots.external.jvm_stack import stack_options
from playout.microrts.bots.protocol import BotFailedError
from playout.runtime.errors import InputError, SetupError

_OPTIONS = (
    "-Djava.awt.headless=true",
    "-Xrs",  # SIGTERM and Ctrl-C stay Python's
    # Standard output stays ours.
    "-XX:+DisplayVMOutputToStderr",
    "-Xlog:disable",
    "-Xlog:all=warning:stderr",
)
_JPYPE_QUEUE = "org.jpype.ref.JPypeReferenceQueue"
_ENGINE_REMEDY = (
    "; if the bot was compiled against another microRTS, such as today's, give that one's jar or "
    "folder of classes with engine=, and any library with jar="
)
# What shows that a bot is not set up as it needs, whenever it is thrown, and what to do about it.
_REMEDIES = {
    "java.lang.IncompatibleClassChangeError": _ENGINE_REMEDY,
    "java.lang.NoClassDefFoundError": _ENGINE_REMEDY,
    "java.lang.VerifyError": _ENGINE_REMEDY,
    "java.lang.UnsupportedClassVersionError": "; install a newer JDK, and set JAVA_HOME to it",
    "java.lang.UnsatisfiedLinkError": "; name its folder in JAVA_TOOL_OPTIONS=-Djava.library.path=",
}

_starting = threading.Lock()
_owners: list[int] = []  # the process that started it


def start() -> None:
    """Start it, unless it runs. What Java prints then goes to standard error."""
    with _starting:
        if jpype.isJVMStarted():
            if _owners and os.getpid() not in _owners:
                raise SetupError("Java does not survive a fork; start processes with 'spawn'")
            return
        try:
            jpype.startJVM(*_OPTIONS, *stack_options(), ignoreUnrecognized=True, interrupt=False)
        except (jpype.JVMNotFoundException, OSError, RuntimeError) as error:
            raise SetupError(
                f"a Java bot needs Java; install a JDK, or set JAVA_HOME ({error})"
            ) from None
        _owners.append(os.getpid())
        # To destroy it at exit, JPype would wait for every thread that a bot has left running.
        jpype.config.onexit = False
        atexit.register(_part_from_python)
        _unlink_collectors()
        system = JClass("java.lang.System")
        system.setOut(system.err)
        # Java calls the starting thread its main one. It comes back as a daemon, when needed.
        JClass("java.lang.Thread").detach()


def _unlink_collectors() -> None:
    """Keep JPype from running Python's collector in full after each pass of Java's.

    That holds the GIL for 50 ms or more, which would count against a bot that is about to answer.
    JPype hears of a pass when its sentinel is collected, so it gets one that never is.
    """
    queue = JClass(_JPYPE_QUEUE).getInstance()
    with suppress(JClass("java.lang.NoSuchFieldException")):
        sentinel = queue.getClass().getDeclaredField("sentinel")
        sentinel.setAccessible(True)
        sentinel.set(queue, JClass("java.lang.ref.PhantomReference")(None, None))


def _part_from_python() -> None:
    """Stop JPype's thread that calls into Python, since the JVM outlives the interpreter."""
    if os.getpid() in _owners and jpype.isJVMStarted():
        JClass(_JPYPE_QUEUE).getInstance().stop()


@contextmanager
def java_errors(usual: type[InputError] = BotFailedError) -> Iterator[None]:
    """Raise what Java throws as `usual`. Classes that do not fit together are a `SetupError`."""
    try:
        yield
    except jpype.JException as error:
        causes = _causes(error)
        for cause in causes:
            if remedy := _remedy_for(cause):
                raise SetupError(_describe(cause) + remedy) from error
        thrown = next(each for each in causes if not _is_wrapper(each) or each is causes[-1])
        raise usual(_describe(thrown)) from error


def _causes(error: Any) -> list[Any]:
    causes = [error]
    while (cause := causes[-1].getCause()) is not None and cause not in causes:
        causes.append(cause)
    return causes


def _is_wrapper(error: Any) -> bool:
    kinds = "java.lang.reflect.InvocationTargetException", "java.lang.ExceptionInInitializerError"
    return isinstance(error, tuple(map(JClass, kinds)))


def _remedy_for(error: Any) -> str | None:
    return next((each for kind, each in _REMEDIES.items() if isinstance(error, JClass(kind))), None)


def _describe(error: Any) -> str:
    """On one line, with the innermost place in the bot or the engine."""
    frames = (each for each in error.getStackTrace() if each.getModuleName() is None)
    frame = next(frames, None)
    is_told = frame is not None and not str(frame.getClassName()).startswith("playout.")
    return " ".join(str(error.toString()).split()) + (f" at {frame}" if is_told else "")

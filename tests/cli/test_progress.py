import io
import sys

from playout.cli.output import progress_bars


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown_on(stream, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream)
    with progress_bars() as show:
        show("[games]", 5, 5)
        show("[games]", 1, 8)
        show("[games]", 3, 8)
        show("Fitting", 2, 4)
    return stream.getvalue()


def test_a_terminal_gets_a_bar_for_each_labels_latest_job(monkeypatch):
    shown = shown_on(Terminal(), monkeypatch)
    last = shown[shown.rindex("[games]") :]
    assert [part for part in ("3/8", "Fitting", "2/4") if part not in last] == []


def test_a_pipe_gets_no_progress(monkeypatch):
    assert shown_on(io.StringIO(), monkeypatch) == ""

"""microRTS's own tournament class against one of our servers."""

import re

from playout.microrts.bots import server
from playout.microrts.formats import archive
from tests.support import java, needs_java, served

pytestmark = needs_java
CYCLES = 30
BUDGET_MS = 60_000  # so that a busy machine forfeits nothing


def test_no_game_is_lost_to_open_connections_or_the_opponents_analysis(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 5)
    board = archive.fetched_file("maps/16x16/EightBasesWorkers16x16.xml")
    with served("worker-rush", silence=0.3) as port:
        lines = java("Cup", 2, CYCLES, BUDGET_MS, 400, tmp_path, board, port)
    games = [line.split()[4:] for line in lines if re.fullmatch(r"(-?\d+\t){7}-?\d+", line)]
    assert games == [[str(CYCLES), "-1", "-1", "-1"]] * 8  # no winner, crash or timeout

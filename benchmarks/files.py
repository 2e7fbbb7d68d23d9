"""Loading and saving microRTS's files, beside Java. Run it as `python -m benchmarks.files`."""

import subprocess
from functools import partial
from pathlib import Path

import playout
from benchmarks.interfaces import crowd, file, game, seconds_of, spell
from playout.microrts.formats import archive
from playout.report.tables import Table, markdown

STATES = "A state of 400 units", crowd(10), playout.load_state, playout.save_state
GAMES = "A game of 3000 cycles", game(10), playout.load_replay, playout.save_replay
FILES = {"state.xml": STATES, "state.json": STATES, "game.xml": GAMES, "game.zip": GAMES}


def in_java(path):
    program = Path(__file__).with_name("TimeFiles.java")
    command = ["java", "-cp", archive.fetch() / "microrts.jar", program, path]
    return map(float, subprocess.check_output(command).split())


rows = []
for name, (label, content, load, save) in FILES.items():
    save(content, path := file(name, 10))
    row = [f"{label}, {path.suffix}"]
    calls = partial(load, path), partial(save, content, path)
    for theirs, call in zip(in_java(path), calls, strict=True):
        ours = seconds_of(call, is_warm=False)
        row += [spell(theirs), spell(ours), f"{theirs / ours:.1f}"]
    rows.append(row)
header = ["File", "Loading: Java", "playout", "Times", "Saving: Java", "playout", "Times"]
print(markdown(Table("Files", header, rows)))

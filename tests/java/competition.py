"""Games in Java's own tournament class, to hold ours against."""

import os
import subprocess
from pathlib import Path

from playout.microrts.formats import archive


def in_competition(games, classpath, ms=100):
    """The winner, the last cycle and who crashed, in each (map, class, class, fog, folder)."""
    maps = archive.fetched_maps()
    words = []
    for name, first, second, fog, folder in games:
        Path(folder).mkdir(parents=True, exist_ok=True)
        words += [maps.get(name, name), first, second, "fog" if fog else "clear", folder]
    source = Path(__file__).with_name("Competition.java")
    command = ["java", f"-Dms={ms}", "-cp", os.pathsep.join(map(str, classpath)), source, *words]
    lines = subprocess.check_output(command, text=True).splitlines()
    return [tuple(map(int, line.split())) for line in lines]

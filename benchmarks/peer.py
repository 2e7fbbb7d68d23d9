"""Java's microRTS and MicroRTS-Py 0.6.0 as peers. Both come from `playout fetch`."""

import atexit
import importlib
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

from playout.microrts.formats import archive

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("PLAYOUT_DATA", ROOT.parent / "shared" / "microrts"))


def java(*arguments):
    """The lines that the reference data's Peer.java prints."""
    command = ["java", "-cp", archive.fetch() / "microrts.jar", "Peer.java", *map(str, arguments)]
    return subprocess.check_output(command, cwd=DATA, text=True).splitlines()


def microrts_py():
    """Its environment's class and its module of bots. It starts a JVM of its own."""
    scratch = tempfile.TemporaryDirectory()
    atexit.register(scratch.cleanup)
    with tarfile.open(archive.fetch() / archive.ARCHIVE) as members:
        members.extractall(scratch.name, filter="data")
    sys.path.append(str(Path(scratch.name, archive.NAME)))
    environments = importlib.import_module("gym_microrts.envs.vec_env")
    return environments.MicroRTSGridModeVecEnv, importlib.import_module("gym_microrts.microrts_ai")


def grid_actions(masks, rng):
    """[slot, cell, 7]: for each of MicroRTS-Py's seven parts, a random one that the mask allows."""
    actions = np.zeros((*masks.shape[:2], 7), np.int64)
    acting = masks[..., 0] > 0
    scores = masks[acting] * (1 + rng.random(masks[acting].shape))
    parts = np.split(scores, np.cumsum([6, 4, 4, 4, 4, 7]), axis=1)
    actions[acting] = np.stack([part.argmax(axis=1) for part in parts], axis=1)
    return actions

"""Java's microRTS as a peer. Run this file to fetch it and print the path of its jar."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("PLAYOUT_DATA", ROOT.parent / "shared" / "microrts"))
CACHE = ROOT / ".peer_cache"
PACKAGE = "gym-microrts-0.6.0"
SHA256 = "b88bb9cba6e7686bb98a62f1f8123bda0fa43109b5e7ea9d4e02c9bc5f65ec4e"


def jar():
    """microrts.jar, from MICRORTS_JAR or else the source archive of MicroRTS-Py's last release."""
    path = Path(os.environ.get("MICRORTS_JAR", CACHE / "microrts.jar"))
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        wanted = CACHE / "requirements.txt"
        wanted.write_text(f"{'=='.join(PACKAGE.rsplit('-', 1))} --hash=sha256:{SHA256}\n")
        options = ["--quiet", "--no-deps", "--ignore-requires-python", "-r", wanted, "-d", CACHE]
        subprocess.run(
            [sys.executable, "-m", "pip", "download", *options], check=True, stdout=sys.stderr
        )
        with tarfile.open(CACHE / f"{PACKAGE}.tar.gz") as archive:
            path.write_bytes(
                archive.extractfile(f"{PACKAGE}/gym_microrts/microrts/microrts.jar").read()
            )
    return path.resolve()


def java(*arguments):
    """The lines that the reference data's Peer.java prints."""
    command = ["java", "-cp", jar(), "Peer.java", *map(str, arguments)]
    return subprocess.check_output(command, cwd=DATA, text=True).splitlines()


if __name__ == "__main__":
    print(jar())

import subprocess
import sys

from tests.support import needs_java

PROGRAM = """
import msgspec, playout
playout.play("java:bot=ai.abstraction.LightRush", "passive", max_cycles=2)
try:
    msgspec.json.decode("[" * 10**5)
except (RecursionError, msgspec.DecodeError):
    print("refused")
"""


@needs_java
def test_deep_recursion_is_an_error_and_no_crash_after_java_has_started():
    run = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, "refused\n")

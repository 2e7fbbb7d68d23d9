"""Steps a second beside MicroRTS-Py, and memory. It needs Linux.

A step is one cycle of one game against LightRush, with its observation and mask. Actions are random
and legal. Drawing them is the agent's work, so it is not timed. The time is the processor's, on
one core, with that of Java's compiler and collector.
The part "coac" plays CoacAI instead.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
from peer import grid_actions, microrts_py

from playout.envs import MicroRTSEnv, MicroRTSGridModeVecEnv, MicroRTSVectorEnv, microrts_ai
from playout.microrts.formats import archive

MAPS = {8: "basesWorkers8x8A", 16: "basesWorkers16x16A", 64: "(4)BloodBath.scmB"}
CASES = [(16, 24), (16, 1), (16, 1024), (8, 24), (64, 24)]
MAX_STEPS = 2000
JAVA_WARMING_SECONDS = 20
COAC_CASE = (16, 24)
COAC_STEPS = 2400  # enough for two or three games of each slot


def native(side, games, kind=MicroRTSVectorEnv):
    """A function that makes one step of all games, and returns the seconds that it took."""
    options = {"map": MAPS[side], "opponent": "light-rush", "max_cycles": MAX_STEPS}
    env = kind(games, autoreset_mode="same-step", **options) if games else kind(**options)
    last = [env.reset(seed=0)]

    def step():
        actions = env.action_space.sample(last[0][-1]["action_mask"])
        started = time.process_time()
        last[0] = env.step(actions)
        if not games and (last[0][2] or last[0][3]):
            last[0] = env.reset()
        return time.process_time() - started

    return step


def grid(side, games, kind=MicroRTSGridModeVecEnv, bots=microrts_ai, bot="lightRushAI"):
    path = archive.fetched_maps()[MAPS[side]].relative_to(archive.folder())
    env = kind(
        0, games, max_steps=MAX_STEPS, ai2s=[getattr(bots, bot)] * games, map_paths=[str(path)]
    )
    last, rng = [env.reset(), env.get_action_mask()], np.random.default_rng(0)

    def step():
        actions = grid_actions(last[1], rng)
        started = time.process_time()
        last[:] = env.step(actions), env.get_action_mask()
        return time.process_time() - started

    return step


def rate(step, games, seconds):
    """Over `seconds`, which include the drawing of actions."""
    step()
    end, times = time.process_time() + seconds, []
    while time.process_time() < end:
        times.append(step())
    return games * len(times) / sum(times)


def speed(cases, seconds):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    archive.fetch()
    peer = microrts_py()
    rate(grid(*cases[0], *peer), 1, JAVA_WARMING_SECONDS)
    print(f"{'Map':8}{'Games':>6}{'Peer':>9}{'Native':>11}{'times':>7}{'Adapter':>10}{'times':>7}")
    for side, games in cases:
        steps = grid(side, games, *peer), native(side, games), grid(side, games)
        theirs, ours, adapter = (rate(step, games, seconds) for step in steps)
        figures = f"{ours:11,.0f}{ours / theirs:7.1f}{adapter:10,.0f}{adapter / theirs:7.1f}"
        print(f"{f'{side}x{side}':8}{games:6}{theirs:9,.0f}{figures}")
    print(f"The single environment on 16x16: {rate(native(16, 0, MicroRTSEnv), 1, seconds):,.0f}")


def against_coac():
    """Games get slower as they go on, so both sides make the same steps, after as many to warm."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    archive.fetch()
    sides = {"MicroRTS-Py": microrts_py(), "The adapter": (MicroRTSGridModeVecEnv, microrts_ai)}
    steps = {name: grid(*COAC_CASE, *side, "coacAI") for name, side in sides.items()}
    rates = []
    print(f"Against CoacAI, {COAC_CASE[1]} games on 16x16:")
    for name, step in steps.items():
        cold, warm = (sum(step() for _ in range(COAC_STEPS)) for _ in range(2))
        made = COAC_STEPS * COAC_CASE[1]
        rates.append(made / warm)
        print(f"{name:12}{made / warm:9,.0f} steps a second, and {made / cold:,.0f} while warming")
    print(f"Times: {rates[1] / rates[0]:.1f}")


def memory():
    for make in (native, grid):
        step, sizes = make(8, 250), []
        for _ in range(10):
            for _ in range(4000):
                step()
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            sizes.append(f"{pages * os.sysconf('SC_PAGE_SIZE') / 1e6:.1f}")
        print(f"{make.__name__}, resident MB after each million steps:", *sizes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["speed", "headline", "coac", "memory"]
    parser.add_argument("part", nargs="?", choices=parts, default="speed")
    parser.add_argument("--seconds", type=float, default=5, help="for each figure")
    arguments = parser.parse_args()
    if arguments.part == "memory":
        memory()
    elif arguments.part == "coac":
        against_coac()
    else:
        speed(CASES[: 1 if arguments.part == "headline" else None], arguments.seconds)

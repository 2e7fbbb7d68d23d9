from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import playout
from playout.cli import options
from playout.cli.collector import skip_pass_at_exit
from playout.cli.output import print_json, results_alone


def command(
    player0: Annotated[str, Argument(help="A bot, such as naive-mcts:playouts=200.")],
    player1: Annotated[str, Argument(help="Its opponent.")],
    map: Annotated[
        str, Option(help="A bundled name, or a map or state file.")
    ] = "OneBaseWorker8x8",
    seed: options.Seed = 0,
    save: Annotated[
        Path | None, Option(help="Save a .replay, or a microRTS trace: .zip, .xml or .json.")
    ] = None,
    table: options.Table = "1",
    conflicts: options.Conflicts = None,
    max_cycles: options.MaxCycles = 3000,
    idle_cycles: options.IdleCycles = 300,
    fog: options.Fog = False,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Play one game."""
    from playout.microrts.arena.entrants import named_files
    from playout.microrts.bots.registry import is_built_in
    from playout.microrts.formats.replays import RECORDED_GAME, check_game_name
    from playout.runtime.outputs import check_output

    if is_built_in(player0) and is_built_in(player1):
        skip_pass_at_exit()
    if save:
        check_game_name(save)
        inputs = [map, table, *named_files(player0), *named_files(player1)]
        check_output(save, RECORDED_GAME, inputs=inputs, force=force)
    with results_alone():
        result = playout.play(
            player0,
            player1,
            map,
            seed,
            table=table,
            conflicts=conflicts,
            max_cycles=max_cycles,
            idle_cycles=idle_cycles,
            fog=fog,
        )
    if save:
        playout.save_replay(result.replay, save, force=force)
    if as_json:
        players = {"map": result.map, "player0": result.bots[0], "player1": result.bots[1]}
        print_json(players | {"seed": seed, "winner": result.winner, "cycles": result.cycles})
    elif result.winner is None:
        print(f"Draw at cycle {result.cycles}.")
    else:
        print(
            f"Player {result.winner} ({result.bots[result.winner]}) wins at cycle {result.cycles}."
        )

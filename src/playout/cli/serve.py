import sys
from typing import Annotated

from typer import Argument, Option

from playout.cli import options


def command(
    bot: Annotated[str, Argument(help="A bot, such as informed-mcts:ms=100.")],
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(help="0 takes any free port.")] = 9898,
    connect: Annotated[
        bool, Option("--connect", help="Do not listen: join a game in its server mode there.")
    ] = False,
    fog: Annotated[
        bool, Option("--fog", help="The game has fog of war. [default: once a state shows it]")
    ] = False,
    silence: Annotated[
        float, Option(help="Hang up on a game that pauses for so many seconds within a request.")
    ] = 300,
    player: Annotated[
        int | None, Option(help="Its seat, if known. Otherwise it prepares for both.")
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Play inside Java's microRTS, over its socket protocol."""
    from playout.microrts.bots.server import Server
    from playout.microrts.bots.service import Service

    service = Service(bot, seed, fog, silence, player)
    if connect:
        service.connect(host, port)
        return
    with Server(service, host, port) as server:
        print(f"{service.name} listens on {host}:{server.port}", file=sys.stderr)
        server.serve_forever()

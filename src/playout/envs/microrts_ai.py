"""MicroRTS-Py's names for bots. Each is a function that gives one of our specs."""

from collections.abc import Callable
from typing import Any


def _named(name: str, spec: str) -> Callable[..., str]:
    def factory(table: Any = None) -> str:
        return spec

    factory.__doc__ = f"The spec {spec!r}, for any unit table."
    factory.__name__ = factory.__qualname__ = name
    return factory


_SPECS = {
    "passiveAI": "passive",
    "randomAI": "random-single",
    "randomBiasedAI": "random-biased",
    **dict.fromkeys(("workerRushAI", "POWorkerRush"), "worker-rush"),
    **dict.fromkeys(("lightRushAI", "POLightRush"), "light-rush"),
    "POHeavyRush": "heavy-rush",
    "PORangedRush": "ranged-rush",
    "naiveMCTSAI": "naive-mcts:playouts=1000",  # about what Java runs in its 100 ms
    **{name: f"java:bot={name}" for name in ("mayari", "tiamat", "droplet", "izanagi", "rojo")},
    "coacAI": "java:bot=coac",
    "mixedBot": "java:bot=mixed-bot",
    "guidedRojoA3N": "java:bot=guided-rojo",
}
globals().update({name: _named(name, spec) for name, spec in _SPECS.items()})
__all__ = [*_SPECS, "ALL_AIS"]

# MicroRTS-Py's list, which despite its name has only these.
ALL_AIS = [
    globals()[name]
    for name in (
        "randomBiasedAI",
        "randomAI",
        "passiveAI",
        "workerRushAI",
        "lightRushAI",
        "coacAI",
        "naiveMCTSAI",
    )
]

"""Gymnasium, PettingZoo and MicroRTS-Py environments. `__init__.pyi` lists the public names."""

import gymnasium
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

for _game, _module in (("MicroRTS", "rts"), ("Moba", "moba")):
    gymnasium.register(
        f"playout/{_game}-v0",
        f"{__name__}.{_module}:{_game}Env",
        vector_entry_point=f"{__name__}.{_module}:{_game}VectorEnv",
    )

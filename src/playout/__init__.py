"""Learned tree search for real-time games. `__init__.pyi` lists the public names."""

import lazy_loader

from playout import runtime

__version__ = runtime.VERSION
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

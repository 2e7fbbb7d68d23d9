"""Inline display in notebooks, for classes that lie below the viewer."""

from importlib import import_module


class Viewable:
    __slots__ = ()

    def _repr_html_(self) -> str:
        return import_module("playout").view(self)._repr_html_()

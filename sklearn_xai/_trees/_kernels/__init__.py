"""Compiled code. Reach it through ``kernels()``, which imports numba on first use."""

from ._exact import count_sets, descend, look_up, number_players
from ._overwrite import overwrite
from ._walk import walk

__all__ = ["count_sets", "descend", "look_up", "number_players", "overwrite", "walk"]

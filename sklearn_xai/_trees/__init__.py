"""Tree models in one flat format, and compiled algorithms on it."""

from ._format import HASH_BITS
from ._reading import ROWS, Trees, kernels, read_trees

__all__ = ["HASH_BITS", "ROWS", "Trees", "kernels", "read_trees"]

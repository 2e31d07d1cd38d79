"""Tree models in one flat format, and compiled algorithms on it."""

from ._reading import Trees, read_trees

__all__ = ["Trees", "read_trees"]

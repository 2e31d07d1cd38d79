"""Exact Shapley values where the output is a sum of trees."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base import Method, Rows
from .._evaluation import Job
from .._model import Declined
from .._trees import Trees
from .._trees._format import HASH_BITS
from ._games import Setting, check_total

# A set takes 16 bytes. So many are counted at a time, and so many kept from fit.
_BATCH_SETS = 2**22
_KEPT_SETS = 2**22
_DESCENT_ROWS = 4096


class Tree(Method):
    """The ``"tree"`` route: tables for shallow trees, and descent for deep ones."""

    name = "tree"
    threads = True

    def __init__(self, setting: Setting, trees: Trees, tables: bool) -> None:
        from .._trees import _kernels

        self.setting, self.trees, nodes = setting, trees, trees.ensemble.nodes
        self.base_value = setting.base_value
        self.chunk_rows = int(np.clip(2**21 // (setting.n_players * len(self.base_value)), 1, 4096))
        self.bit = _kernels.number_players(nodes, setting.player)
        if self.bit.max() > 63:
            raise Declined("a tree has a path with more than 63 different features")
        self.background = trees.columns(setting.view.schema, setting.view.background)
        n = len(setting.weights)
        most = np.where(self.bit > HASH_BITS, n, np.minimum(2.0**self.bit, n))
        most = np.add.reduceat(most * nodes.value.any(axis=1), nodes.roots[:-1])
        self.batches: list[tuple[np.ndarray, int, Any]] = []
        if tables:
            cuts = np.flatnonzero(np.diff(most.cumsum() // _BATCH_SETS)) + 1
            room = _KEPT_SETS
            for some in np.split(np.arange(len(most)), cuts):
                capacity = int(most[some].sum())
                counted = self._count(some, capacity) if room > 0 else None
                room -= len(counted[0]) if counted else 0
                self.batches.append((some, capacity, counted))

    def _count(self, some: np.ndarray, capacity: int) -> Any:
        from .._trees import _kernels

        shape = self.trees.ensemble.nodes, self.bit, self.trees.depth
        return _kernels.count_sets(*shape, some, self.background, self.setting.weights, capacity)

    def explain(self, rows: Rows, job: Job) -> dict[str, np.ndarray]:
        """Sum the leaves' shares."""
        from .._trees import _kernels

        setting, trees = self.setting, self.trees
        shape = trees.ensemble.nodes, self.bit, trees.depth
        columns = trees.columns(*setting.view.lift(rows.schema, rows.matrix))
        values = np.zeros((setting.n_players, len(self.base_value), len(rows.matrix)))
        target = setting.player, columns, values
        for some, capacity, counted in self.batches:
            _kernels.look_up(*shape, some, counted or self._count(some, capacity), *target)
        for at in range(0, 0 if self.batches else len(setting.weights), _DESCENT_ROWS):
            block = slice(at, at + _DESCENT_ROWS)
            others = np.ascontiguousarray(self.background[:, block])
            _kernels.descend(*shape, others, setting.weights[block], *target)
        values = values.transpose(2, 0, 1)
        scale = max(np.abs(setting.predictions).max(), np.abs(trees.ensemble.intercept).max())
        check_total(values, self.base_value, rows.predictions, 4 * trees.ensemble.precision, scale)
        return {"values": values}

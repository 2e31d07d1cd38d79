"""Exact Shapley values of a linear model: coefficient times distance from the mean."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from .._evaluation import Job
from .._linear import PRECISION
from .._problem import Method, Rows
from ._games import Setting, check_total


class Linear(Method):
    """The ``"linear"`` route."""

    name = "linear"

    def __init__(self, setting: Setting, coefficients: np.ndarray) -> None:
        self.view, self.coefficients = setting.view, coefficients
        self.base_value = setting.base_value
        first = setting.view.background[0]
        # Measured from one row, a constant column's mean is that constant exactly.
        self.mean = first + setting.weights @ (setting.view.background - first)
        self.chunk_rows = self.thread_rows = max(2**18 // coefficients.size, 1)
        width, self.by_player = len(setting.player), None
        if not np.array_equal(setting.player, np.arange(setting.n_players)):
            cells = np.ones(width), (setting.player, np.arange(width))
            self.by_player = sparse.csr_array(cells, shape=(setting.n_players, width))
        self.scale = float((np.abs(self.mean) @ np.abs(coefficients)).max())

    def explain(self, rows: Rows, job: Job) -> dict[str, np.ndarray]:
        """Sum each player's terms."""
        matrix = self.view.lift(rows.schema, rows.matrix)[1]
        values = (matrix - self.mean)[..., None] * self.coefficients
        if self.by_player is not None:
            terms = values.transpose(1, 0, 2).reshape(matrix.shape[1], -1)
            values = (
                (self.by_player @ terms).reshape(-1, *values.shape[::2]).swapaxes(0, 1)
            )
        check_total(values, self.base_value, rows.predictions, PRECISION, self.scale)
        return {"values": values}

"""Exact Shapley values of a linear model: coefficient times distance from the mean."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from .._base import Method, Rows
from .._columns import Numbers
from .._evaluation import Evaluator, Job
from .._model import Declined
from .._pipeline import View, agree, mixed_sources
from ._games import Setting, check_total

_LINEAR = ("sklearn.linear_model.", "sklearn.svm.", "sklearn.discriminant_analysis")


def read_coefficients(view: View) -> np.ndarray | None:
    """(n_columns, n_outputs), checked against the model; None if it is not linear."""
    output, model = view.output, view.output.model
    if not (type(model).__module__.startswith(_LINEAR) and hasattr(model, "coef_")):
        return None
    classifier = hasattr(model, "classes_")
    linked = "._glm." in type(model).__module__ or output.inverse is not None
    if linked or output.method != ("decision_function" if classifier else "predict"):
        raise Declined("the output is not linear in the model's score")
    if not all(type(column) is Numbers for column in view.schema.columns):
        raise Declined("the linear model is given columns that are not numbers")
    matrix = model.coef_.toarray() if sparse.issparse(model.coef_) else model.coef_
    matrix = np.atleast_2d(np.asarray(matrix, np.float64)).T
    voted = getattr(model, "decision_function_shape", "") == "ovr" and output.width != 1
    if voted or matrix.shape[1] != output.width:
        raise Declined("the model's scores come from votes between pairs of classes")
    coefficients = output.select(matrix)
    rows = np.take_along_axis(view.background, mixed_sources(*view.background.shape), 0)
    expected = Evaluator(output, view.schema)(rows)
    found = expected[0] + (rows - rows[0]) @ coefficients
    scale = np.abs(rows) @ np.abs(coefficients)
    if not agree(found, expected, 1e-5, scale.max()):
        raise Declined("the coefficients do not reproduce the model's predictions")
    return coefficients


class Linear(Method):
    """The ``"linear"`` route."""

    name = "linear"
    threads = True

    def __init__(self, setting: Setting, coefficients: np.ndarray) -> None:
        self.view, self.coefficients = setting.view, coefficients
        self.base_value = setting.base_value
        first = setting.view.background[0]
        # Measured from one row, a constant column's mean is that constant exactly.
        self.mean = first + setting.weights @ (setting.view.background - first)
        self.chunk_rows = max(2**18 // coefficients.size, 1)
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
        check_total(values, self.base_value, rows.predictions, 1e-5, self.scale)
        return {"values": values}

"""A linear model's coefficients, read and then checked against its own predictions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ._columns import Numbers
from ._evaluation import Evaluator
from ._frames import Schema
from ._model import Declined
from ._pipeline import View, agree, mixed_sources

_LINEAR = ("sklearn.linear_model.", "sklearn.svm.", "sklearn.discriminant_analysis")
# Models that were trained on float32 also predict in it.
PRECISION = 1e-5


@dataclass(frozen=True, eq=False)
class Plane:
    """The explained outputs of a view, as a linear function. Its methods mirror Trees."""

    view: View
    coefficients: np.ndarray
    """(n_columns, n_outputs)."""
    origin: np.ndarray
    """A row. Measuring from it keeps the digits of columns that lie far from zero."""
    height: np.ndarray
    """The outputs at the origin."""

    def columns(self, schema: Schema, matrix: np.ndarray) -> np.ndarray:
        """Rows of the view as (columns, rows)."""
        return np.subtract(matrix.T, self.origin[:, None], order="C")

    def overwrite(
        self, columns: np.ndarray, chosen: np.ndarray, points: np.ndarray
    ) -> np.ndarray:
        """Outputs (points, rows, k) with the chosen columns taken from each point."""
        rest = self.height + columns.T @ (self.coefficients * ~chosen[:, None])
        return (points[chosen].T @ self.coefficients[chosen])[:, None] + rest

    def reproduces(self, schema: Schema, matrix: np.ndarray) -> bool:
        """Whether the plane gives the model's own outputs for rows of the view."""
        expected = Evaluator(self.view.output, schema)(matrix)
        found = self.height + (matrix - self.origin) @ self.coefficients
        scale = np.abs(matrix) @ np.abs(self.coefficients)
        return agree(found, expected, PRECISION, scale.max())


def read_plane(view: View) -> Plane | None:
    """None for another kind of model; ``Declined`` for an output that is not linear."""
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
    rows = np.take_along_axis(view.background, mixed_sources(*view.background.shape), 0)
    height = Evaluator(output, view.schema)(rows[:1])[0]
    plane = Plane(view, output.select(matrix), rows[0], height)
    if not plane.reproduces(view.schema, rows):
        raise Declined("the coefficients do not reproduce the model's predictions")
    return plane

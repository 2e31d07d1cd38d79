"""A model's trees, read and then checked against its own predictions."""

from __future__ import annotations

from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np

from .._columns import Numbers
from .._evaluation import Evaluator
from .._frames import Schema
from .._model import Declined, Output
from .._pipeline import View, agree, mixed_sources
from .._random import stream
from ._format import Ensemble, Nodes
from ._readers import read

_CHECKED_ROWS = 256


def kernels() -> ModuleType:
    """The compiled code. It is imported on first use, since numba loads slowly."""
    from . import _kernels

    return _kernels


@dataclass(frozen=True, eq=False)
class Trees:
    """The explained outputs of a view, as a function of a sum of trees."""

    view: View
    ensemble: Ensemble
    depth: int
    exact: bool
    """Whether the raw scores are the explained outputs."""

    def columns(self, schema: Schema, matrix: np.ndarray) -> np.ndarray:
        """Rows of the view as the (columns, rows) that splits compare."""
        return np.array(self.ensemble.encode(schema.decode(matrix)).T, order="C")

    def outputs(self, sums: np.ndarray) -> np.ndarray:
        """The explained outputs (..., k), from sums of leaves (..., scores)."""
        raw, link = sums + self.ensemble.intercept, self.ensemble.link
        if self.exact:
            return raw
        flat = raw.reshape(-1, raw.shape[-1])
        selected = self.view.output.select(flat if link is None else link(flat))
        return selected.reshape(*raw.shape[:-1], -1)

    def overwrite(
        self, columns: np.ndarray, chosen: np.ndarray, points: np.ndarray
    ) -> np.ndarray:
        """Outputs (points, rows, k) with the chosen columns taken from each point."""
        ensemble = self.ensemble
        sums = np.zeros((points.shape[1], len(ensemble.intercept), columns.shape[1]))
        columns, points = np.ascontiguousarray(columns), np.ascontiguousarray(points)
        kernels().overwrite(ensemble.nodes, self.depth, columns, chosen, points, sums)
        return self.outputs(sums.transpose(0, 2, 1))

    def reproduces(self, schema: Schema, matrix: np.ndarray) -> bool:
        """Whether the trees give the model's own outputs for rows of the view."""
        expected = Evaluator(self.view.output, schema)(matrix)
        columns = self.columns(schema, matrix)
        found = self.overwrite(columns, np.zeros(len(columns), bool), columns[:, :1])[0]
        scale = np.abs(self.ensemble.intercept).max() if self.exact else 0.0
        return agree(found, expected, self.ensemble.precision, scale)


def read_trees(view: View) -> Trees:
    """The trees of a view's model, or ``Declined`` with the reason."""
    output = view.output
    rows = view.background[:: len(view.background) // _CHECKED_ROWS + 1]
    try:
        ensemble = read(
            output.model, output.method, view.schema.decode(rows[:3].copy())
        )
        exact = ensemble.link is None and output.inverse is None
        ensemble = _selected(ensemble, output) if exact else ensemble
        trees = Trees(view, ensemble, ensemble.nodes.depth(), exact)
        rows = np.vstack([rows, _hard_rows(view, ensemble.nodes)])
        faithful = trees.reproduces(view.schema, rows)
    except Declined:
        raise
    except Exception as error:
        # Readers rely on private formats, which any release may change.
        raise Declined(f"reading the trees failed with {error!r}") from error
    if not faithful:
        raise Declined("the trees as read do not give the model's predictions")
    return trees


def _selected(ensemble: Ensemble, output: Output) -> Ensemble:
    """An ensemble without a link, cut down to the explained outputs."""
    nodes, intercept = ensemble.nodes, output.select(ensemble.intercept[None])[0]
    if len(intercept) < len(ensemble.intercept):
        (score,) = np.arange(len(ensemble.intercept))[output.columns]
        place = np.repeat(score - nodes.first_output, np.diff(nodes.roots))
        feeds = place[:, None] == np.arange(nodes.value.shape[1])
        value = (nodes.value * feeds).sum(axis=1, keepdims=True)
        nodes = nodes._replace(value=value, first_output=0 * nodes.first_output)
    nodes = nodes._replace(value=output.sign * nodes.value)
    return replace(ensemble, nodes=nodes, intercept=intercept)


def _hard_rows(view: View, nodes: Nodes) -> np.ndarray:
    """Mixes of background rows, with some values on or just past a threshold."""
    rows = np.take_along_axis(view.background, mixed_sources(*view.background.shape), 0)
    real = [type(c) is Numbers and c.base.kind == "f" for c in view.schema.columns]
    numeric = np.append(real, False)[nodes.feature] & (nodes.n_codes == 0)
    splits = np.flatnonzero(numeric & (np.abs(nodes.threshold) < 1e30))
    if len(splits):
        splits = stream(0, "thresholds").choice(
            splits, (len(rows), rows.shape[1] // 2 + 1)
        )
        on = nodes.threshold[splits]
        on[::2] = np.nextafter(on[::2], np.inf)
        np.put_along_axis(rows, nodes.feature[splits], on, axis=1)
    return rows

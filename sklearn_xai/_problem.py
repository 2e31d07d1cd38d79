"""What a method of explanation is given, and what it must offer."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from ._background import Background
from ._evaluation import Job
from ._frames import Schema
from ._model import Output, choose_method, choose_output
from ._players import Players


@dataclass(frozen=True)
class Rows:
    """Encoded rows to explain, with the model's outputs for them."""

    schema: Schema
    matrix: np.ndarray
    predictions: np.ndarray


class Method:
    """A fitted way to explain rows. It changes nothing on itself when it does."""

    base_value: np.ndarray
    name: str = ""
    declined: str | None = None
    """Why a faster route was not taken."""
    chunk_rows: int = 2**31
    """The most rows to take at a time."""
    thread_rows: int = 0
    """For compiled work, the fewest rows that are worth a thread of their own."""

    def explain(self, rows: Rows, job: Job) -> dict[str, np.ndarray]:
        """Fields of an Explanation, ``values`` (n, d, k) among them."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Problem:
    """What an explainer was fitted to explain."""

    output: Output
    background: Background
    players: Players
    categorical: np.ndarray

    @classmethod
    def of(
        cls,
        model: Any,
        background: Background,
        response_method: str = "auto",
        target: Any = None,
        groups: Any = None,
        categorical_features: Any = None,
    ) -> Problem:
        """Resolve an explainer's parameters for a fitted model."""
        schema, rows = background.schema, background.rows
        sample = schema.decode(rows[np.arange(3) % len(rows)])
        output = choose_output(
            model, choose_method(model, response_method), target, sample
        )
        categorical = background.categorical(categorical_features)
        return cls(output, background, Players.of(schema, groups), categorical)


def check_number(value: Any, name: str, *, zero: bool = False) -> None:
    """Raise unless a parameter is finite and positive or, where allowed, zero."""
    check_scalar(value, name, Real)
    if not (0 < value < np.inf or (zero and value == 0)):
        least = "zero or more" if zero else "positive"
        raise ValueError(f"{name} must be finite and {least}; got {value!r}.")

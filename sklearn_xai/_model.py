"""The user's model: trainable or fixed, which output, and one checked batch call."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

METHODS = ("predict_proba", "decision_function", "predict", "score_samples")

_SCALES = {
    "predict_proba": "probability",
    "decision_function": "decision score",
    "predict": "prediction",
    "score_samples": "score",
}
# The arguments by which each boosting library's predict gives its raw margin.
_MARGINS: dict[str, dict[str, Any]] = {
    "xgboost": {"output_margin": True},
    "lightgbm": {"raw_score": True},
    "catboost": {"prediction_type": "RawFormulaVal"},
}


class Declined(Exception):
    """A shortcut cannot be exact for this model. The message says why."""


def library(model: Any) -> str:
    """The boosting library that a model comes from, or ""."""
    packages = (kind.__module__.partition(".")[0] for kind in type(model).__mro__)
    return next((name for name in packages if name in _MARGINS), "")


def tags_of(model: Any) -> Tags | None:
    """A model's scikit-learn tags, if it has any."""
    return get_tags(model) if hasattr(model, "__sklearn_tags__") else None


def is_trainable(model: Any) -> bool:
    """Whether this is an unfitted estimator, which explainers clone and train."""
    if not (hasattr(model, "fit") and hasattr(model, "get_params")):
        return False
    if library(model) == "catboost":
        return not model.is_fitted()
    if not isinstance(model, BaseEstimator):
        return not any(name.endswith("_") for name in vars(model))
    try:
        check_is_fitted(model)
    except NotFittedError:
        return True
    return False


def train(model: Any, X: Any, y: Any, sample_weight: Any) -> Any:
    """Fit a clone of an unfitted estimator."""
    tags = tags_of(model)
    if y is None and (
        tags is None
        or tags.target_tags.required
        or tags.estimator_type in ("classifier", "regressor")
    ):
        raise ValueError(
            f"The {type(model).__name__} is not fitted, so the explainer requires y to "
            "be passed, but the target y is None. Call fit(X, y), or give the "
            "explainer a fitted model."
        )
    names = [] if sample_weight is None else _weight_parameters(model)
    if sample_weight is not None and not names:
        raise ValueError(
            f"{type(model).__name__}.fit takes no sample_weight. Fit the model "
            "yourself, and the explainer will apply the weights to the background only."
        )
    trained = clone(model)
    trained.fit(X, y, **dict.fromkeys(names, sample_weight))
    return trained


def _weight_parameters(model: Any) -> list[str]:
    """The arguments of ``fit`` that carry sample weights into a model."""
    if isinstance(model, Pipeline) and not get_config()["enable_metadata_routing"]:
        if not _weight_parameters(model[-1]):
            return []
        return [
            f"{name}__{parameter}"
            for name, step in model.steps
            if isinstance(step, Pipeline) or step is model[-1] or _names_weights(step)
            for parameter in _weight_parameters(step)
        ]
    given = inspect.signature(model.fit).parameters if hasattr(model, "fit") else {}
    takes = _names_weights(model) or any(
        p.kind is p.VAR_KEYWORD for p in given.values()
    )
    return ["sample_weight"] if takes else []


def _names_weights(model: Any) -> bool:
    fit = getattr(model, "fit", None)
    return fit is not None and "sample_weight" in inspect.signature(fit).parameters


def unwrap(model: Any) -> tuple[list[Any], Any]:
    """The transformers and the last step inside Pipelines, searches and freezers.

    A subclass that predicts in its own way counts as a last step.
    """
    steps: list[Any] = []
    while True:
        if type(model) is FrozenEstimator:
            model = model.estimator
        elif predicts_as(model, Pipeline):
            steps += [s for _, s in model.steps[:-1] if s not in (None, "passthrough")]
            model = model.steps[-1][1]
        elif "best_estimator_" in getattr(model, "__dict__", ()) and type(
            model
        ).__module__.startswith("sklearn."):
            model = model.best_estimator_
        else:
            return steps, model


def predicts_as(model: Any, kind: type) -> bool:
    """Whether a model is a ``kind`` whose ways of predicting are not overridden."""
    return isinstance(model, kind) and all(
        inspect.getattr_static(model, name, None)
        is inspect.getattr_static(kind, name, None)
        for name in METHODS
    )


def transform(steps: Sequence[Any], X: Any) -> Any:
    """Send rows through fitted transformers."""
    for step in steps:
        X = step.transform(X)
    return X


def respond(model: Any, method: str, X: Any) -> Any:
    """What ``method`` of a model returns, the boosting libraries' margins included."""
    if method == "__call__":
        return model(X)
    if library(model) == "xgboost" and hasattr(model, "inplace_predict"):
        kind = "margin" if method == "decision_function" else "value"
        return model.inplace_predict(X, predict_type=kind)
    if hasattr(model, method):
        return getattr(model, method)(X)
    steps, last = unwrap(model)
    if last is not model:
        return respond(last, method, transform(steps, X))
    return model.predict(X, **_MARGINS[library(model)])


@dataclass(frozen=True)
class Output:
    """One choice of a model's outputs, as a function of a batch of rows."""

    model: Any
    method: str
    columns: slice | None = None
    """The flat outputs that are explained."""
    width: int | None = None
    """How many flat outputs the model gives."""
    names: tuple[str, ...] = ()
    sign: float = 1.0
    """-1 for the first class of a binary decision score."""
    inverse: Callable[[np.ndarray], Any] | None = None
    """What undoes the transform of the target that the model was trained on."""

    def __call__(self, X: Any) -> np.ndarray:
        """Float64 outputs of shape (n_rows, n_outputs)."""
        flat = _flatten(respond(self.model, self.method, X), X.shape[0])
        if self.width not in (None, flat.shape[1]):
            raise ValueError(
                f"The model returned {flat.shape[1]} outputs a row, but {self.width} "
                "for the background. It must return the same shape for every batch."
            )
        return self.select(flat)

    def select(self, flat: np.ndarray) -> np.ndarray:
        """The explained outputs, from the model's (n_rows, width)."""
        if self.inverse is not None:
            flat = np.asarray(self.inverse(flat), np.float64)
        return self.sign * (flat if self.columns is None else flat[:, self.columns])


def _flatten(result: Any, n_rows: int) -> np.ndarray:
    if isinstance(result, list) and result and np.ndim(result[0]) == 2:
        # scikit-learn's multi-output classifiers give one table for each target.
        result = np.hstack(result) if len(result[0]) == n_rows else result
    array = np.asarray(result)
    if array.ndim == 0 or len(array) != n_rows or array.size == 0:
        raise ValueError(
            f"The model returned shape {array.shape} for {n_rows} rows. It must take a "
            "batch of rows and return one output, or one row of outputs, for each."
        )
    if array.dtype.kind not in "biuf":
        other = [v for v in array.flat if not isinstance(v, int | float | np.number)]
        if other or array.dtype.kind == "c":
            raise ValueError(
                f"The model returned labels such as {(other or array.flat)[0]!r}, not "
                "real numbers. Explain a probability or a score: pass the classifier "
                "itself, or use response_method='predict_proba'."
            )
    return array.astype(np.float64, copy=False).reshape(n_rows, -1)


def choose_method(model: Any, response_method: str) -> str:
    """Resolve ``response_method`` to a method that :func:`respond` can call."""
    if response_method not in ("auto", *METHODS):
        raise ValueError(
            f"response_method must be one of {('auto', *METHODS)}; got "
            f"{response_method!r}."
        )
    offered = [name for name in METHODS if hasattr(model, name)]
    if not offered and not callable(model):
        raise TypeError(
            "estimator must be a model with predict, predict_proba or "
            f"decision_function, or a function of a batch of rows; got {model!r}."
        )
    if response_method == "auto":
        tags = tags_of(model)
        if tags and tags.estimator_type == "outlier_detector":
            offered.sort(key=lambda name: name != "score_samples")
        return offered[0] if offered else "__call__"
    if response_method in offered or (
        response_method == "decision_function" and library(unwrap(model)[1])
    ):
        return response_method
    raise ValueError(
        f"The {type(model).__name__} has no {response_method}. Set response_method to "
        f"one of {['auto', *offered]}."
    )


def choose_output(model: Any, method: str, target: Any, sample: Any) -> Output:
    """Call the model on a few rows, and pick and name the outputs to explain."""
    output = Output(model, method)
    width = output(sample).shape[1]
    scale = _SCALES.get(method, "output")
    classes = _classes(model, method, width)
    if classes is None:
        names = [scale] if width == 1 else [f"{scale} {i}" for i in range(width)]
        if target is not None and not (
            isinstance(target, Integral) and 0 <= int(target) < width
        ):
            raise ValueError(
                f"target must be an output index from 0 to {width - 1}; got "
                f"{target!r}. To name a class, pass the classifier itself and explain "
                "its probability or decision score."
            )
        index = None if target is None else int(target)
    else:
        names = [f"{scale} of {label}" for label in classes]
        if target is not None and target not in classes:
            raise ValueError(
                f"Unknown class {target!r}. Set target to one of {classes}."
            )
        default = 1 if len(classes) == 2 else None
        index = default if target is None else classes.index(target)
        if len(classes) == 2 and width == 1:
            sign = 1.0 if index == 1 else -1.0
            return Output(model, method, None, 1, (names[index or 0],), sign)
    columns = slice(None) if index is None else slice(index, index + 1)
    return replace(output, columns=columns, width=width, names=tuple(names[columns]))


def _classes(model: Any, method: str, width: int) -> list[Any] | None:
    """The class labels, where the outputs are one score for each."""
    classes = getattr(model, "classes_", None)
    if method not in ("predict_proba", "decision_function") or classes is None:
        return None
    last = unwrap(model)[1]
    if len(classes) == 0 or np.ndim(classes[0]) > 0:
        return None
    pairwise = getattr(last, "decision_function_shape", None) == "ovo"
    if pairwise and method == "decision_function" and width > 1:
        return None
    if len(classes) == width or (len(classes), width) == (2, 1):
        return np.asarray(classes).tolist()
    return None

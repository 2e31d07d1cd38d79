"""Partial dependence beside scikit-learn's brute method."""

from functools import partial

import numpy as np
from lightgbm import LGBMRegressor
from sklearn import inspection
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVR
from xgboost import XGBRegressor

from sklearn_xai import PDP

from .data import coded, preprocessed, raw, text_columns
from .measure import run, versus


def brute(model, X, features, categorical):
    options = {
        "method": "brute",
        "categorical_features": categorical or None,
        "grid_resolution": 50,
    }
    return [inspection.partial_dependence(model, X, [f], **options) for f in features]


def ours(model, X, features, grids):
    pdp = PDP(model).fit(X)
    return [
        pdp.curve(f, grid=grid).values for f, grid in zip(features, grids, strict=True)
    ]


def cases():
    for name, model, n in [
        ("diamonds", XGBRegressor(n_jobs=1), 5000),
        ("lending_club", LGBMRegressor(n_jobs=1, verbose=-1), 2000),
        ("diamonds", SVR(), 500),
    ]:
        X, y = coded(name)
        yield (
            f"{name}, {type(model).__name__}",
            model.fit(X[:n], y[:n]),
            X[:n],
            range(X.shape[1]),
            [],
        )
    X, y = raw("credit_data")
    # scikit-learn refuses integer columns and gaps.
    X = X.astype({name: float for name in X if name not in text_columns(X)})
    y, X = y[X.notna().all(axis=1)], X.dropna()
    for last in (
        LogisticRegression(),
        MLPClassifier(max_iter=20),
        HistGradientBoostingClassifier(),
    ):
        model = preprocessed(X, last).fit(X, y)
        yield (
            f"credit_data, Pipeline, {type(last).__name__}",
            model,
            X,
            list(X),
            text_columns(X),
        )


def partial_dependence():
    """Curves of all the features on scikit-learn's grids; errors are against it."""
    for case, model, X, features, categorical in cases():
        theirs = run(partial(brute, model, X, features, categorical))
        grids = [result.grid_values[0] for result in theirs.result]
        ours(model, X[:9], features, grids)
        found = run(partial(ours, model, X, features, grids))
        truth = np.concatenate([result.average[0] for result in theirs.result])[None]
        found = found._replace(result=np.concatenate(found.result))
        yield versus(case, "scikit-learn", theirs._replace(result=truth), found, truth)

"""LIME beside the lime package, and searches by infidelity."""

from functools import partial
from itertools import combinations, product

import numpy as np
from lime.lime_tabular import LimeTabularExplainer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from sklearn_xai import LIME, InfidelityScorer, KernelSHAP

from .data import coded, preprocessed, raw, regressor
from .measure import run, versus


def theirs(f, X, rows, n_samples, seed=0, **options):
    explainer = LimeTabularExplainer(X, mode="regression", random_state=seed, **options)
    found = [explainer.explain_instance(row, f, num_samples=n_samples) for row in rows]
    return [[j for j, _ in result.local_exp[1][:3]] for result in found]


def ours(f, X, rows, seed=0):
    effects = LIME(f, random_state=seed).fit(X).explanation(rows).effects
    return np.argsort(-np.abs(effects), axis=1)[:, :3]


def stability(method):
    """How often two of four seeds give a row the same set of top three features."""
    tops = [np.sort(method(seed=seed), axis=1) for seed in range(4)]
    return np.mean([(a == b).all(axis=1) for a, b in combinations(tops, 2)])


def lime():
    """100 rows at our default of 500 samples; 'same' is the top three across seeds."""
    slopes = {"discretize_continuous": False, "sample_around_instance": True}
    for name, kind in product(
        ["credit_data", "attrition", "ames"], ["network", "trees"]
    ):
        X, f = coded(name)[0], regressor(name, kind).predict
        found = run(partial(ours, X=X, rows=X[-100:]), f)
        same = stability(partial(ours, f, X, X[-20:]))
        for peer, options in {
            "lime, 500, as slopes": {"n_samples": 500, **slopes},
            "lime, 500": {"n_samples": 500},
            "lime, default": {"n_samples": 5000},
        }.items():
            result = run(partial(theirs, X=X, rows=X[-100:], **options), f)
            line = versus(f"{name}, {kind}", peer, result, found)
            line["our model s"] = found.model_seconds
            line["peer same"] = stability(partial(theirs, f, X, X[-20:], **options))
            yield line | {"our same": same}


def search():
    """10 candidates and 5 folds on the raw credit_data frame, with the scorer's defaults."""
    X, y = raw("credit_data")
    for last in LogisticRegression(), HistGradientBoostingClassifier(random_state=0):
        model = preprocessed(X, last).fit(X, y)
        for explainer, grid in [
            (LIME(model), {"sigma": np.geomspace(0.05, 2, 10)}),
            (
                KernelSHAP(model),
                {"max_evals": np.geomspace(100, 20_000, 10).astype(int)},
            ),
        ]:
            tuning = GridSearchCV(
                explainer, grid, scoring=InfidelityScorer(), error_score="raise"
            )
            yield {
                "model": type(last).__name__,
                "explainer": type(explainer).__name__,
                "s": run(partial(tuning.fit, X, y)).seconds,
                "best": next(iter(tuning.best_params_.values())),
                "score": -tuning.best_score_,
            }

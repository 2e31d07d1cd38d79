"""The peers' Shapley samplers, each as ``method(model, background, rows)``."""

import lightshap
import numpy as np
import shap
from shapiq.approximator.regression.oddshap import OddSHAP


def shap_kernel(f, background, rows):
    np.random.seed(0)  # noqa: NPY002 - shap draws from the global state.
    return shap.KernelExplainer(f, background).shap_values(
        rows, l1_reg=False, silent=True
    )


def shap_permutation(f, background, rows):
    """It summarises a longer background by 100 rows, as by default."""
    return shap.PermutationExplainer(f, background, seed=0)(rows, silent=True).values


def light(f, background, rows, **options):
    result = lightshap.explain_any(
        f, rows, background, random_state=0, verbose=False, **options
    )
    return result.shap_values


def odd_shap(f, background, rows, budget=512):
    """shapiq's OddSHAP on the same game, with the background averaged in one batch."""
    d, found = rows.shape[1], []
    for row in rows:

        def game(coalitions, row=row):
            mixed = np.where(np.asarray(coalitions, bool)[:, None], row, background)
            return f(mixed.reshape(-1, d)).reshape(len(coalitions), -1).mean(axis=1)

        values = OddSHAP(d, random_state=0).approximate(budget, game)
        found.append([values[(j,)] for j in range(d)])
    return np.array(found)

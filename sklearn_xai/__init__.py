"""KernelSHAP, LIME, partial dependence and infidelity as scikit-learn estimators."""

from ._effects import ALE, PDP
from ._lime import LIME
from ._reach import explain
from ._regression import fit_weighted_linear_regression
from ._results import Curve, Explanation
from ._shapley import KernelSHAP
from .metrics import (
    InfidelityScorer,
    compare_methods,
    infidelity,
    max_sensitivity,
    sensitivity_to_perturbation,
)

__all__ = [
    "ALE",
    "LIME",
    "PDP",
    "Curve",
    "Explanation",
    "InfidelityScorer",
    "KernelSHAP",
    "compare_methods",
    "explain",
    "fit_weighted_linear_regression",
    "infidelity",
    "max_sensitivity",
    "sensitivity_to_perturbation",
]

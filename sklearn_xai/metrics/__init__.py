"""Measures of how far an explanation can be trusted."""

from ._infidelity import compare_methods, infidelity
from ._results import Comparison, Infidelity, Sensitivity
from ._scorer import InfidelityScorer
from ._sensitivity import max_sensitivity, sensitivity_to_perturbation

__all__ = [
    "Comparison",
    "Infidelity",
    "InfidelityScorer",
    "Sensitivity",
    "compare_methods",
    "infidelity",
    "max_sensitivity",
    "sensitivity_to_perturbation",
]

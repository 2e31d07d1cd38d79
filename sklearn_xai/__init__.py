from ._base import explain
from ._regression import fit_weighted_linear_regression
from ._results import Curve, Explanation
from ._shapley import KernelSHAP

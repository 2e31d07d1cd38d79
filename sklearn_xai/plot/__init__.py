"""Plots of explanations and curves. They need matplotlib, the ``plot`` extra."""

from ._accessor import ExplanationPlots
from ._attributions import bar, beeswarm, scatter
from ._curves import curve
from ._waterfall import waterfall

__all__ = ["ExplanationPlots", "bar", "beeswarm", "curve", "scatter", "waterfall"]

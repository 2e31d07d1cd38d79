"""Curves of a model's output along its features."""

from ._ale import ALE
from ._pdp import PDP

__all__ = ["ALE", "PDP"]

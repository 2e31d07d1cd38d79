"""Readers from each library's tree models into the flat format."""

from sklearn_xai._trees._readers._dispatch import read

__all__ = ["read"]

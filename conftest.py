"""Set-up that the tests, the docstrings and the manual's snippets share."""

import os

import pytest

# Tests run in several processes, whose OpenMP threads would starve each other.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["MPLBACKEND"] = "Agg"


@pytest.fixture(autouse=True)
def _close_figures():
    import matplotlib.pyplot as plt

    yield
    plt.close("all")
